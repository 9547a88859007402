package unit

import (
	"cmp"
	"fmt"
	"strings"
)

// byteUnits are all powers of 1024, however they are spelt: that is what 16GB of memory means.
var byteUnits = map[string]Bytes{
	"b": 1,
	"k": KiB, "kb": KiB, "ki": KiB, "kib": KiB,
	"m": MiB, "mb": MiB, "mi": MiB, "mib": MiB,
	"g": GiB, "gb": GiB, "gi": GiB, "gib": GiB,
	"t": TiB, "tb": TiB, "ti": TiB, "tib": TiB,
}

// ParseBytes reads 512M, 1.5G or 16GiB in any case, rounding up to a byte.
func ParseBytes(text string) (Bytes, error) {
	form := strings.TrimSpace(text)
	number, suffix, ok := cutDecimal(form)
	if ok && suffix == "" {
		return 0, fmt.Errorf("%.40q needs a unit; write %[2]sM or %[2]sG", text, form)
	}
	var lower [len("kib")]byte // spares an allocation for each row of a workload
	size := Bytes(0)
	if suffix = strings.TrimSpace(suffix); len(suffix) <= len(lower) {
		for i := range len(suffix) {
			lower[i] = suffix[i] | ('a' - 'A')
		}
		size = byteUnits[string(lower[:len(suffix)])]
	}
	if !ok || size == 0 {
		return 0, fmt.Errorf("%.40q is not a size; write 512M, 1.5G or 16GiB", text)
	}
	b := Bytes(number.timesUp(int64(size)))
	if b > MaxMemory {
		return 0, fmt.Errorf("%.40q is too large; the most is %v", text, MaxMemory)
	}
	return b, nil
}

// String gives b exactly, in the largest unit that takes at most two decimals: 4GiB, 1.5GiB, 1200MiB.
func (b Bytes) String() string {
	sign, n := splitSign(int64(b))
	size, name := uint64(TiB), 0
	for size > 1 && (n < size || n%(size/4) != 0) {
		size, name = size/1024, name+1
	}
	return sign + string(appendDecimal(nil, n, size)) + [...]string{"TiB", "GiB", "MiB", "KiB", "B"}[name]
}

// ParseCPUs reads a number of processors above zero, such as 2 or 0.5.
func ParseCPUs(text string) (CPUs, error) {
	number, rest, ok := cutDecimal(strings.TrimSpace(text))
	n, exact := number.times(int64(CPU))
	switch {
	case !ok || rest != "":
		return 0, fmt.Errorf("%.40q is not a number of CPUs; write 2 or 0.5", text)
	case n == 0 || CPUs(n) > MaxCPUs:
		return 0, fmt.Errorf("%.40q is out of range; give from %v to %v CPUs", text, CPUs(1), MaxCPUs)
	case !exact:
		return 0, fmt.Errorf("%.40q is finer than a thousandth of a CPU; write %v", text, CPUs(n))
	}
	return CPUs(n), nil
}

// String gives the number alone, as in 2 or 0.5.
func (c CPUs) String() string {
	sign, n := splitSign(int64(c))
	return sign + string(appendDecimal(nil, n, uint64(CPU)))
}

// ParseGPUs reads a count (2), or a type and a count (V100:1).
func ParseGPUs(text string) (gpuType string, n int64, err error) {
	gpuType, count, typed := strings.Cut(strings.TrimSpace(text), ":")
	if !typed {
		gpuType, count = "", gpuType
	}
	gpuType = strings.TrimSpace(gpuType)
	gpus, err := ParseCount(count, 0, MaxGPUs)
	if err != nil || typed && (gpuType == "" || gpus == 0) {
		return "", 0, fmt.Errorf("%.40q is not a number of GPUs; write a count up to %d, as in 2 or V100:1", text, MaxGPUs)
	}
	return gpuType, int64(gpus), nil
}

// ParseMoney reads dollars: 40, $40 or 40.50. A budget is a cap, so less than a millionth is dropped.
func ParseMoney(text string) (Money, error) {
	number, rest, ok := cutDecimal(strings.TrimPrefix(strings.TrimSpace(text), "$"))
	if !ok || rest != "" {
		return 0, fmt.Errorf("%.40q is not an amount of dollars; write 40 or 40.50, with no sign or comma", text)
	}
	n, _ := number.times(int64(Dollar))
	if Money(n) > MaxMoney {
		return 0, fmt.Errorf("%.40q is too much; the most is %v", text, MaxMoney)
	}
	return Money(n), nil
}

// String gives m exactly, with at least two decimals: $40.00, $0.0125.
func (m Money) String() string {
	sign, n := splitSign(int64(m))
	millionths := fmt.Sprintf("%06d", n%uint64(Dollar))
	return fmt.Sprintf("%s$%d.%s%s", sign, n/uint64(Dollar), millionths[:2], strings.TrimRight(millionths[2:], "0"))
}

// String gives r as in "2 CPUs, 4GiB, 1 GPU". Memory and GPUs are left out when there are none.
func (r Resources) String() string {
	text := r.CPUs.String() + " CPU" + plural(r.CPUs != CPU)
	if r.Memory != 0 {
		text += ", " + r.Memory.String()
	}
	if r.GPUs != 0 {
		text += fmt.Sprintf(", %d GPU%s", r.GPUs, plural(r.GPUs != 1))
	}
	return text
}

func plural(many bool) string {
	if many {
		return "s"
	}
	return ""
}

// ParsePerMille reads a percentage below 100, such as 5% or 2.5%, and returns it in thousandths.
func ParsePerMille(text string) (int, error) {
	number, rest, ok := cutDecimal(strings.TrimSpace(text))
	n, exact := number.times(10)
	if !ok || strings.TrimSpace(rest) != "%" || !exact || n >= 1000 {
		return 0, fmt.Errorf("%.40q is not a percentage from 0%% to 99.9%%, with at most one decimal", text)
	}
	return int(n), nil
}

// ParsePrice is ParseMoney for what is charged, and so rounds up.
func ParsePrice(text string) (Money, error) {
	n, err := ParseMillionths(cmp.Or(strings.TrimSpace(strings.TrimPrefix(text, "$")), text))
	return Money(n), err
}

// ParseBool reads true or false, which may also be written yes or no, in any case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes":
		return true, nil
	case "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}
