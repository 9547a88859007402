package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
)

// lack is a job with a task that waits again, and why.
type lack struct {
	job   *record
	cause string
}

// disturb orders a new book. The first cause given is the one blamed for any promise put at risk.
func (e *Engine) disturb(cause string) { e.upset = cmp.Or(e.upset, cause) }

// repair makes every plan true again.
func (e *Engine) repair() {
	e.giveUp()
	if e.book.NextEnd() < e.now {
		e.disturb("a task was not confirmed to have ended in its slot")
	}
	if next := e.book.Next(); next != nil && e.book.StaleAt(next.Span) <= e.now {
		e.disturb(e.whyStale(next))
	}
	for at, m := range e.book.Turns() {
		if at > e.now {
			break
		}
		if m.Machine == 0 && e.book.StaleAt(m.Span) <= e.now {
			e.disturb("a machine could not be launched when it was due")
		}
	}
	if e.hosts.nextChange <= e.now {
		e.disturb("a host's maintenance ended")
	}
	for _, l := range e.lacking {
		e.mend(l.job, l.cause)
	}
	e.lacking = nil
	if e.upset != "" {
		e.cull()
		plans := e.plans()
		e.adopt(e.rebuilt(e.hosts.layout(e.now), plans, nil), plans, e.upset)
	}
}

func (e *Engine) whyStale(s *plan.Segment) string {
	for _, share := range s.Place {
		if m := e.book.Machine(s.Job, share.Rental); m != nil && m.Machine != 0 && m.State != ledger.Up {
			return fmt.Sprintf("machine %d (%s) was slow to boot", m.Machine, m.Type)
		}
	}
	return "the server was not running when a task was due, or the clock jumped"
}

// mend finds a slot for a task that waits again. Only if that would move other work is the book rebuilt.
func (e *Engine) mend(r *record, cause string) {
	switch {
	case r.State.Final() || e.upset != "":
	case !r.Booked():
		if slices.ContainsFunc(r.children, (*record).Booked) {
			e.disturb("a job that it waits for runs again")
		}
	case e.book.End(r.ID) != unit.Never || r.Unbacked(): // as planned
	case e.mendBy(r, r.Target()), r.Risk != "" && e.mendBy(r, unit.Never):
		if e.touch(r); r.ride != nil {
			r.ride.course = unknown
		}
		e.review(r, true)
		e.loose = true
	default:
		e.disturb(cause)
	}
}

func (e *Engine) mendBy(r *record, by unit.Time) bool {
	var old plan.Plan
	if r.Fleet != nil {
		old = e.book.Plan(r.ID)
	}
	return guard.Mend(e.book, e.now, r.Job, by, old)
}

// rescue books the stranded jobs for which there is room by now.
func (e *Engine) rescue() {
	e.stranded = slices.DeleteFunc(e.stranded, func(r *record) bool {
		switch {
		case r.State.Final() || e.book.End(r.ID) != unit.Never:
			return true
		case r.Fleet != nil:
			e.review(r, true) // planning a fleet takes too long to try at every turn
			return false
		case !e.mendBy(r, unit.Never):
			return false
		}
		e.assess(r, r.Risk)
		e.touch(r)
		return true
	})
}

// inOrder returns the unfinished jobs by id, which puts parents before their children.
func (e *Engine) inOrder() []*record {
	return slices.SortedFunc(maps.Values(e.jobs), func(a, b *record) int { return cmp.Compare(a.ID, b.ID) })
}

func (e *Engine) plans() map[job.ID]plan.Plan {
	plans := map[job.ID]plan.Plan{}
	for id, r := range e.jobs {
		if r.Booked() {
			plans[id] = e.book.Plan(id)
		}
	}
	return plans
}

// rebuilt returns a new book for a layout, in which some grants may be cut, and changes nothing.
func (e *Engine) rebuilt(layout *plan.Layout, plans map[job.ID]plan.Plan, cuts map[plan.GrantID]*plan.Segment) *book.Book {
	facts := guard.Facts{Now: e.now, Layout: layout, Plans: plans, Rented: e.rentals(plans), Experience: e.experience}
	for _, m := range e.machinesInOrder() {
		if m.stopping != nil {
			facts.Stopping = append(facts.Stopping, m.stopping)
		}
	}
	for _, r := range e.inOrder() {
		facts.Jobs = append(facts.Jobs, r.Job)
		for _, g := range r.grants {
			s := cmp.Or(cuts[g.ID], &plan.Segment{Job: r.ID, Step: g.Step, Span: e.heldUntil(g), Width: 1, Rounds: 1, Grant: g.ID, Piece: g.Piece})
			s.Place, facts.Running = e.placeOf(g, layout), append(facts.Running, s)
		}
	}
	return guard.Rebuild(facts)
}

// heldUntil returns the span that a grant must be taken to hold. It always covers the present, since only
// a report ends a grant. The longer a report is overdue, the longer the wait for it is taken to be.
func (e *Engine) heldUntil(g *grant) unit.Span {
	span := unit.Span{Start: min(g.Span.Start, e.now), End: g.Span.End}
	if overdue := e.now.Sub(span.End); overdue > 0 {
		span.End = e.now.Add(max(unit.Second, min(overdue, g.Span.Length())))
	}
	return span
}

// adopt puts a rebuilt book in force, in place of one that held some plans.
func (e *Engine) adopt(b *book.Book, old map[job.ID]plan.Plan, cause string) {
	e.book, e.upset, e.stranded, e.freed, e.loose = b, "", nil, true, true
	e.lapse()
	e.hosts.expire(e.now, &e.out.Records)
	e.queue.SetLayout(b.Room.Layout)
	for _, r := range e.inOrder() {
		if e.assess(r, cause); !r.Booked() {
			e.enqueueAll(r, min(e.now, max(r.Submitted, r.Spec.Start)))
			if opens := plan.Opens(e.site, r.Spec); opens > e.now {
				e.sleepers.Push(opens, r.ID)
			}
			continue
		}
		moved := !slices.EqualFunc(old[r.ID].Segments, b.Segments(r.ID), (*plan.Segment).Equal)
		if e.review(r, moved || b.End(r.ID) == unit.Never); moved || len(old[r.ID].Rentals) > 0 {
			e.touch(r)
		}
		if moved && r.ride != nil {
			r.ride.course = unknown
		}
		if b.End(r.ID) == unit.Never && !r.Unbacked() {
			e.stranded = append(e.stranded, r)
		}
	}
}
