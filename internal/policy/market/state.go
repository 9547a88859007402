package market

import (
	"math/bits"

	"charter/internal/plan"
	"charter/internal/unit"
)

// A market's state is whether it is up, and for how long it has been as it is. Each class of age is twice as
// long as the one before, and the last has no end.
type state uint8

const (
	ages     = 6
	youngest = 10 * unit.Minute

	firstUp state = ages // the states before it are down
	states        = 2 * ages
)

func stateOf(up bool, age unit.Duration) state {
	m := state(min(bits.Len64(uint64(max(age, 0)/youngest+1)), ages) - 1)
	if up {
		m += firstUp
	}
	return m
}

// ageFrom returns the age at which a class begins.
func ageFrom(class state) unit.Duration { return youngest<<class - youngest }

// ageSpan returns the ages that a state covers.
func (m state) ageSpan() (from, to unit.Duration) {
	if m%ages == ages-1 {
		return ageFrom(m % ages), unit.MaxDuration
	}
	return ageFrom(m % ages), ageFrom(m%ages + 1)
}

// outlook returns the market's state and, if that is up, the zone in which to launch.
func outlook(s *plan.Stance) (int, state) {
	if zone, open := bestZone(s); open {
		return zone, upState(&s.Zones[zone], s.Now)
	}
	return 0, downState(s)
}

// upState returns the state of a zone, should a launch there succeed. One that last refused came back at some time
// since, so it is worth more the longer it is left alone.
func upState(z *plan.Zone, now unit.Time) state {
	switch n := len(z.Sightings); {
	case z.Visible || n > 0 && z.Sightings[n-1].Up:
		return stateOf(true, now.Sub(upSince(z, now)))
	case n > 0:
		return stateOf(true, now.Sub(z.Sightings[n-1].At)/2)
	}
	return stateOf(true, unit.Hour) // a spell that is met by chance is seldom new
}

func downState(s *plan.Stance) state { return stateOf(false, s.Now.Sub(downSince(s.Zones, s.Now))) }

// downSince returns from when no zone is known to have been open.
func downSince(zones []plan.Zone, now unit.Time) unit.Time {
	since := -unit.Never
	for i := range zones {
		z := &zones[i]
		points, closed := z.Until(now).Points, now
		if !z.Visible {
			points = z.Sightings
		}
		for k := len(points) - 1; k >= 0 && !points[k].Open(limit(z)) && now.Sub(closed) < ageFrom(ages-1); k-- {
			closed = points[k].At
		}
		if len(points) > 0 {
			since = max(since, closed)
		}
	}
	return since
}
