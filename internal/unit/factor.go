package unit

import (
	"fmt"
	"math/bits"
)

// Factor scales a run time, in millionths. Zero stands for one, so that it need not be set.
type Factor int64

// Same is the factor that changes nothing.
const Same Factor = 1_000_000

// ParseFactor reads a number from 0.001 to 1000.
func ParseFactor(text string) (Factor, error) {
	n, err := ParseMillionths(text)
	if f := Factor(n); err == nil && (f < Same/1000 || f > Same*1000) {
		return 0, fmt.Errorf("%.40q is out of range; give from 0.001 to 1000", text)
	}
	return Factor(n), err
}

// Scale returns d times f, rounded up. d must not be negative.
func (f Factor) Scale(d Duration) Duration {
	if f == 0 || f == Same {
		return d
	}
	return Duration(MulDivUp(int64(d), int64(f), int64(Same)))
}

// Unscale returns d divided by f, rounded down. d must not be negative.
func (f Factor) Unscale(d Duration) Duration {
	if f == 0 || f == Same {
		return d
	}
	quotient, _ := mulDiv(int64(d), int64(Same), int64(f))
	return Duration(quotient)
}

// Float returns f as a plain number.
func (f Factor) Float() float64 {
	if f == 0 {
		return 1
	}
	return float64(f) / float64(Same)
}

// MulDivUp returns a*b/c, rounded up, and at most Never. None may be negative.
func MulDivUp(a, b, c int64) int64 {
	quotient, exact := mulDiv(a, b, c)
	if !exact {
		quotient++
	}
	return quotient
}

func mulDiv(a, b, c int64) (quotient int64, exact bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high >= uint64(c) {
		return int64(Never), true
	}
	q, rest := bits.Div64(high, low, uint64(c))
	return int64(min(q, uint64(Never))), rest == 0 || q >= uint64(Never)
}
