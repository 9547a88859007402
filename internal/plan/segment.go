// Package plan holds the one plan type, and what a policy may see and suggest.
package plan

import (
	"cmp"
	"iter"
	"slices"

	"charter/internal/job"
	"charter/internal/unit"
)

// Segment books room for tasks of one step: Width tasks side by side, Rounds times in a row.
// Each of those Width*Rounds slots serves whichever of the step's tasks is next.
//
// A segment never changes once made, so snapshots share it, and its address is its identity.
type Segment struct {
	Job    job.ID    `json:"-"`
	Step   int       `json:"step,omitempty"`
	Place  Place     `json:"place"` // of one task
	Span   unit.Span `json:"span"`
	Width  int       `json:"width"`
	Rounds int       `json:"rounds"`
	Grant  GrantID   `json:"-"` // set once its one slot has been handed to a runner
	Piece            // zero but for Warm, unless it has one slot
}

// Place is where a task's nodes are, all in one pool.
type Place []Share

// Share is some nodes in one group of interchangeable hosts. A group is named after its first host;
// in a shared pool each host is its own group. Or it is one node on a machine that the job rents.
type Share struct {
	Group  string `json:"group,omitempty"`
	Rental int    `json:"rental,omitempty"` // its Number
	Nodes  int    `json:"nodes"`
}

// Rented reports whether the place is on rented machines.
func (p Place) Rented() bool { return len(p) > 0 && p[0].Rental != 0 }

// Slots returns how many tasks the segment has room for.
func (s *Segment) Slots() int { return s.Width * s.Rounds }

// Slot returns the span of the nth round.
func (s *Segment) Slot(round int) unit.Span {
	each := s.Span.Length() / unit.Duration(s.Rounds)
	return s.Span.Start.Add(each.Times(round)).For(each)
}

// WithoutFirst returns what is left of s once one of its earliest slots is taken out.
func (s *Segment) WithoutFirst() []*Segment {
	edge := s.Slot(0)
	return s.split(edge, unit.Span{Start: edge.End, End: s.Span.End})
}

// WithoutLast returns what is left of s once one of its latest slots is taken out.
func (s *Segment) WithoutLast() []*Segment {
	edge := s.Slot(s.Rounds - 1)
	return s.split(edge, unit.Span{Start: s.Span.Start, End: edge.Start})
}

func (s *Segment) split(edge, rest unit.Span) []*Segment {
	var parts []*Segment
	if s.Width > 1 {
		parts = append(parts, &Segment{Job: s.Job, Step: s.Step, Place: s.Place, Span: edge, Width: s.Width - 1, Rounds: 1, Piece: s.Piece})
	}
	if s.Rounds > 1 {
		parts = append(parts, &Segment{Job: s.Job, Step: s.Step, Place: s.Place, Span: rest, Width: s.Width, Rounds: s.Rounds - 1, Piece: s.Piece})
	}
	return parts
}

// ByStart orders segments by their start.
func ByStart(a, b *Segment) int { return cmp.Compare(a.Span.Start, b.Span.Start) }

// End returns when the last of the segments ends, or zero if there are none.
func End(segments []*Segment) unit.Time {
	var end unit.Time
	for _, s := range segments {
		end = max(end, s.Span.End)
	}
	return end
}

// Change edits the plans of any number of jobs. It is committed whole or not at all.
type Change struct {
	Drop []*Segment
	Add  []*Segment

	DropRentals []*Rental
	AddRentals  []*Rental
}

// Holds yields, in order, what one node of a task with a need holds over each stretch of the segment.
func (s *Segment) Holds(need unit.Resources) iter.Seq2[unit.Span, unit.Resources] {
	return func(yield func(unit.Span, unit.Resources) bool) {
		at := s.Span.Start
		if s.Grant != 0 {
			at = 0 // the past is never asked about, and one step for all that runs keeps a calendar small
		}
		for _, pause := range s.Pauses {
			if !yield(unit.Span{Start: at, End: pause.Start}, need) || !yield(pause, WhilePaused(need)) {
				return
			}
			at = pause.End
		}
		yield(unit.Span{Start: at, End: s.Span.End}, need)
	}
}

// WhilePaused returns what a task with a need still holds while it is frozen.
func WhilePaused(need unit.Resources) unit.Resources {
	need.CPUs = 0
	return need
}

// Equal reports whether two segments book the same thing.
func (s *Segment) Equal(o *Segment) bool {
	return s == o || s.Span == o.Span && s.Job == o.Job && s.Step == o.Step && s.Grant == o.Grant &&
		s.Width == o.Width && s.Rounds == o.Rounds && s.From == o.From && s.Cut == o.Cut && s.Warm == o.Warm && s.Exposed == o.Exposed && s.State == o.State &&
		slices.Equal(s.Pauses, o.Pauses) && slices.Equal(s.Place, o.Place)
}

// Finishes returns how many tasks the segment sees through to their end.
func (s *Segment) Finishes() int {
	if s.Cut != "" {
		return 0
	}
	return s.Slots()
}

// Interruptions returns how many cuts and pauses some segments hold.
func Interruptions(segments []*Segment) int {
	n := 0
	for _, s := range segments {
		n += len(s.Pauses) + s.Slots() - s.Finishes()
	}
	return n
}
