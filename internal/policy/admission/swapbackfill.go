package admission

import (
	"slices"

	"charter/internal/place"
	"charter/internal/plan"
)

// SwapBackfill is our reading of Nathani, Chaudhary and Somani, "Policy based resource allocation in IaaS
// cloud" (2012). It tries one slot for the newcomer, and then each of its rules in turn.
type SwapBackfill struct {
	Without Rule // the rules to leave out, to see what each is worth
}

// Rule is a set of the techniques of SwapBackfill.
type Rule uint8

// The rules, in the order in which they are tried.
const (
	MultipleSlots Rule = 1 << iota // split the newcomer, paying a save and a restore between its slots
	Swapping                       // put a wider lease before the narrower one that it follows
	Preemption                     // lift the leases in the way, and book them again
	Backfilling                    // move later leases into idle room
)

// Admit implements plan.Admission.
func (p SwapBackfill) Admit(d *plan.Draft, l *plan.Lease) bool {
	uses := func(rule Rule) bool { return p.Without&rule == 0 }
	shape := place.Shape(uses(MultipleSlots))
	if place.Job(d, l, shape) {
		return true
	}
	b := place.NewBoard(d, l)
	return (uses(Swapping) && swap(b, shape) ||
		uses(Preemption) && preempt(b, shape) ||
		uses(Backfilling) && backfill(b, shape)) && b.Write()
}

// unstarted returns the leases that wait to run in one slot, in order of start.
func unstarted(b *place.Board) []*place.Entry {
	all := slices.DeleteFunc(slices.Clone(b.Others), func(e *place.Entry) bool {
		return len(e.Parts) > 1 || len(e.Parts[0].Kept) > 0 || len(e.Segments) != 1 || e.Runs() ||
			e.Segments[0].Slots() > 1 || len(e.Segments[0].Pauses) > 0
	})
	slices.SortStableFunc(all, func(x, y *place.Entry) int { return plan.ByStart(x.Segments[0], y.Segments[0]) })
	return all
}

// swap exchanges pairs of leases, so that free room gathers, until the newcomer fits.
func swap(b *place.Board, shape place.Shape) bool {
	mark, leases := b.Mark(), unstarted(b)
	for i, narrow := range leases {
		for _, wide := range leases[i+1:] {
			if b.Spend(1) && exchange(b, narrow, wide) && b.Fit(b.Newcomer, shape) {
				return true
			}
		}
	}
	b.Undo(mark)
	return false
}

// exchange puts a wider lease before the narrower one that it directly follows, if both stay in their
// windows and there is room.
func exchange(b *place.Board, narrow, wide *place.Entry) bool {
	was := wide.Segments[0].Span.Start
	if narrow.Segments[0].Span.End != was || narrow.Width >= wide.Width {
		return false
	}
	mark := b.Mark()
	b.Lift(narrow, plan.Signal)
	if b.Fit(wide, place.Whole) && wide.Segments[0].Span.Start < was && b.Fit(narrow, place.Whole) {
		return true
	}
	b.Undo(mark)
	return false
}

// backfill moves leases, in order of start, into any earlier room that is idle, and tries once more.
func backfill(b *place.Board, shape place.Shape) bool {
	leases := unstarted(b)
	for _, e := range leases {
		b.Fit(e, place.Whole)
	}
	return b.Fit(b.Newcomer, shape)
}
