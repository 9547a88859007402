// Package ranges holds sets of small integers as runs, so that a thousand hosts in a row cost as much as one.
package ranges

import (
	"iter"
	"slices"
	"strconv"
)

// Range is the integers from Low up to, and not including, High.
type Range struct{ Low, High int }

// Set is sorted ranges with a gap between each two. The zero value is empty.
type Set []Range

// Of returns the set of the given distinct integers.
func Of(members ...int) Set {
	var s Set
	for _, n := range members {
		s.Add(Range{n, n + 1})
	}
	return s
}

// Len returns the number of members.
func (s Set) Len() int {
	n := 0
	for _, r := range s {
		n += r.High - r.Low
	}
	return n
}

// All yields the members in order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s {
			for n := r.Low; n < r.High; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// after returns the index of the first range that has a member of n or more.
func (s Set) after(n int) int {
	low, high := 0, len(s)
	for low < high {
		if mid := (low + high) / 2; s[mid].High <= n {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// Has reports whether n is a member.
func (s Set) Has(n int) bool {
	i := s.after(n)
	return i < len(s) && s[i].Low <= n
}

// Within yields the parts of s that lie in r.
func (s Set) Within(r Range) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for _, part := range s[s.after(r.Low):] {
			if part.Low >= r.High || !yield(Range{max(part.Low, r.Low), min(part.High, r.High)}) {
				return
			}
		}
	}
}

// First returns the lowest n members that s has in common with another set.
func (s Set) First(n int, other Set) Set {
	common := make(Set, 0, min(n, len(s), 8))
	for _, r := range other {
		for part := range s.Within(r) {
			if n == 0 {
				return common
			}
			part.High = min(part.High, part.Low+n)
			common, n = append(common, part), n-(part.High-part.Low)
		}
	}
	return common
}

// Union returns a new set with the members of both.
func (s Set) Union(other Set) Set {
	union := slices.Clone(s)
	for _, r := range other {
		union.Add(r)
	}
	return union
}

// Add makes members of all of r.
func (s *Set) Add(r Range) {
	first := s.after(r.Low - 1)
	last := first
	for ; last < len(*s) && (*s)[last].Low <= r.High; last++ {
		r = Range{min(r.Low, (*s)[last].Low), max(r.High, (*s)[last].High)}
	}
	*s = slices.Replace(*s, first, last, r)
}

// Remove leaves no member in r.
func (s *Set) Remove(r Range) {
	first := s.after(r.Low)
	last := first
	kept := make([]Range, 0, 2)
	for ; last < len(*s) && (*s)[last].Low < r.High; last++ {
		cut := (*s)[last]
		if cut.Low < r.Low {
			kept = append(kept, Range{cut.Low, r.Low})
		}
		if cut.High > r.High {
			kept = append(kept, Range{r.High, cut.High})
		}
	}
	*s = slices.Replace(*s, first, last, kept...)
}

// String gives the set as in "0-15 32".
func (s Set) String() string {
	var text []byte
	for i, r := range s {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(r.Low), 10)
		if r.High-r.Low > 1 {
			text = strconv.AppendInt(append(text, '-'), int64(r.High-1), 10)
		}
	}
	return string(text)
}
