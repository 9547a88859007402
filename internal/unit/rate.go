package unit

import (
	"fmt"
	"strings"
)

// Rate is bytes a second. Zero stands for no limit.
type Rate Bytes

// ParseRate reads a size followed by /s, such as 32MiB/s.
func ParseRate(text string) (Rate, error) {
	size, per, _ := strings.Cut(strings.TrimSpace(text), "/")
	// ParseBytes ignores case, and would take 100Mb for bytes.
	if size = strings.TrimSpace(size); strings.HasSuffix(size, "b") || strings.HasSuffix(size, "bit") {
		return 0, fmt.Errorf("%.40q may mean bits; write bytes with a capital B, as in 12.5MiB/s for 100Mb/s", text)
	}
	bytes, err := ParseBytes(size)
	if err != nil || bytes < KiB || !strings.EqualFold(per, "s") {
		return 0, fmt.Errorf("%.40q is not a rate; write bytes a second, from 1KiB/s up, as in 32MiB/s", text)
	}
	return Rate(bytes), nil
}

// Time returns how long so many bytes take, rounded up.
func (r Rate) Time(size Bytes) Duration {
	if r == 0 {
		return 0
	}
	each := Bytes(r)
	return Duration(size/each)*Second + Duration((size%each*Bytes(Second)+each-1)/each)
}
