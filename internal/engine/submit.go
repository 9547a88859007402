package engine

import (
	"fmt"
	"slices"

	"charter/internal/admit"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/policy/admission"
	"charter/internal/world"
)

// maxSearches is how often a search may find that the books have changed under it. After that the guard
// fits the job itself, on the loop, so that every request is answered.
const maxSearches = 2

// searched is the result of a search on a snapshot.
type searched struct {
	world.Found
	request  world.Submit
	searches int
	alias    job.ID
	change   *plan.Change // nil if there is no plan
	refusal  admit.Refusal
}

func (e *Engine) submit(ev world.Submit, searches int) {
	if err := e.checkNames(ev); err != nil {
		e.answer(world.Answer{Ticket: ev.Ticket, Err: err})
		return
	}
	possible := admit.TooLarge(e.site, ev.Spec) == ""
	if possible && !ev.Spec.Promised() {
		e.accept(ev, e.lastJob+1, plan.Change{})
		return
	}
	e.repair() // a newcomer must not be given room that an earlier promise is about to need
	defer e.queue.Protect(e.now, e.book)()
	q := admit.Question{
		Room: &e.book.Room, Policy: e.policies.Admission, Now: e.now,
		Job: e.lastJob + 1, Spec: ev.Spec, Ready: e.book.Ready(ev.Spec),
	}
	effort, search := plan.InlineEffort, possible
	if searches == maxSearches {
		q.Policy, effort = admission.Plain{}, plan.SearchEffort
	}
	if possible {
		d, found := q.Plan(effort)
		if found && !e.accept(ev, q.Job, d.Change) {
			e.overrides++
			q.Policy = admission.Plain{}
			d, found = q.Plan(effort)
			found = found && e.accept(ev, q.Job, d.Change)
		}
		if found {
			return
		}
		search = d.Spent() && searches < maxSearches
	}
	q.Room = q.Room.Snapshot()
	e.out.Searches = append(e.out.Searches, func() world.Event {
		result := searched{request: ev, searches: searches + 1, alias: q.Job}
		if search {
			if d, found := q.Plan(plan.SearchEffort); found {
				result.change = &d.Change
				return result
			}
		}
		result.refusal = q.Refuse(ev.Offers)
		return result
	})
}

func (e *Engine) searched(ev searched) {
	if ev.change == nil {
		e.refuse(ev.request, ev.refusal)
		return
	}
	e.repair()
	release := e.queue.Protect(e.now, e.book)
	accepted := e.checkNames(ev.request) == nil && e.accept(ev.request, ev.alias, *ev.change)
	if release(); !accepted {
		e.submit(ev.request, ev.searches)
	}
}

// checkNames returns an error if a job names a pool that there is not, or waits for what cannot be done.
func (e *Engine) checkNames(ev world.Submit) error {
	for _, id := range ev.Spec.After {
		switch state, settled := ev.Settled[id]; {
		case e.jobs[id] != nil || state == job.Done:
		case settled:
			return &job.FieldError{Field: "after", Problem: fmt.Sprintf("job %d ended as %s, so this one could never start", id, state)}
		default:
			return noSuchJob(id)
		}
	}
	return admit.CheckPools(e.site, ev.Spec)
}

// accept takes a job if the guard passes the change that backs it, and answers.
func (e *Engine) accept(ev world.Submit, alias job.ID, change plan.Change) bool {
	doneBy, due := plan.Terms(e.site, ev.Spec, e.now)
	j := &job.Job{
		ID: e.lastJob + 1, Key: ev.Key, Spec: ev.Spec, State: job.Waiting,
		Submitted: e.now, DoneBy: doneBy, Progress: make([]job.Progress, len(ev.Spec.Steps)),
	}
	answer := world.Answer{Ticket: ev.Ticket, Accepted: true, DoneBy: doneBy}
	if ev.Spec.Promised() {
		undo, err := guard.Accept(e.book, e.now, j, due, alias, change)
		if err != nil {
			return false
		}
		answer.Plan = e.book.Plan(j.ID)
		answer.Expected = plan.Expected(e.site, ev.Spec, answer.Plan)
		if ev.Quote {
			undo()
		}
	} else if !ev.Quote {
		e.book.Open(j, due)
	}
	if !ev.Quote {
		answer.Job, e.lastJob = j.ID, j.ID
		e.begin(j, change)
	}
	e.answer(answer)
	return true
}

// begin starts the life of a job that is in the book.
func (e *Engine) begin(j *job.Job, change plan.Change) {
	r := e.track(j)
	r.countBlockers()
	r.newSpec = true
	e.touch(r)
	e.requeueAll(r, e.now)
	if j.Spec.Promised() {
		// The job may be the one that takes the offer, and may fit now on a host that its plan passed over.
		e.offered, e.freed = offered{}, true
		for _, moved := range change.Drop {
			e.touch(e.jobs[moved.Job])
		}
	}
}

func (e *Engine) refuse(ev world.Submit, refusal admit.Refusal) {
	if !ev.Quote && refusal.Room != nil && !e.queue.Empty() {
		e.offered = offered{slices.Clone(refusal.Room), refusal.Offers[0].Apply(ev.Spec), e.now.Add(admit.Typing)}
		e.freed = true // an earlier offer's room is no longer kept
	}
	e.answer(world.Answer{Ticket: ev.Ticket, Reason: refusal.Reason, Offers: refusal.Offers})
}
