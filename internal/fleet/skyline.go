package fleet

import (
	"slices"

	"charter/internal/unit"
)

// skyline is what one machine has free over time. It does a calendar's job for a pass, which asks far more
// often than it books and never gives back: a flat list, in which all that is too full to use is one stretch.
type skyline []stretch

// stretch lasts from the end of the one before it. The last ends Never.
type stretch struct {
	end  unit.Time
	free unit.Resources
}

func (s skyline) renew(size unit.Resources) skyline { return append(s[:0], stretch{unit.Never, size}) }

// at returns the index of the stretch that holds a time.
func (s skyline) at(t unit.Time) int {
	low, high := 0, len(s)-1
	for low < high {
		if middle := (low + high) / 2; s[middle].end <= t {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// earliest returns the first time in [from, latest] after which need is free for length, or Never.
func (s skyline) earliest(need unit.Resources, length unit.Duration, from, latest unit.Time) unit.Time {
	for i := s.at(from); i < len(s) && from <= latest; i++ {
		if !s[i].free.Covers(need) {
			from = s[i].end
		} else if s[i].end.Sub(from) >= length {
			return from
		}
	}
	return unit.Never
}

// least returns what is free throughout a span.
func (s skyline) least(span unit.Span) unit.Resources {
	i := s.at(span.Start)
	free := s[i].free
	for ; s[i].end < span.End; i++ {
		free = free.Min(s[i+1].free)
	}
	return free
}

// take books an amount over a span. What is then left counts for nothing unless it covers a crumb.
func (s skyline) take(span unit.Span, amount, crumb unit.Resources) skyline {
	first := s.at(span.Start)
	if first == 0 || s[first-1].end < span.Start {
		s = slices.Insert(s, first, stretch{span.Start, s[first].free})
		first++
	}
	last := s.at(span.End - 1)
	if s[last].end > span.End {
		s = slices.Insert(s, last, stretch{span.End, s[last].free})
	}
	kept := first
	for i := first; i <= min(last+1, len(s)-1); i++ {
		next := s[i]
		if i <= last {
			if next.free = next.free.Minus(amount); !next.free.Covers(crumb) {
				next.free = unit.Resources{}
			}
		}
		if s[kept-1].free == next.free {
			kept--
		}
		s[kept] = next
		kept++
	}
	return slices.Delete(s, kept, min(last+2, len(s)))
}
