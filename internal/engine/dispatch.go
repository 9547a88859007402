package engine

import (
	"charter/internal/plan"
	"charter/internal/queue"
	"charter/internal/unit"
)

// dispatch does what is due, then hastens booked work, and then starts what it can from the queue.
func (e *Engine) dispatch() {
	e.reviewFleets(true)
	e.doDue()
	if e.offered.until <= e.now {
		e.lapse()
	}
	if e.freed && e.loose && e.book.Ahead() && len(e.site.Pools) > 0 {
		e.loose = e.hasten()
		e.doDue()
	}
	if e.freed || e.queued {
		release := e.holdOffers()
		e.queue.Dispatch(e.now, e.book, e.freed, e.startQueued)
		release()
	}
	if (e.freed || e.queued) && len(e.stranded) > 0 {
		e.rescue()
		e.doDue()
	}
	e.freed, e.queued = false, false
	e.tendMachines()
	e.reviewFleets(false)
}

// doDue carries out the plans as they stand. This is the guard taking over from any tactic.
func (e *Engine) doDue() {
	if e.book.Ahead() {
		e.takeTurns()
		e.giveOrders()
		e.startDue()
	}
}

// startDue starts every slot whose time has come.
func (e *Engine) startDue() {
	if next := e.book.Next(); next == nil || next.Span.Start > e.now {
		return
	}
	var due []*plan.Segment
	for s := range e.book.Upcoming() {
		if s.Span.Start > e.now {
			break
		}
		due = append(due, s)
	}
	for _, first := range due {
		e.startAll(e.jobs[first.Job], first.Step, e.startInSlot)
	}
}

// startAll starts a step's tasks in one way, for as long as that works.
func (e *Engine) startAll(r *record, i int, start func(*record, int) bool) {
	for started := true; started; {
		started = (e.book.Room.IdleCPUs > 0 || r.Fleet != nil) && e.ready(r, i) && start(r, i)
	}
}

func (e *Engine) startInSlot(r *record, i int) bool {
	waiting := e.book.Waiting(r.ID, i)
	return len(waiting) > 0 && waiting[0].Span.Start <= e.now && e.startIn(r, waiting[0], waiting[0].Span.Start)
}

// startIn starts a task in the first slot of a segment, which it moves to a time.
func (e *Engine) startIn(r *record, s *plan.Segment, at unit.Time) bool {
	slot := &plan.Segment{Place: s.Place, Span: at.For(s.Slot(0).Length()), Piece: s.Piece}
	return e.start(r, s.Step, slot, plan.Change{Drop: []*plan.Segment{s}, Add: s.WithoutFirst()})
}

func (e *Engine) startQueued(entry *queue.Entry, slot *plan.Segment) bool {
	r, i := e.jobs[entry.Job], entry.Index
	if !e.start(r, i, slot, plan.Change{}) {
		return false
	}
	// An array that gets to start is not starving, so its patience begins again. If it had run out, the
	// array first has a turn at the front: one task would be too little, and all of them too much.
	step := &r.steps[i]
	switch starved := e.now.Sub(step.since) >= e.site.Patience; {
	case r.Spec.Steps[i].Tasks() == 1:
	case starved && step.turnEnds == 0:
		step.turnEnds = e.now.Add(e.site.Patience / 2)
	case !starved || step.turnEnds <= e.now:
		step.since, step.turnEnds = e.now, 0
	}
	e.requeue(r, i)
	return true
}
