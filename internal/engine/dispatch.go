package engine

import (
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/queue"
	"charter/internal/unit"
)

// Bounds on how much of the future one dispatch tries to pull forward.
const (
	maxLooked   = 512 // steps
	maxPulled   = 32  // steps that are tried
	maxShifted  = 8   // steps whose slots are sought again
	maxGivenUp  = 4   // of one step's slots, tried in exchange for a start
	shiftEffort = 256
)

// dispatch starts work: what is due, then promised work ahead of its slots, then the queue.
func (e *Engine) dispatch() {
	e.startDue()
	if e.offered.room != nil && e.offered.until <= e.now {
		e.offered, e.freed = offered{}, true
	}
	freed, queued := e.freed, e.queued
	if freed && e.book.Next() != nil {
		e.pullForward()
		e.startDue()
	}
	if (freed || queued) && !e.queue.Empty() {
		release := e.holdOffer()
		e.queue.Dispatch(e.now, e.book, e.startQueued)
		release()
	}
	if freed || queued {
		e.rescue()
		e.startDue()
	}
	e.freed, e.queued = false, false
}

// startDue starts every slot whose time has come. This is the guard taking over from any tactic.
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
		r, i := e.jobs[first.Job], first.Step
		for e.ready(r, i) && e.startInSlot(r, i) {
		}
	}
}

func (e *Engine) startInSlot(r *record, i int) bool {
	waiting := e.book.Waiting(r.ID, i)
	if len(waiting) == 0 || waiting[0].Span.Start > e.now {
		return false
	}
	s := waiting[0]
	return e.start(r, i, s.Place, s.Slot(0), plan.Change{Drop: []*plan.Segment{s}, Add: s.WithoutFirst()})
}

// pullForward starts promised tasks ahead of their slots, and moves the next few slots earlier so that
// best-effort work does not settle into the gap before them.
func (e *Engine) pullForward() {
	var next []*plan.Segment
	looked := 0
	for s := range e.book.Upcoming() {
		if looked++; looked > maxLooked || len(next) == maxPulled {
			break
		}
		if s.Span.Start > e.book.StepReady(s.Job, s.Step) {
			next = append(next, s)
		}
	}
	defer e.queue.Protect(e.now, e.book)()
	defer e.holdOffer()()
	for n, s := range next {
		r, i := e.jobs[s.Job], s.Step
		for e.book.Room.IdleCPUs > 0 && e.ready(r, i) && e.startEarly(r, i) {
		}
		if n < maxShifted && r.Spec.Steps[i].Tasks() == 1 && r.Waiting(i) == 1 {
			e.shift(r, s)
		}
	}
}

// startEarly starts a task now in exchange for one of its step's slots: the last if it can, which
// shortens the plan, and otherwise one that is in the way.
func (e *Engine) startEarly(r *record, i int) bool {
	step, waiting := &r.Spec.Steps[i], e.book.Waiting(r.ID, i)
	if len(waiting) == 0 {
		return false
	}
	span := e.now.For(plan.SlotLength(e.site, step))
	exchange := func(s *plan.Segment, rest []*plan.Segment) bool {
		d := plan.NewDraft(&e.book.Room, e.now, plan.InlineEffort)
		d.Drop(s, step.Need)
		for _, part := range rest {
			d.Add(part, step.Need)
		}
		where := place.Now(d, step, nil)
		return where != nil && e.start(r, i, where, span, d.Change)
	}
	last := waiting[len(waiting)-1]
	if exchange(last, last.WithoutLast()) {
		return true
	}
	var inTheWay []*plan.Segment
	for n, s := range waiting {
		if step.Tasks() == 1 || s.Span.Start >= span.End || len(inTheWay) == maxGivenUp {
			break
		}
		// The very first may be in the way through the array's throttle, wherever it is.
		if g, _ := e.book.Room.Named(s.Place[0].Group); n == 0 || e.book.Room.Open.Has(g) {
			inTheWay = append(inTheWay, s)
		}
	}
	return slices.ContainsFunc(inTheWay, func(s *plan.Segment) bool { return exchange(s, s.WithoutFirst()) })
}

// shift moves a lone task's slot earlier, if there is room.
func (e *Engine) shift(r *record, s *plan.Segment) {
	step := &r.Spec.Steps[s.Step]
	d := plan.NewDraft(&e.book.Room, e.now, shiftEffort)
	d.Drop(s, step.Need)
	window := unit.Span{Start: max(e.now, e.book.StepReady(r.ID, s.Step)), End: s.Span.End - 1}
	if slot := place.Single(d, r.ID, s.Step, step, window); slot != nil {
		if d.Add(slot, step.Need); e.book.Commit(e.now, d.Change) == nil {
			e.touch(r)
		}
	}
}

func (e *Engine) startQueued(entry *queue.Entry, where plan.Place) bool {
	r, i := e.jobs[entry.Job], entry.Index
	if !e.start(r, i, where, e.now.For(plan.SlotLength(e.site, entry.Step)), plan.Change{}) {
		return false
	}
	// An array that gets its turn is not starving: its patience begins again.
	e.queue.Remove(entry)
	e.requeue(r, i, e.now)
	return true
}

// offered is the room behind the last offer that was made while best-effort work waited. That work is
// kept out of it until the offer lapses; a promise may still take it.
type offered struct {
	room  []*plan.Segment
	spec  *job.Spec
	until unit.Time
}

func (e *Engine) holdOffer() (release func()) {
	if e.offered.room == nil {
		return func() {}
	}
	// Work that has run out of patience comes before an offer.
	defer e.queue.Protect(e.now, e.book)()
	var releases []func()
	for _, s := range e.offered.room {
		releases = append(releases, e.book.Hold(s, e.offered.spec.Steps[s.Step].Need))
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}
