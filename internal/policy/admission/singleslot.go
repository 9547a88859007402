package admission

import (
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
)

// SingleSlot is the rule of Haizea 1.1: one slot for the newcomer, which is never split.
//
// A newcomer with little slack is tried at its earliest start, preempting whoever can still be in time.
// Failing that, or with more slack, it takes the first free slot. Failing that, it and the leases that
// have slots to come are booked again, least slack first.
type SingleSlot struct{}

// tightSlack is the most (deadline - start) / duration at which a newcomer preempts.
const tightSlack = 2

// Admit implements plan.Admission.
func (SingleSlot) Admit(d *plan.Draft, l *plan.Lease) bool {
	b := place.NewBoard(d, l)
	if slack(b.Newcomer) <= tightSlack && atItsStart(b) {
		return b.Write()
	}
	return (b.Fit(b.Newcomer, place.Whole) || bySlack(b)) && b.Write()
}

func slack(e *place.Entry) float64 { return float64(e.Left+e.Laxity) / float64(e.Left) }

func atItsStart(b *place.Board) bool {
	e := b.Newcomer
	whole, punctual := e.Lease, *e.Lease
	if whole.Spec.Kind == job.Deadline {
		punctual.Window.End = whole.Window.End.Add(-max(0, e.Laxity))
	}
	e.Lease = &punctual
	defer func() { e.Lease = whole }()
	return b.Fit(e, place.Whole) || preempt(b, place.Whole)
}

func bySlack(b *place.Board) bool {
	waiting := slices.DeleteFunc(slices.Clone(b.Others), func(e *place.Entry) bool { return e.Runs() && len(e.Booked) == 1 })
	for _, e := range waiting {
		b.Lift(e, plan.Signal)
	}
	waiting = append(waiting, b.Newcomer)
	sortBy(waiting, func(e *place.Entry) rank { return rank{slack(e)} })
	for _, e := range waiting {
		if !b.Fit(e, place.Shape(e != b.Newcomer)) {
			return false
		}
	}
	return true
}
