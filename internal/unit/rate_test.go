package unit_test

import (
	"testing"

	"charter/internal/unit"
)

func TestParseRate(t *testing.T) {
	checkParser(t, unit.ParseRate, map[string]unit.Rate{
		"32MiB/s": 32 << 20, "32MB/S": 32 << 20, "32 m/s": 32 << 20, "12.5MiB/s": 12800 << 10, "1KiB/s": 1 << 10,
	}, map[string]string{
		"": "not a rate", "32MiB": "not a rate", "32/s": "not a rate", "32MiB/h": "not a rate", "-1M/s": "not a rate",
		"0MiB/s": "from 1KiB/s up", "1023B/s": "from 1KiB/s up",
		"100Mb/s": "may mean bits", "100Mb/S": "may mean bits", "1Gbit/s": "may mean bits",
	})
}

func TestRateTime(t *testing.T) {
	for _, c := range []struct {
		perSecond, size unit.Bytes
		want            unit.Duration
	}{
		{0, unit.GiB, 0},
		{unit.MiB, 0, 0},
		{32 * unit.MiB, unit.GiB, 32 * unit.Second},
		{12800 * unit.KiB, unit.GiB, 81_920 * unit.Millisecond},
		{unit.GiB, 1, unit.Millisecond},
		{unit.MaxMemory, unit.MaxMemory - 1, unit.Second},
		{unit.KiB, unit.MaxMemory, 1 << 40 * unit.Second},
	} {
		if got := unit.Rate(c.perSecond).Time(c.size); got != c.want {
			t.Errorf("%v at %v/s: got %v, want %v", c.size, c.perSecond, got, c.want)
		}
	}
}
