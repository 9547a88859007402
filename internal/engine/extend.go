package engine

import (
	"errors"
	"fmt"

	"charter/internal/admit"
	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// extend gives a job a new time limit or deadline, if all of it can be booked on those terms.
func (e *Engine) extend(ev world.Extend) {
	e.repair()
	r := e.jobs[ev.Job]
	if r == nil {
		e.answer(world.Answer{Ticket: ev.Ticket, Err: noSuchJob(ev.Job)})
		return
	}
	spec, err := e.extended(r, ev)
	if err != nil {
		e.answer(world.Answer{Ticket: ev.Ticket, Err: err})
		return
	}
	doneBy, due := plan.Terms(e.site, spec, r.Submitted)
	if spec.Kind == job.Deadline {
		due = e.site.Margin.Due(e.now, doneBy)
	}
	// A later deadline alone asks for nothing, so the plan stands.
	if ev.Limit != 0 || doneBy < r.DoneBy {
		if refusal := e.rebook(r, spec, due); refusal.Reason != "" {
			e.answer(world.Answer{Ticket: ev.Ticket, Reason: refusal.Reason, Offers: refusal.Offers})
			return
		}
	}
	r.Spec, r.DoneBy, r.newSpec, e.freed = spec, doneBy, true, true
	e.touch(r)
	for i := range r.steps {
		since := r.steps[i].entry.Since()
		e.queue.Remove(&r.steps[i].entry)
		e.requeue(r, i, since)
	}
	for _, g := range r.grants {
		g.Span = g.Span.Start.For(plan.SlotLength(e.site, &spec.Steps[g.Step]))
		e.touchGrant(g)
		e.out.Effects = append(e.out.Effects, world.Start{Grant: g.Grant, Spec: spec})
	}
	answer := world.Answer{Ticket: ev.Ticket, Accepted: true, Job: r.ID, DoneBy: doneBy}
	if spec.Promised() {
		e.book.SetDue(r.ID, max(due, e.book.End(r.ID)))
		e.assess(r, r.Risk)
		answer.Plan, answer.Expected = e.book.Plan(r.ID), e.expected(r)
	}
	e.answer(answer)
}

// extended returns a job's spec with the new terms.
func (e *Engine) extended(r *record, ev world.Extend) (*job.Spec, error) {
	invalid := func(field, problem string, args ...any) (*job.Spec, error) {
		return nil, &job.FieldError{Field: field, Problem: fmt.Sprintf(problem, args...)}
	}
	switch {
	case r.Stopping:
		return invalid("job", "job %d has been cancelled", r.ID)
	case ev.Deadline == 0:
	case r.Spec.Kind != job.Deadline:
		return invalid("deadline", "job %d has no deadline to move: its kind is %s", r.ID, r.Spec.Kind)
	case ev.Deadline <= max(e.now, r.Spec.Start):
		return invalid("deadline", "it is in the past, or before the job's start")
	case ev.Deadline > e.now.Add(job.Horizon):
		return invalid("deadline", "it is more than %v ahead", job.Horizon)
	}
	spec := job.Offer{Deadline: ev.Deadline}.Apply(r.Spec)
	if ev.Limit == 0 {
		return spec, nil
	}
	for i := range spec.Steps {
		if step := &spec.Steps[i]; ev.Limit < max(step.Limit, step.Estimate) {
			return invalid("time", "%v is less than the %v that job %d has; give the new total", ev.Limit, max(step.Limit, step.Estimate), r.ID)
		}
		spec.Steps[i].Limit = ev.Limit
	}
	for _, g := range r.grants {
		if g.Span.Start.Add(ev.Limit) <= e.now {
			return invalid("time", "job %d has already run for longer than %v; give the new total", r.ID, ev.Limit)
		}
	}
	return spec, nil
}

// rebook replaces all of a job's segments with ones for a new spec, or leaves the book as it was.
func (e *Engine) rebook(r *record, spec *job.Spec, due unit.Time) admit.Refusal {
	defer e.queue.Protect(e.now, e.book)()
	d, fits := e.redraft(r, spec)
	end := plan.End(d.Change.Add)
	if !fits {
		return admit.Refusal{Reason: "there is no room for its waiting tasks"}
	}
	// The deadline is checked last, so that a later one is offered only if nothing else is in the way.
	oldSpec, oldDue := r.Spec, e.book.SetDue(r.ID, unit.Never)
	r.Spec = spec
	err := e.book.Commit(e.now, d.Change)
	e.book.SetDue(r.ID, oldDue)
	if err == nil && end <= due {
		return admit.Refusal{}
	}
	if r.Spec = oldSpec; errors.Is(err, book.ErrOrder) {
		return admit.Refusal{Reason: "a promised job is booked to follow it"}
	} else if err != nil {
		return admit.Refusal{Reason: "the room after its slot is booked for other work, or for maintenance"}
	}
	e.book.Revert(d.Change)
	if spec.Kind != job.Deadline {
		return admit.Refusal{Reason: "there is no room to start it on time"}
	}
	return admit.Refusal{
		Reason: fmt.Sprintf("it would end %v too late", end.Sub(due).Ceil(unit.Second)),
		Offers: []job.Offer{{Deadline: e.site.Margin.Deadline(e.now, end.Add(admit.Typing)).Ceil(unit.Minute)}},
	}
}

// redraft lengthens a job's grants where they are, and fits its waiting tasks anew, however late.
func (e *Engine) redraft(r *record, spec *job.Spec) (*plan.Draft, bool) {
	d := plan.NewDraft(&e.book.Room, e.now, plan.SearchEffort)
	request := e.book.Lacking(e.now, r.ID)
	request.Spec, request.Window.End = spec, e.now.Add(job.Horizon)
	for i := range request.Steps {
		request.Steps[i] = plan.Lack{Slots: r.Unplaced(i)}
		for _, s := range e.book.Waiting(r.ID, i) {
			d.Drop(s, spec.Steps[i].Need)
		}
	}
	for _, g := range r.grants {
		step, old := &spec.Steps[g.Step], e.book.Granted(g.ID)
		longer := *old
		longer.Span.End = g.Span.Start.Add(plan.SlotLength(e.site, step))
		d.Drop(old, step.Need)
		d.Add(&longer, step.Need)
		request.Steps[g.Step].Kept = append(request.Steps[g.Step].Kept, &longer)
	}
	return d, !spec.Promised() || place.Job(d, request)
}
