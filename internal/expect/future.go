package expect

import (
	"iter"
	"math/rand/v2"
	"slices"

	"charter/internal/plan"
	"charter/internal/policy/market"
	"charter/internal/price"
	"charter/internal/unit"
)

// course is one zone in one future.
type course struct {
	price.Series         // it begins with the real past
	level        float64 // what its prices are multiplied by in a bill, to bring them to those of today
}

// source is where a job's futures come from. Each has a course for every zone, and is good until the next.
type source struct {
	futures iter.Seq[[]course]
	until   unit.Time     // when they end
	history unit.Duration // how much of it they stand on
	habit   habit
}

func sourceOf(s *plan.Stance, saves plan.Checkpoint) source {
	if slices.ContainsFunc(s.Zones, func(z plan.Zone) bool { return !z.Visible }) {
		return imagined(s, saves)
	}
	return recorded(s, saves)
}

// recorded takes futures from moments of history that were like the present. One that reaches the present goes on
// from the beginning, so that the latest days count as much as any.
func recorded(s *plan.Stance, saves plan.Checkpoint) source {
	const lookback, jobsBack = 60 * unit.Day, 20
	past := unit.Span{Start: s.Now, End: s.Now}
	for _, z := range s.Zones {
		if len(z.Points) > 0 {
			past.Start = min(past.Start, z.Points[0].At)
		}
	}
	past.Start = max(past.Start, s.Now.Add(-max(lookback, s.Left.Times(jobsBack))))
	until := min(s.Due+1, s.Now.Add(past.Length()))
	z := steadiest(s)
	return source{until: until, history: past.Length(), habit: habitOf(s, saves, z, z.Series, s.Now), futures: func(yield func([]course) bool) {
		future := make([]course, len(s.Zones))
		for _, start := range likeNow(s, past) {
			for i, z := range s.Zones {
				points := splice(append(future[i].Points[:0], z.Points...), z.Series, unit.Span{Start: start, End: past.End}, s.Now, until)
				points = splice(points, z.Series, past, s.Now.Add(past.End.Sub(start)), until)
				future[i] = course{price.Series{Type: z.Type, Zone: z.Zone, Points: points}, level(&z, start, s.Now)}
			}
			if !yield(future) {
				return
			}
		}
	}}
}

// steadiest returns the zone that has of late been open the most.
func steadiest(s *plan.Stance) (best *plan.Zone) {
	most := unit.Duration(-1)
	for i, z := range s.Zones {
		var open unit.Duration
		for stay := range z.Stays(unit.Span{Start: s.Now.Add(-trialLength), End: s.Now}, z.Bid) {
			open += stay.Length()
		}
		if open > most {
			best, most = &s.Zones[i], open
		}
	}
	return best
}

// level returns the ratio of a zone's prices of late to those before some time, or 1 if either is unknown.
// Prices above the bid, which are never paid, do not count.
func level(z *plan.Zone, then, now unit.Time) float64 {
	recent := func(at unit.Time) float64 {
		var sum, n float64
		for back := unit.Duration(0); back < 12*unit.Hour; back += 30 * unit.Minute {
			if p := z.At(at.Add(-back)).Price; 0 < p && p < z.Bid {
				sum, n = sum+float64(p), n+1
			}
		}
		return sum / max(n, 1)
	}
	if before, after := recent(then), recent(now); before > 0 && after > 0 {
		return after / before
	}
	return 1
}

// likeNow returns moments, spread over the past, at which the job could have had a spot machine if it can now, and
// could not if it cannot.
func likeNow(s *plan.Stance, past unit.Span) []unit.Time {
	const tries = 20 * replays
	zones := s.Zones
	if s.Spot != plan.None {
		zones = zones[s.In : s.In+1]
	}
	open := func(at unit.Time) bool {
		return slices.ContainsFunc(zones, func(z plan.Zone) bool { return z.At(at).Open(z.Bid) })
	}
	var like []unit.Time
	for k := range unit.Duration(tries) {
		if at := past.End.Add(-past.Length() * k / tries); open(at) == open(s.Now) {
			like = append(like, at)
		}
	}
	spread := make([]unit.Time, min(replays, len(like)))
	for k := range spread {
		spread[k] = like[(2*k+1)*len(like)/(2*len(spread))]
	}
	return spread
}

// splice appends a span of a series, moved so that it starts at a time and cut off at another.
func splice(points []price.Point, s price.Series, span unit.Span, at, until unit.Time) []price.Point {
	if span.End = min(span.End, span.Start.Add(until.Sub(at))); span.Length() <= 0 {
		return points
	}
	first := s.At(span.Start)
	first.At = at
	points = append(points, first)
	for _, p := range s.Points[s.Index(span.Start)+1 : s.Index(span.End-1)+1] {
		p.At = at.Add(p.At.Sub(span.Start))
		points = append(points, p)
	}
	return points
}

// imagined draws futures from what has been sighted and from the prior.
func imagined(s *plan.Stance, saves plan.Checkpoint) source {
	const longestWait = 20 // times the work
	until := min(s.Due+1, s.Now.Add(unit.Day+s.Left.Times(longestWait)))
	draw, trialEnd := market.Imagine(s, rand.New(rand.NewPCG(1, 1))), s.Now.Add(trialLength)
	h := habitOf(s, saves, &s.Zones[s.In], price.Series{Points: draw(trialEnd)}, trialEnd)
	return source{until: until, history: unit.MaxDuration, habit: h, futures: func(yield func([]course) bool) {
		future := slices.Repeat([]course{{level: 1}}, len(s.Zones))
		for range replays {
			if future[s.In].Points = draw(until); !yield(future) {
				return
			}
		}
	}}
}
