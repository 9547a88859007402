package unit

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

var durationUnits = map[string]Duration{
	"ms": Millisecond,
	"s":  Second, "sec": Second, "secs": Second, "second": Second, "seconds": Second,
	"m": Minute, "min": Minute, "mins": Minute, "minute": Minute, "minutes": Minute,
	"h": Hour, "hr": Hour, "hrs": Hour, "hour": Hour, "hours": Hour,
	"d": Day, "day": Day, "days": Day,
	"w": 7 * Day, "week": 7 * Day, "weeks": 7 * Day,
}

// ParseDuration reads 90s, 1h30m, 2d, 1:30:00 or 2-12:00:00, rounding up to a millisecond.
// It refuses 30 and 4:00, which other tools read in different units.
func ParseDuration(text string) (Duration, error) {
	form := strings.ToLower(strings.TrimSpace(text))
	if _, rest, ok := cutDecimal(form); ok && rest == "" {
		return 0, fmt.Errorf("%.40q needs a unit; write %[2]ss, %[2]sm or %[2]sh", text, form)
	}
	if first, second, _ := strings.Cut(form, ":"); isDigits(first) && isDigits(second) {
		return 0, fmt.Errorf("%.40q could be minutes or hours; write %[2]sm%[3]ss or %[2]sh%[3]sm", text, first, second)
	}
	read := readWithUnits
	if strings.ContainsAny(form, ":-") {
		read = readClockForm
	}
	d, ok := read(form)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a duration; write 90s, 1h30m, 2d, 1:30:00 or 2-12:00:00", text)
	}
	if d > MaxDuration {
		return 0, fmt.Errorf("%.40q is too long; the most is %v", text, MaxDuration)
	}
	return d, nil
}

// readWithUnits reads numbers with units, from the largest unit to the smallest.
func readWithUnits(form string) (total Duration, ok bool) {
	for previous := Duration(Never); ; {
		number, rest, ok := cutDecimal(form)
		rest = strings.TrimSpace(rest)
		form = strings.TrimLeftFunc(rest, unicode.IsLetter)
		size := durationUnits[rest[:len(rest)-len(form)]]
		if !ok || size == 0 || size >= previous {
			return 0, false
		}
		total, previous = total+Duration(number.timesUp(int64(size))), size
		if form = strings.TrimSpace(form); form == "" {
			return total, true
		}
	}
}

// readClockForm reads Slurm's H:MM:SS and D-H[:MM[:SS]].
func readClockForm(form string) (total Duration, ok bool) {
	sizes := []Duration{Hour, Minute, Second}
	fields := strings.Split(form, ":")
	if days, hours, found := strings.Cut(fields[0], "-"); found {
		sizes = []Duration{Day, Hour, Minute, Second}
		fields = append([]string{days, hours}, fields[1:]...)
	} else if len(fields) != len(sizes) {
		return 0, false
	}
	if len(fields) > len(sizes) {
		return 0, false
	}
	for i, field := range fields {
		if !isDigits(field) {
			return 0, false
		}
		part := Duration(decimal{whole: field}.timesUp(int64(sizes[i])))
		if i > 0 && part >= sizes[i-1] {
			return 0, false
		}
		total += part
	}
	return total, true
}

// String gives d exactly, as in 1h30m, 2d or 1.5s.
func (d Duration) String() string {
	sign, left := splitSign(int64(d))
	text := []byte(sign)
	for i, size := range [...]uint64{uint64(Day), uint64(Hour), uint64(Minute)} {
		if left >= size {
			text = append(strconv.AppendUint(text, left/size, 10), "dhm"[i])
			left %= size
		}
	}
	if left > 0 || d == 0 {
		text = append(appendDecimal(text, left, uint64(Second)), 's')
	}
	return string(text)
}
