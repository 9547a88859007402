package price

import (
	"math/rand/v2"
	"slices"
	"testing"

	"charter/internal/unit"
)

// The naive way is to look at every millisecond.
func TestIntervalsAndStaysMatchACountOfEveryMoment(t *testing.T) {
	const bid = 3
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s Series
		for at := unit.Time(-40); at < 60; at += unit.Time(1 + random.IntN(6)) {
			s.Points = append(s.Points, Point{at, random.IntN(5) > 0, unit.Money(random.IntN(bid + 1))})
		}
		now, work := unit.Time(random.IntN(120)-50), unit.Duration(1+random.IntN(12))

		var intervals []unit.Span
		for at, end, need := now-1, now, work; at >= -40 && len(intervals) < MaxIntervals; at-- {
			if s.At(at).Open(bid) {
				need--
			}
			if need == 0 {
				intervals, end, need = append(intervals, unit.Span{Start: at, End: end}), at, work
			}
		}
		if got := s.Intervals(now, bid, work); !slices.Equal(got, intervals) {
			t.Fatalf("seed %d: the intervals are %v, want %v", seed, got, intervals)
		}

		within := unit.Span{Start: now - 30, End: now}
		var stays []Stay
		for at := within.Start; at < within.End; at++ {
			p := s.At(at)
			if !p.Open(bid) {
				continue
			}
			if n := len(stays); n == 0 || stays[n-1].End < at || stays[n-1].Price != p.Price {
				stays = append(stays, Stay{Span: at.For(0), Price: p.Price})
			}
			last := &stays[len(stays)-1]
			last.End, last.Lost = at+1, !s.At(at+1).Open(bid)
		}
		if got := slices.Collect(s.Stays(within, bid)); !slices.Equal(got, stays) {
			t.Fatalf("seed %d: the stays are %v, want %v", seed, got, stays)
		}
	}
}

func TestTheNewestIntervalWeighsMost(t *testing.T) {
	for _, c := range []struct {
		values          []unit.Duration
		mean, deviation unit.Duration
	}{
		{nil, 0, 0},
		{[]unit.Duration{70}, 70, 0},
		// The mean is (3 x 100 + 2 x 400 + 700) / 6 = 300.
		// The variance is (3 x 200^2 + 2 x 100^2 + 400^2) / 6 = 50,000, whose root is 223.6.
		{[]unit.Duration{100, 400, 700}, 300, 224},
	} {
		if mean, deviation := Weighted(c.values); mean != c.mean || deviation != c.deviation {
			t.Errorf("%d gives %d and %d, want %d and %d", c.values, mean, deviation, c.mean, c.deviation)
		}
	}
}
