package unit

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// decimal is a number that is not negative, kept as its digits so that no float ever rounds it.
type decimal struct{ whole, fraction string }

// cutDecimal takes a number such as 12, 1.5 or .5 off the front of text.
func cutDecimal(text string) (d decimal, rest string, ok bool) {
	d.whole, rest = cutDigits(text)
	if after, found := strings.CutPrefix(rest, "."); found {
		d.fraction, rest = cutDigits(after)
		return d, rest, d.fraction != ""
	}
	return d, rest, d.whole != ""
}

// readScientific reads the whole of text as a number that may have an exponent, as in 1e+05.
func readScientific(text string) (d decimal, ok bool) {
	d, rest, ok := cutDecimal(text)
	if !ok || rest == "" {
		return d, ok
	}
	exponent, err := strconv.ParseInt(rest[1:], 10, 8)
	return d.shifted(int(exponent)), err == nil && strings.EqualFold(rest[:1], "e")
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

func isDigits(text string) bool {
	digits, rest := cutDigits(text)
	return digits != "" && rest == ""
}

// tooLarge is above every Max constant, and a few of it can be added without overflow.
const tooLarge = math.MaxInt64 / 16

// times returns d*scale rounded down, or tooLarge if that is less, and whether nothing was lost in rounding.
func (d decimal) times(scale int64) (product int64, exact bool) {
	for i := range len(d.whole) {
		if product = product*10 + int64(d.whole[i]-'0')*scale; product >= tooLarge {
			return tooLarge, true
		}
	}
	// Long multiplication from the last digit needs only a carry, however many digits there are.
	var carry int64
	exact = true
	for i := len(d.fraction) - 1; i >= 0; i-- {
		sum := int64(d.fraction[i]-'0')*scale + carry
		carry, exact = sum/10, exact && sum%10 == 0
	}
	return product + carry, exact
}

// timesUp is times, rounded up. A small amount must not become zero, which often means "no limit".
func (d decimal) timesUp(scale int64) int64 {
	product, exact := d.times(scale)
	if !exact {
		product++
	}
	return product
}

// shifted returns d times ten to the power of places.
func (d decimal) shifted(places int) decimal {
	padding := strings.Repeat("0", max(places, -places))
	digits := padding + d.whole + d.fraction + padding
	point := len(padding) + len(d.whole) + places
	return decimal{digits[:point], digits[point:]}
}

// splitSign returns "-" or nothing, and the magnitude of n.
func splitSign(n int64) (sign string, magnitude uint64) {
	if n < 0 {
		return "-", -uint64(n)
	}
	return "", uint64(n)
}

// appendDecimal appends n/scale with no trailing zeros. A power of ten must be a multiple of scale.
func appendDecimal(dst []byte, n, scale uint64) []byte {
	dst = strconv.AppendUint(dst, n/scale, 10)
	if n %= scale; n != 0 {
		dst = append(dst, '.')
	}
	for ; n != 0; n = n * 10 % scale {
		dst = append(dst, byte('0'+n*10/scale))
	}
	return dst
}

// ParseCount reads a whole number from least to most. Leading zeros do not make it octal.
func ParseCount(text string, least, most int) (int, error) {
	if number, rest, ok := cutDecimal(strings.TrimSpace(text)); ok && rest == "" {
		if n, exact := number.times(1); exact && int64(least) <= n && n <= int64(most) {
			return int(n), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, most)
}

// ParseMillionths reads a number as tables give it (2, 0.125, 5e-05), up to a million, and rounds it up.
func ParseMillionths(text string) (int64, error) {
	const million = 1_000_000
	number, ok := readScientific(text)
	switch n := number.timesUp(million); {
	case !ok && strings.Contains(text, ","):
		return 0, fmt.Errorf("%.40q has a comma; write numbers with a decimal point and no separators, as in 1024.5", text)
	case !ok:
		return 0, fmt.Errorf("%.40q is not a number; write 2 or 0.125, with no sign or unit", text)
	case n > million*million:
		return 0, fmt.Errorf("%.40q is too large; the most is %d", text, million)
	default:
		return n, nil
	}
}
