package checkpoint

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

const (
	cent = unit.Dollar / 100
	bid  = 10 * cent
)

func minute(n int) unit.Time { return unit.Time(unit.Minute) * unit.Time(n) }

// prices makes a series of pairs: a minute, and the cents from then on.
func prices(pairs ...int) (s price.Series) {
	for i := 0; i < len(pairs); i += 2 {
		s.Points = append(s.Points, price.Point{At: minute(pairs[i]), Up: true, Price: unit.Money(pairs[i+1]) * cent})
	}
	return s
}

// outages makes a series at one price from 60 days before time zero to 60 after, whose outages last ten minutes.
func outages(spell func() unit.Duration) (s price.Series) {
	for at := unit.Time(-60 * unit.Day); at < unit.Time(60*unit.Day); at = at.Add(10 * unit.Minute) {
		s.Points = append(s.Points, price.Point{At: at, Up: true, Price: cent})
		at = at.Add(spell())
		s.Points = append(s.Points, price.Point{At: at, Price: cent})
	}
	return s
}

func memoryless(seed uint64, mean unit.Duration) price.Series {
	random := rand.New(rand.NewPCG(seed, 0))
	return outages(func() unit.Duration { return 1 + unit.Duration(random.ExpFloat64()*float64(mean)) })
}

// taskOf returns one whose saves and restores take five minutes.
func taskOf(start unit.Time, work unit.Duration) Task {
	return Task{Start: start, Bid: bid, Work: work, Save: 5 * unit.Minute, Restore: 5 * unit.Minute}
}

// runOf returns such a task as it begins at time zero.
func runOf(zone plan.Zone) *plan.Run {
	zone.Series, zone.Bid = zone.Until(0), bid
	return &plan.Run{Whole: 3 * unit.Day, Left: 3 * unit.Day, Save: 5 * unit.Minute, Restore: 5 * unit.Minute, Zone: zone}
}

// wantCourse compares a course with its story, in minutes.
func wantCourse(t *testing.T, c Course, want string) {
	t.Helper()
	var story strings.Builder
	for _, save := range c.Saves {
		fmt.Fprintf(&story, "save %d, ", save.Start/minute(1))
	}
	for _, r := range c.Reclaims {
		fmt.Fprintf(&story, "lose %d at %d, ", r.Lost/unit.Minute, r.At/minute(1))
	}
	fmt.Fprintf(&story, "%d left at %d", c.Left/unit.Minute, c.End/minute(1))
	if story.String() != want {
		t.Errorf("got  %s\nwant %s", &story, want)
	}
}

func lost(c Course) (sum unit.Duration) {
	for _, r := range c.Reclaims {
		sum += r.Lost
	}
	return sum
}
