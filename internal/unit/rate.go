package unit

import (
	"fmt"
	"strings"
)

// Rate is bytes a second. Zero stands for no limit.
type Rate Bytes

// ParseRate reads a size followed by /s, such as 32MiB/s.
func ParseRate(text string) (Rate, error) {
	size, found := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), "/s")
	bytes, err := ParseBytes(size)
	// 100Mb/s means bits to many, and ParseBytes would take it for bytes.
	if !found || err != nil || bytes < KiB || strings.HasSuffix(strings.TrimSpace(text), "b/s") {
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
