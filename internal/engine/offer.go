package engine

import (
	"slices"

	"charter/internal/admit"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// offered is the plans behind the last refusal's offers. Until they lapse, or another job is accepted, no
// tactic and no best-effort work may take their room.
type offered struct {
	plans []offeredPlan
	alias job.ID
	until unit.Time // Never if there are none
}

type offeredPlan struct {
	spec   *job.Spec
	change plan.Change     // as the policy drafted it
	room   []*plan.Segment // the new slots in that, as the checker passed them
}

func (e *Engine) refuse(ev searched) {
	e.answer(world.Answer{Ticket: ev.request.Ticket, Reason: ev.refusal.Reason, Offers: ev.refusal.Offers})
	if len(ev.refusal.Offers) == 0 || !ev.request.Spec.Promised() && !ev.request.Frontier {
		return
	}
	// A user who keeps asking must not keep the hosts idle, so offers that nobody takes hold room only
	// for the first minute in three.
	e.lapse()
	if e.now >= e.untakenSince.Add(3*admit.Typing) || e.untakenSince == unit.Never {
		e.untakenSince = e.now
	}
	heldUntil := e.untakenSince.Add(admit.Typing)
	holds := !ev.request.Quote && e.now < heldUntil
	if e.offered = (offered{alias: ev.alias, until: e.now.Add(admit.Typing)}); holds {
		e.offered.until = heldUntil
	}
	for i, offer := range ev.refusal.Offers {
		spec, drafted := offer.Apply(ev.request.Spec), ev.refusal.Plans[i]
		j := &job.Job{ID: e.lastJob + 1, Spec: spec, Progress: make([]job.Progress, len(spec.Steps)), Fleet: new(job.Fleet)}
		change, err := guard.Accept(e.book, e.now, j, unit.Never, ev.alias, drafted)
		if err != nil {
			continue
		}
		e.book.Revert(change)
		e.book.Close(j.ID)
		p := offeredPlan{spec: spec, change: drafted}
		if holds {
			p.room = slices.DeleteFunc(change.Add, func(s *plan.Segment) bool { return s.Grant != 0 })
		}
		e.offered.plans = append(e.offered.plans, p)
	}
}

// rests reports whether an offer rests on moving a job's plan, which must therefore stay as it is.
func (o *offered) rests(id job.ID) bool {
	return slices.ContainsFunc(o.plans, func(p offeredPlan) bool {
		return p.room != nil && slices.ContainsFunc(p.change.Drop, func(s *plan.Segment) bool { return s.Job == id })
	})
}

// lapse lets go of the offers' room.
func (e *Engine) lapse() {
	if e.offered.until != unit.Never {
		e.offered, e.freed, e.loose = offered{until: unit.Never}, true, true
	}
}

// acceptAsOffered books a job on the plan of an offer, if one that rents, or one that does not, serves. A search that found that plan a
// moment ago need not find it again. The plan left room for all that had run out of patience by then.
func (e *Engine) acceptAsOffered(ev world.Submit, renting bool) bool {
	return ev.Spec.Promised() && !ev.Frontier && slices.ContainsFunc(e.offered.plans, func(p offeredPlan) bool {
		return renting == (len(p.change.AddRentals) > 0) && e.accept(ev, e.offered.alias, admit.Proposal{Change: e.stillToDo(p.change)})
	})
}

// stillToDo returns a change without the tasks that it would have moved and that have since ended.
func (e *Engine) stillToDo(change plan.Change) plan.Change {
	gone := slices.DeleteFunc(slices.Clone(change.Drop), e.book.Has)
	left := func(segments []*plan.Segment) []*plan.Segment {
		return slices.DeleteFunc(slices.Clone(segments), func(s *plan.Segment) bool {
			return slices.ContainsFunc(gone, func(old *plan.Segment) bool {
				return old.Job == s.Job && (old.Grant == s.Grant || e.jobs[s.Job] == nil)
			})
		})
	}
	return plan.Change{Drop: left(change.Drop), Add: left(change.Add), AddRentals: change.AddRentals}
}

// holdOffers takes the offers' room, whether or not it is all free, until release is called.
func (e *Engine) holdOffers() (release func()) {
	if len(e.offered.plans) == 0 {
		return func() {}
	}
	plans := e.offered.plans
	edit := func(edit plan.Edit) {
		for _, p := range plans {
			for _, s := range p.room {
				if r := e.jobs[s.Job]; r != nil {
					e.book.Room.Edit(s, r.Spec.Steps[s.Step].Need, edit)
				} else if s.Job > e.lastJob {
					e.book.Room.Edit(s, p.spec.Steps[s.Step].Need, edit)
				}
			}
		}
	}
	edit(plan.Take)
	return func() { edit(plan.Give) }
}
