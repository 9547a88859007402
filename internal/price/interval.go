package price

import (
	"iter"
	"math"

	"charter/internal/unit"
)

// MaxIntervals is how many estimated intervals are looked back on.
const MaxIntervals = 10

// Intervals cuts the history before a time into the estimated intervals of Jung et al., newest first. Each
// ends where the one before it in the list starts, and is just long enough for a machine with the bid to have
// lived as long as the work takes. History that is too short for one more is left out, so there may be none.
func (s Series) Intervals(now unit.Time, bid unit.Money, work unit.Duration) []unit.Span {
	var intervals []unit.Span
	end, need := now, work
	for i, until := s.Index(now), now; i >= 0 && work > 0 && len(intervals) < MaxIntervals; {
		p := s.Points[i]
		if p.Open(bid) && until.Sub(p.At) >= need {
			until = until.Add(-need)
			intervals = append(intervals, unit.Span{Start: until, End: end})
			end, need = until, work
			continue
		}
		if p.Open(bid) {
			need -= until.Sub(p.At)
		}
		i, until = i-1, p.At
	}
	return intervals
}

// Stay is a time for which a market did not change.
type Stay struct {
	unit.Span
	Price unit.Money
	Lost  bool // it ended in a reclaim
}

// Stays returns those in which a machine with a bid could live, cut to fit within a span, oldest first.
func (s Series) Stays(within unit.Span, bid unit.Money) iter.Seq[Stay] {
	return func(yield func(Stay) bool) {
		for i := max(0, s.Index(within.Start)); i < len(s.Points) && s.Points[i].At < within.End; i++ {
			p := s.Points[i]
			if !p.Open(bid) {
				continue
			}
			stay := Stay{Span: unit.Span{Start: max(p.At, within.Start), End: within.End}, Price: p.Price}
			for i+1 < len(s.Points) && s.Points[i+1].Up && s.Points[i+1].Price == p.Price {
				i++ // a price that was only published again
			}
			if i+1 < len(s.Points) && s.Points[i+1].At <= within.End {
				stay.End, stay.Lost = s.Points[i+1].At, !s.Points[i+1].Open(bid)
			}
			if stay.Length() > 0 && !yield(stay) {
				return
			}
		}
	}
}

// Weighted returns the mean and the standard deviation of one value for each interval, newest first.
// Of n values the newest has the weight n, and the oldest 1. With none, both are zero.
func Weighted[V ~int64](values []V) (mean, deviation V) {
	n := len(values)
	if n == 0 {
		return 0, 0
	}
	weights := float64(n * (n + 1) / 2)
	var sum, squares float64
	for i, v := range values {
		sum += float64(n-i) * float64(v)
	}
	for i, v := range values {
		off := float64(v) - sum/weights
		squares += float64(n-i) * off * off
	}
	return V(math.Round(sum / weights)), V(math.Round(math.Sqrt(squares / weights)))
}
