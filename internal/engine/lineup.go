package engine

import (
	"slices"

	"charter/internal/heap"
)

// lineup is the steps of a job on spot that have a task waiting, and wait for no other step. It spares each event a
// look at all of them.
type lineup struct {
	line  heap.Heap[int] // those that can run on spot machines, by when the fallback would start them
	pins  []int          // those that cannot
	lined []bool         // by step
}

// line notes that a step of a job that rides may have a task waiting, which waits for no other step.
func (e *Engine) line(r *record, i int) {
	f := r.ride
	if f.lined == nil || f.lined[i] || r.Waiting(i) == 0 || r.steps[i].blockers > 0 {
		return
	}
	f.lined[i] = true
	if len(f.outlets) == 0 || !f.outlets[0].offering.Runs(e.site, &r.Spec.Steps[i]) {
		f.pins = append(f.pins, i)
	} else if waiting := e.book.Waiting(r.ID, i); len(waiting) > 0 {
		f.line.Push(waiting[0].Span.Start, i)
	} else {
		f.line.Push(e.now, i)
	}
}

// pinned reports whether a job has a task ready that is to be rented for, and that its spot markets cannot run.
func (e *Engine) pinned(r *record) bool {
	f := r.ride
	for len(f.pins) > 0 && r.Waiting(f.pins[0]) == 0 {
		f.lined[f.pins[0]], f.pins = false, f.pins[1:]
	}
	return slices.ContainsFunc(f.pins, func(i int) bool { return e.ready(r, i) && e.book.Renting(r.ID, i) > 0 })
}
