package cli

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestMonthsBeginInTheUsersZone(t *testing.T) {
	// There, October 2023 began at one in the morning.
	zone, err := time.LoadLocation("America/Asuncion")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, start := range monthStarts(time.Date(2023, 10, 31, 23, 0, 0, 0, zone), time.Date(2023, 12, 1, 0, 0, 0, 0, zone)) {
		got = append(got, start.Format("2006-01-02 15:04 -07"))
	}
	want := []string{"2023-09-01 00:00 -04", "2023-10-01 01:00 -03", "2023-11-01 00:00 -03", "2023-12-01 00:00 -03", "2024-01-01 00:00 -03"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
