package engine

import (
	"cmp"
	"maps"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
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
	if next := e.book.Next(); next != nil && e.book.StaleAt(next) <= e.now {
		e.disturb("the server was not running when a task was due, or the clock jumped")
	}
	if e.hosts.nextChange <= e.now {
		e.disturb("a host's maintenance ended")
	}
	for _, l := range e.lacking {
		e.mend(l.job, l.cause)
	}
	e.lacking = nil
	if e.upset != "" {
		plans := e.plans()
		e.adopt(e.rebuilt(e.hosts.layout(e.now), plans, nil), plans, e.upset)
	}
}

// mend finds a slot for a task that waits again. Only if that would move other work is the book rebuilt.
func (e *Engine) mend(r *record, cause string) {
	switch {
	case r.State.Final() || e.upset != "":
	case !r.Spec.Promised():
		if slices.ContainsFunc(r.children, func(child *record) bool { return child.Spec.Promised() }) {
			e.disturb("a job that it waits for runs again")
		}
	case e.book.End(r.ID) != unit.Never: // as planned
	case guard.Mend(e.book, e.now, r.Job, r.DoneBy), r.Risk != "" && guard.Mend(e.book, e.now, r.Job, unit.Never):
		e.touch(r)
		e.loose = true
	default:
		e.disturb(cause)
	}
}

// rescue books the stranded jobs for which there is room by now.
func (e *Engine) rescue() {
	e.stranded = slices.DeleteFunc(e.stranded, func(r *record) bool {
		if r.State.Final() {
			return true
		}
		if !guard.Mend(e.book, e.now, r.Job, unit.Never) {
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

func (e *Engine) plans() map[job.ID][]*plan.Segment {
	plans := map[job.ID][]*plan.Segment{}
	for id, r := range e.jobs {
		if r.Spec.Promised() {
			plans[id] = e.book.Plan(id)
		}
	}
	return plans
}

// rebuilt returns a new book for a layout, in which some grants may be cut, and changes nothing.
func (e *Engine) rebuilt(layout *plan.Layout, plans map[job.ID][]*plan.Segment, cuts map[plan.GrantID]*plan.Segment) *book.Book {
	facts := guard.Facts{Now: e.now, Layout: layout, Plans: plans}
	for _, r := range e.inOrder() {
		facts.Jobs = append(facts.Jobs, r.Job)
		for _, g := range r.grants {
			s := cmp.Or(cuts[g.ID], &plan.Segment{Job: r.ID, Step: g.Step, Span: e.heldUntil(g), Width: 1, Rounds: 1, Grant: g.ID, Piece: g.Piece})
			s.Place, facts.Running = layout.PlaceOf(g.Hosts), append(facts.Running, s)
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
func (e *Engine) adopt(b *book.Book, old map[job.ID][]*plan.Segment, cause string) {
	e.book, e.upset, e.stranded, e.freed, e.loose = b, "", nil, true, true
	e.lapse()
	e.hosts.expire(e.now, &e.out.Records)
	e.queue.SetLayout(b.Room.Layout)
	for _, r := range e.inOrder() {
		if e.assess(r, cause); !r.Spec.Promised() {
			e.enqueueAll(r, min(e.now, max(r.Submitted, r.Spec.Start)))
			if opens := plan.Opens(e.site, r.Spec); opens > e.now {
				e.sleepers.Push(opens, r.ID)
			}
			continue
		}
		if !slices.Equal(old[r.ID], b.Plan(r.ID)) {
			e.touch(r)
		}
		if b.End(r.ID) == unit.Never {
			e.stranded = append(e.stranded, r)
		}
	}
}
