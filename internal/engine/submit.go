package engine

import (
	"fmt"

	"charter/internal/admit"
	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/policy/admission"
	"charter/internal/unit"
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
	proposal admit.Proposal
	refusal  admit.Refusal // if it found no plan
}

func (e *Engine) submit(ev world.Submit, searches int) {
	if err := e.checkNames(ev); err != nil {
		e.answer(world.Answer{Ticket: ev.Ticket, Err: err})
		return
	}
	possible := admit.TooLarge(e.site, ev.Spec) == ""
	if possible && !ev.Spec.Promised() {
		e.accept(ev, e.lastJob+1, admit.Proposal{})
		return
	}
	e.repair() // a newcomer must not be given room that an earlier promise is about to need
	release := e.queue.Protect(e.now, e.book)
	search := e.admit(ev, possible, searches)
	if release(); search != nil && (!possible || !e.acceptAsOffered(ev)) {
		e.out.Searches = append(e.out.Searches, search)
	}
}

// admit accepts a job if a short search finds a plan. Otherwise it returns the search that will answer.
func (e *Engine) admit(ev world.Submit, possible bool, searches int) world.Search {
	q := admit.Question{
		Room: &e.book.Room, Policy: e.policies.Admission, Now: e.now,
		Job: e.lastJob + 1, Spec: ev.Spec, Ready: e.book.Ready(ev.Spec),
	}
	others := &neighbours{engine: e, job: q.Job, spec: ev.Spec}
	q.Others = others.near
	if family, ready := e.book.KinOf(e.now, ev.Spec); family != nil && searches < maxSearches {
		q.Kin = &admit.Kin{Lease: family, Ready: ready}
	}
	effort, search := plan.InlineEffort, false
	if searches == maxSearches {
		q.Policy, effort = admission.Plain{}, plan.SearchEffort
	}
	if possible {
		p := q.Plan(&e.scratch, effort)
		if p.Found && !e.accept(ev, q.Job, p) {
			e.overrides++
			q.Policy = admission.Plain{}
			p = q.Plan(&e.scratch, effort)
			p.Found = p.Found && e.accept(ev, q.Job, p)
		}
		if p.Found {
			return nil
		}
		search = (p.Spent || others.more) && searches < maxSearches
	}
	if q.Room = q.Room.Snapshot(); search || ev.Offers {
		q.Others() // while the book is still ours to read
	}
	thorough := q
	if search && others.more {
		far, _ := e.book.Others(e.now, q.Job, ev.Spec, book.Far)
		thorough.Others = func() []*plan.Lease { return far }
	}
	return func() world.Event {
		result := searched{request: ev, searches: searches + 1, alias: q.Job}
		if search {
			result.proposal = thorough.Plan(new(plan.Draft), plan.SearchEffort)
		}
		if !result.proposal.Found {
			result.refusal = q.Refuse(ev.Offers)
		}
		return result
	}
}

// neighbours is the leases that may be moved for a job. It reads the book on first use only, and many
// searches have none.
type neighbours struct {
	engine *Engine
	job    job.ID
	spec   *job.Spec
	leases []*plan.Lease
	more   bool // a search that reached further would have more
}

func (n *neighbours) near() []*plan.Lease {
	if n.leases == nil {
		n.leases, n.more = n.engine.book.Others(n.engine.now, n.job, n.spec, book.Near)
	}
	return n.leases
}

func (e *Engine) searched(ev searched) {
	if !ev.proposal.Found {
		e.refuse(ev)
		return
	}
	e.repair()
	release := e.queue.Protect(e.now, e.book)
	accepted := e.checkNames(ev.request) == nil && e.accept(ev.request, ev.alias, ev.proposal)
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
func (e *Engine) accept(ev world.Submit, alias job.ID, p admit.Proposal) bool {
	doneBy, due := plan.Terms(e.site, ev.Spec, e.now)
	j := &job.Job{
		ID: e.lastJob + 1, Key: ev.Key, Spec: ev.Spec, State: job.Waiting,
		Submitted: e.now, DoneBy: doneBy, Progress: make([]job.Progress, len(ev.Spec.Steps)),
	}
	answer := world.Answer{Ticket: ev.Ticket, Accepted: true}
	if !ev.Spec.Promised() {
		e.book.Open(j, due)
	} else if change, err := guard.Accept(e.book, e.now, j, due.Add(p.Leeway), alias, p.Change); err == nil {
		p.Change, answer.Plan = change, e.book.Plan(j.ID)
		answer.Expected = plan.Expected(e.site, ev.Spec, answer.Plan)
	} else {
		return false
	}
	if p.Leeway > 0 {
		j.DoneBy = max(doneBy, plan.End(answer.Plan))
		e.book.SetDue(j.ID, j.DoneBy)
	}
	if answer.DoneBy = j.DoneBy; ev.Quote {
		e.book.Revert(p.Change)
		e.book.Close(j.ID)
	} else {
		answer.Job, answer.Moved, e.lastJob = j.ID, e.moved(p.Change, j.ID), j.ID
		e.begin(j, answer.Moved > 0)
	}
	e.answer(answer)
	return true
}

// begin starts the life of a job that is in the book.
func (e *Engine) begin(j *job.Job, movedOthers bool) {
	r := e.track(j)
	r.countBlockers()
	r.newSpec = true
	e.touch(r)
	e.enqueueAll(r, e.now)
	e.lapse()
	if j.Spec.Promised() {
		// It may fit now on a host that its plan passed over, or in part.
		e.loose = e.loose || movedOthers || len(e.book.Room.Groups) > 1 ||
			j.Spec.Steps[0].Interrupt == job.Checkpoint && e.book.Waiting(j.ID, 0)[0].Span.Start > max(e.now, j.Spec.Start)
		e.freed, e.untakenSince = true, unit.Never
	}
}
