package engine

import (
	"cmp"
	"fmt"
	"slices"

	"charter/internal/admit"
	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/policy/admission"
	"charter/internal/site"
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
	owned, rents := admit.Owned(e.site, ev.Spec), ev.Spec.Budget > 0 && len(e.offerings(ev.Spec, ev.Quote)) > 0
	if owned && !ev.Spec.Promised() && !rents && !ev.Frontier {
		e.accept(ev, e.lastJob+1, admit.Proposal{})
		return
	}
	e.repair() // a newcomer must not be given room that an earlier promise is about to need
	release := e.queue.Protect(e.now, e.book)
	// Own hosts come first. Only a fleet's plan weighs them against a job's wish to be done soon.
	fitsOwn := owned && ev.Spec.Promised() && !ev.Frontier
	ownFirst := fitsOwn && (!rents || ev.Spec.Goal != job.Soonest || searches == maxSearches)
	search := e.admit(ev, fitsOwn, ownFirst, searches)
	if release(); search != nil && (!ownFirst || !e.acceptAsOffered(ev, false)) {
		e.out.Searches = append(e.out.Searches, search)
	}
}

// admit accepts a job if a short search finds a plan. Otherwise it returns the search that will answer.
func (e *Engine) admit(ev world.Submit, fitsOwn, ownFirst bool, searches int) world.Search {
	q := admit.Question{
		Room: &e.book.Room, Policy: e.policies.Admission, Fleet: e.policies.Fleet, Offerings: e.offerings(ev.Spec, ev.Quote),
		Now: e.now, Job: e.lastJob + 1, Spec: ev.Spec, Ready: e.readyFor(ev.Spec),
	}
	if !ev.Spec.Promised() {
		q.SpotCost = e.spotCost(ev.Spec, q.Offerings)
	}
	others := &neighbours{engine: e, job: q.Job, spec: ev.Spec}
	q.Others = others.near
	if family, ready := e.book.KinOf(e.now, ev.Spec); family != nil && searches < maxSearches {
		q.Kin = &admit.Kin{Lease: family, Ready: ready}
	}
	last, unsure := searches == maxSearches, fitsOwn
	if last {
		q.Policy, q.Fleet = admission.Plain{}, guard.Fleet{}
	}
	if ownFirst {
		accepted, spent := e.fit(ev, &q, last)
		if accepted {
			return nil
		}
		unsure = spent || others.more
	}
	if last && e.take(ev, q.Job, q.Rent(0)) {
		e.overrides++
		return nil
	}
	if q.Room = q.Room.Snapshot(); unsure || ev.Offers {
		q.Others() // while the book is still ours to read
	}
	thorough := q
	if unsure && others.more && !last {
		far, _ := e.book.Others(e.now, q.Job, ev.Spec, book.Far)
		thorough.Others = func() []*plan.Lease { return far }
	}
	var tries []func() admit.Proposal
	if unsure && !last {
		tries = append(tries, func() admit.Proposal { return thorough.Plan(new(plan.Draft), plan.SearchEffort) })
	}
	if !last && !ev.Frontier {
		if tries = append(tries, func() admit.Proposal { return q.Rent(admit.QuoteEffort) }); !ownFirst {
			slices.Reverse(tries)
		}
	}
	return func() world.Event {
		result := searched{request: ev, searches: searches + 1, alias: q.Job}
		for _, try := range tries {
			if result.proposal = try(); result.proposal.Found {
				return result
			}
		}
		if ev.Frontier {
			result.refusal = q.Frontier()
		} else if !queues(q.Room.Site, ev) {
			result.refusal = q.Refuse(ev.Offers)
		}
		return result
	}
}

// queues reports whether a job is one that waits for own hosts if nothing is rented for it.
func queues(s *site.Site, ev world.Submit) bool {
	return !ev.Spec.Promised() && !ev.Frontier && admit.Owned(s, ev.Spec)
}

// fit accepts a job if a search on the loop finds room on own hosts, and reports whether that search ran out
// of effort. A policy whose plan the checker rejects is replaced in the question.
func (e *Engine) fit(ev world.Submit, q *admit.Question, thorough bool) (accepted, spent bool) {
	effort := plan.InlineEffort
	if thorough {
		effort = plan.SearchEffort
	}
	p := q.Plan(&e.scratch, effort)
	if !p.Found || e.accept(ev, q.Job, p) {
		return p.Found, p.Spent
	}
	e.overrides++
	q.Policy = admission.Plain{}
	p = q.Plan(&e.scratch, effort)
	return p.Found && e.accept(ev, q.Job, p), p.Spent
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
	e.repair()
	release := e.queue.Protect(e.now, e.book)
	named := e.checkNames(ev.request) == nil
	accepted := named && (e.take(ev.request, ev.alias, ev.proposal) || e.acceptAsOffered(ev.request, true))
	switch release(); {
	case accepted:
	case ev.proposal.Found || !named:
		e.submit(ev.request, ev.searches)
	default:
		e.refuse(ev)
	}
}

// take accepts a job on what a search proposes, if that is a plan, or else into the queue if it may wait there.
func (e *Engine) take(ev world.Submit, alias job.ID, p admit.Proposal) bool {
	if len(p.Change.AddRentals) == 0 && p.Aim != unit.Never && queues(e.site, ev) {
		return e.accept(ev, alias, admit.Proposal{})
	}
	return p.Found && e.accept(ev, alias, p)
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
	var outlets []outlet
	if (ev.Spec.Promised() || p.Found) && ev.Spec.Budget > 0 && len(e.offerings(ev.Spec, ev.Quote)) > 0 {
		j.Fleet, answer.AtMost = &job.Fleet{Aim: p.Aim, Finish: p.Outlook.Finish, Cost: p.Outlook.Cost}, ev.Spec.Budget
		due = min(due, cmp.Or(p.Aim, due))
		// Spot machines take time, which is what a job that must start on time or end soon does not have.
		patient := ev.Spec.Goal != job.Soonest && (ev.Spec.Kind == job.Deadline || ev.Spec.Kind == job.BestEffort)
		outlets = e.outlets(ev.Spec, e.offerings(ev.Spec, ev.Quote))
		j.Fleet.Rides = j.Unbacked() || patient && len(outlets) > 0 && len(p.Change.AddRentals) > 0
	}
	hurried := e.hurryParents(ev.Spec, p.Change.Add)
	if !j.Booked() {
		e.book.Open(j, due)
	} else if change, err := guard.Accept(e.book, e.now, j, due.Add(p.Leeway), alias, p.Change); err != nil {
		hurried.revert(e.book)
		return false
	} else {
		p.Change = change
		if e.describe(&answer, j); ev.Offers && j.Fleet != nil && j.Fleet.Rides {
			fallback := e.fallback(j, ev.Quote)
			answer.Plan, answer.Rentals, answer.Stance = fallback.Segments, fallback.Rentals, e.stance(j, nil, fallback, outlets)
		}
	}
	if p.Leeway > 0 {
		j.DoneBy = max(doneBy, plan.End(answer.Plan))
		e.book.SetDue(j.ID, j.DoneBy)
	}
	if answer.DoneBy = j.DoneBy; ev.Quote {
		e.book.Revert(p.Change)
		e.book.Close(j.ID)
		hurried.revert(e.book)
	} else {
		answer.Job, answer.Moved, e.lastJob = j.ID, e.moved(p.Change, j.ID), j.ID
		e.begin(j, p, answer.Moved > 0)
		e.keepHurried(hurried)
	}
	e.answer(answer)
	return true
}

// begin starts the life of a job that is in the book.
func (e *Engine) begin(j *job.Job, p admit.Proposal, movedOthers bool) {
	r := e.track(j)
	r.countBlockers()
	r.newSpec, r.fleet.memo = true, p.Memo
	e.review(r, p.Outlook.Finish == 0) // a plan that was offered leaves time for typing
	e.touch(r)
	e.enqueueAll(r, e.now)
	e.lapse()
	if j.Booked() {
		// It may fit now on a host that its plan passed over, or in part.
		e.loose = e.loose || movedOthers || len(e.book.Room.Groups) > 1 ||
			j.Spec.Steps[0].Interrupt == job.Checkpoint && !j.Unbacked() && e.book.Waiting(j.ID, 0)[0].Span.Start > max(e.now, j.Spec.Start)
		e.freed, e.untakenSince = true, unit.Never
	}
}

// describe adds the plan of a job that is in the book to an answer.
func (e *Engine) describe(answer *world.Answer, j *job.Job) {
	p := e.book.Plan(j.ID)
	answer.Plan, answer.Rentals, answer.Cost = p.Segments, p.Rentals, expectedCost(j, p)
	answer.Expected = e.expected(j, p.Segments)
}
