package engine

import (
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// A job on spot machines has its plan put off to its deadline, which would leave no time for a job that is to follow it.

// putOffParents returns those of a new job's parents whose plans have been put off.
func (e *Engine) putOffParents(spec *job.Spec) (parents []*record) {
	for _, id := range spec.After {
		if r := e.jobs[id]; r != nil && r.rides() && !r.Unbacked() && r.ride.course == putOff && e.book.End(id) != unit.Never {
			parents = append(parents, r)
		}
	}
	return parents
}

// readyFor returns when a new job could begin. Parents that have been put off are taken to end soon enough to leave
// it a few times its own length, if they can.
func (e *Engine) readyFor(spec *job.Spec) unit.Time {
	const room = 3
	parents := e.putOffParents(spec)
	if len(parents) == 0 || !spec.Promised() {
		return e.book.Ready(spec)
	}
	others := *spec
	others.After = slices.DeleteFunc(slices.Clone(spec.After), func(id job.ID) bool { return slices.Contains(parents, e.jobs[id]) })
	_, due := plan.Terms(e.site, spec, e.now)
	ready, wanted := e.book.Ready(&others), due.Add(-plan.Shortest(e.site, spec).Times(room)-unit.Hour/4)
	for _, r := range parents {
		soonest := e.now.Add(r.ride.length + r.ride.length/8 + unit.Minute)
		ready = max(ready, min(e.book.End(r.ID), max(soonest, wanted)))
	}
	return ready
}

// hurried is the plans of some parents that have been brought forward.
type hurried []plan.Change

// hurryParents brings forward the plans of a new job's parents that would end after some of its slots begin.
func (e *Engine) hurryParents(spec *job.Spec, slots []*plan.Segment) (h hurried) {
	for _, r := range e.putOffParents(spec) {
		end := e.book.End(r.ID)
		if !slices.ContainsFunc(slots, func(s *plan.Segment) bool { return s != nil && s.Job > e.lastJob && s.Span.Start < end }) {
			continue
		}
		if change, done := guard.BringForward(e.book, e.now, r.Job); done {
			h = append(h, change)
		}
	}
	return h
}

func (h hurried) revert(b *book.Book) {
	for _, change := range slices.Backward(h) {
		b.Revert(change)
	}
}

// keepHurried lets each parent put its plan off again, as far as its new child allows.
func (e *Engine) keepHurried(h hurried) {
	for _, change := range h {
		e.moved(change, 0)
		r := e.jobs[change.Add[0].Job]
		r.ride.course = unknown
		e.reconsider(r)
	}
}
