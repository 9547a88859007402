package history

import (
	"cmp"
	"slices"

	"charter/internal/unit"
)

// track is what one file says of one market.
type track struct {
	path                string
	machine, zone, gpus string
	named               bool // its rows give both the type and the zone
	clock               Clock
	up, prices          samples
}

// sample is a price, or a count of machines.
type sample struct {
	at    unit.Time
	value int64
}

type samples []sample

func byTime(a, b sample) int { return cmp.Compare(a.at, b.at) }

// sort puts the samples in order of time. Of those at one time, the one that was taken last comes last.
func (s samples) sort() {
	if len(s) > 0 && s[0].at > s[len(s)-1].at {
		slices.Reverse(s)
	}
	if !slices.IsSortedFunc(s, byTime) {
		slices.SortStableFunc(s, byTime)
	}
}

// first returns the time of the track's earliest sample.
func (t *track) first() unit.Time {
	first := unit.Never
	for _, s := range []samples{t.up, t.prices} {
		if len(s) > 0 {
			first = min(first, s[0].at)
		}
	}
	return first
}

// retime gives each sample the time that to returns for its own.
func (t *track) retime(clock Clock, to func(unit.Time) unit.Time) {
	t.clock = clock
	for _, s := range []samples{t.up, t.prices} {
		for i := range s {
			s[i].at = to(s[i].at)
		}
	}
}
