package engine

import (
	"cmp"
	"fmt"
	"slices"

	"charter/internal/admit"
	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// extend gives a job a new time limit, deadline or budget, if all of it can be booked on those terms.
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
	doneBy, due := e.newTerms(r, spec)
	answer, fleet := world.Answer{Ticket: ev.Ticket, Accepted: true, Job: r.ID, DoneBy: doneBy}, r.Fleet
	if r.Fleet == nil && spec.Promised() && spec.Budget > 0 && len(e.offerings(spec, false)) > 0 {
		r.Fleet = new(job.Fleet)
	}
	// A later deadline or a larger budget alone asks for nothing, so the plan stands.
	if (ev.Limit != 0 || doneBy < r.DoneBy) && !r.Unbacked() {
		change, refusal := e.rebook(r, spec, due)
		if refusal.Reason != "" {
			r.Fleet = fleet
			e.answer(world.Answer{Ticket: ev.Ticket, Reason: refusal.Reason, Offers: refusal.Offers})
			return
		}
		answer.Moved = e.moved(change, r.ID)
	}
	r.Spec, r.DoneBy, r.newSpec, e.freed, e.loose = spec, doneBy, true, true, true
	e.book.Review(r.ID)
	e.touch(r)
	for i := range r.steps {
		e.requeue(r, i)
	}
	for _, g := range r.grants {
		e.out.Effects = append(e.out.Effects, world.Start{Grant: g.Grant, Spec: spec})
	}
	if r.Fleet != nil {
		answer.AtMost = spec.Budget
		e.renew(r)
	}
	if r.Booked() {
		e.book.SetDue(r.ID, max(min(due, r.Target()), e.book.End(r.ID)))
		e.assess(r, r.Risk)
		e.describe(&answer, r.Job)
		answer.Expected = e.expected(r.Job, e.segments(r))
	}
	e.answer(answer)
}

// renew lets a job that may rent make use of new terms: at once if it is late, and otherwise in its next plan.
func (e *Engine) renew(r *record) {
	if end := e.book.End(r.ID); !r.Spec.Promised() && end != unit.Never {
		r.Fleet.Aim = max(r.Fleet.Aim, end)
	}
	if r.Fleet.Finish, r.Fleet.Cost, r.fleet.next = 0, 0, 0; guard.Late(e.book, r.Job) {
		defer e.queue.Protect(e.now, e.book)()
		e.salvage(r)
	}
	if e.review(r, true); r.ride != nil {
		*r.ride = rideState{saveMemo: r.ride.saveMemo, studying: r.ride.studying}
	}
	if r.Unbacked() {
		e.book.Ration(r.ID, 0)
	}
}

// newTerms is plan.Terms for a job that has been accepted on others.
func (e *Engine) newTerms(r *record, spec *job.Spec) (doneBy, due unit.Time) {
	if spec.Kind == job.BestEffort || spec.Kind == job.Deadline {
		return plan.Terms(e.site, spec, e.now)
	}
	before, _ := plan.Terms(e.site, r.Spec, r.Submitted)
	after, _ := plan.Terms(e.site, spec, r.Submitted)
	due = r.DoneBy.Add(after.Sub(before))
	return due, due
}

// extended returns a job's spec with the new terms.
func (e *Engine) extended(r *record, ev world.Extend) (*job.Spec, error) {
	invalid := func(field, problem string, args ...any) (*job.Spec, error) {
		return nil, &job.FieldError{Field: field, Problem: fmt.Sprintf(problem, args...)}
	}
	switch {
	case r.Stopping:
		return invalid("job", "job %d has been cancelled", r.ID)
	case ev.Budget != 0 && (ev.Budget < r.Spec.Budget || ev.Budget > unit.MaxMoney):
		return invalid("budget", "job %d has %v, which can only be raised; give the new total, up to %v", r.ID, r.Spec.Budget, unit.MaxMoney)
	case ev.Budget != 0 && !r.Booked():
		return invalid("budget", "job %d waits in the queue for own hosts, and rents nothing; to rent, submit it again with a budget", r.ID)
	case ev.Deadline == 0:
	case r.Spec.Kind != job.Deadline:
		return invalid("deadline", "job %d has no deadline to move: its kind is %s", r.ID, r.Spec.Kind)
	case ev.Deadline <= max(e.now, r.Spec.Start):
		return invalid("deadline", "it is in the past, or before the job's start")
	case ev.Deadline > e.now.Add(job.Horizon):
		return invalid("deadline", "it is more than %v ahead", job.Horizon)
	}
	spec := job.Offer{Deadline: ev.Deadline, Budget: ev.Budget}.Apply(r.Spec)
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
		if !g.Paused() && g.Span.Start.Add(g.Speed.Scale(max(0, ev.Limit-g.From))) <= e.now {
			return invalid("time", "job %d has already run for longer than %v; give the new total", r.ID, ev.Limit)
		}
	}
	return spec, nil
}

// rebook replaces a job's plan with one for a new spec, or leaves the book as it was.
func (e *Engine) rebook(r *record, spec *job.Spec, due unit.Time) (plan.Change, admit.Refusal) {
	defer e.queue.Protect(e.now, e.book)()
	oldSpec, oldDue := r.Spec, e.book.SetDue(r.ID, due)
	r.Spec = spec
	e.book.Review(r.ID)
	var refusal admit.Refusal
	if !e.book.Rents(r.ID) {
		if change, found := e.rebookOwn(r); found {
			return change, refusal
		}
	}
	if r.Fleet == nil {
		refusal = e.whyNotExtended(r)
	} else if change, unmet := guard.Lengthen(e.book, e.now, r.Job); unmet == nil {
		return change, refusal
	} else {
		refusal = admit.Question{Room: unmet.Room, Now: e.now, Spec: spec}.RefuseExtension(unmet)
	}
	r.Spec = oldSpec
	e.book.Review(r.ID)
	e.book.SetDue(r.ID, oldDue)
	return plan.Change{}, refusal
}

// rebookOwn has the admission policy plan a job on the terms that the book has for it.
func (e *Engine) rebookOwn(r *record) (plan.Change, bool) {
	others, _ := e.book.Others(e.now, r.ID, r.Spec, book.Near)
	if !r.Spec.Promised() {
		// Plans may move for work that has no promise, but nobody is interrupted for it.
		others = slices.DeleteFunc(others, (*plan.Lease).Runs)
	}
	for _, inPieces := range []bool{false, true} {
		d := plan.NewDraft(&e.book.Room, e.now, plan.SearchEffort/64)
		d.Others = func() []*plan.Lease { return others }
		if !e.policies.Admission.Admit(d, spared(e.book.LeaseWithKin(e.now, r.ID), r, inPieces)) {
			continue
		}
		if change, err := guard.Allow(e.book, e.now, d.Change, r.ID, r.ID); err == nil && e.book.Sound(r.ID) {
			return change, true
		} else if e.overrides++; err == nil {
			e.book.Revert(change)
		}
	}
	return plan.Change{}, false
}

// spared keeps a job's running tasks in a lease from being interrupted for the job's own extension, unless
// they were to be anyway, or may go in pieces and lose no work by it.
func spared(l *plan.Lease, r *record, inPieces bool) *plan.Lease {
	for i := range l.Parts {
		part := &l.Parts[i]
		lossless := part.Costs.Keeps || part.Costs.Interrupt == job.Pause
		if part.Job == r.ID && len(part.Running) > 0 && plan.Interruptions(part.Running) == 0 && (!inPieces || !lossless) {
			whole := *part.Costs
			whole.Interrupt, part.Costs = job.Never, &whole
		}
	}
	return l
}

// whyNotExtended tries a plain fit with no deadline, and offers a later one if nothing else is in the way.
func (e *Engine) whyNotExtended(r *record) admit.Refusal {
	due := e.book.SetDue(r.ID, unit.Never)
	unbounded := spared(e.book.Lease(r.ID), r, true)
	followed := unbounded.Window.End
	unbounded.Window.End = e.now.Add(job.Horizon + plan.Unlimited)
	d := plan.NewDraft(&e.book.Room, e.now, plan.SearchEffort)
	if !place.Job(d, unbounded, place.Whole) {
		return admit.Refusal{Reason: "the room after its slot is booked for work that cannot move, or for maintenance"}
	}
	switch end := cmp.Or(plan.End(d.Change.Add), e.book.End(r.ID)); {
	case end > followed:
		return admit.Refusal{Reason: "a promised job is booked to follow it"}
	case r.Spec.Kind != job.Deadline:
		return admit.Refusal{Reason: "there is no room to start it on time"}
	case end <= due:
		return admit.Refusal{Reason: "the admission policy found no plan"}
	default:
		return admit.Refusal{
			Reason: fmt.Sprintf("it would end %v too late", end.Sub(due).Ceil(unit.Second)),
			Offers: []job.Offer{{Deadline: e.site.Margin.Deadline(e.now, end.Add(admit.Typing)).Ceil(unit.Minute)}},
		}
	}
}
