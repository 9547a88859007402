package unit

import "fmt"

// MaxSeconds is the most that ParseSeconds reads. It leaves room for logs that count from 1970.
const MaxSeconds = int64(1000 * Year / Second)

// ParseSeconds reads a time as CSV files give it (90, 1.5, 1e+05) and returns the nearest
// number of milliseconds. It allocates nothing for a number without an exponent.
func ParseSeconds(text string) (ms int64, err error) {
	number, ok := readScientific(text)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a number of seconds; write 90 or 1.5, with no sign or comma", text)
	}
	halves, _ := number.times(2 * int64(Second))
	if ms = (halves + 1) / 2; ms > MaxSeconds*int64(Second) {
		return 0, fmt.Errorf("%.40q is too many seconds; the most is %d", text, MaxSeconds)
	}
	return ms, nil
}

// AppendSeconds appends milliseconds as seconds, with as few decimals as are exact.
func AppendSeconds(dst []byte, ms int64) []byte {
	sign, magnitude := splitSign(ms)
	return appendDecimal(append(dst, sign...), magnitude, uint64(Second))
}
