package engine

import (
	"cmp"
	"slices"

	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Bounds on how much of the future one dispatch tries to pull forward.
const (
	maxLooked     = 512 // steps
	maxPulled     = 32  // steps that are tried
	maxImproved   = 8   // waiting steps, and running tasks, whose plans are sought again
	maxGivenUp    = 4   // of one step's slots, tried in exchange for a start
	improveEffort = 256
)

// hasten makes use of room that no plan counted on. It spares running tasks their cuts and pauses, starts
// promised tasks ahead of their slots, and moves the next few slots earlier so that best-effort work does
// not settle into the gap before them. It reports whether there were plans that it did not get to.
func (e *Engine) hasten() (more bool) {
	var ordered, next []*plan.Segment
	for _, s := range e.book.Orders() {
		if ordered = append(ordered, s); len(ordered) == maxImproved {
			break
		}
	}
	for _, s := range ordered {
		e.improve(e.jobs[s.Job], e.book.Granted(s.Grant))
	}
	looked := 0
	for s := range e.book.Upcoming() {
		if looked++; looked > maxLooked || len(next) == maxPulled {
			more = true
			break
		}
		if s.Span.Start > e.book.StepReady(s.Job, s.Step) && !e.offered.rests(s.Job) {
			next = append(next, s)
		}
	}
	if len(next) == 0 {
		return more
	}
	defer e.queue.Protect(e.now, e.book)()
	defer e.holdOffers()()
	for n, s := range next {
		r, i := e.jobs[s.Job], s.Step
		e.startAll(r, i, e.startEarly)
		if n < maxImproved && r.Spec.Steps[i].Tasks() == 1 && r.Waiting(i) == 1 {
			e.refit(e.stepLease(r, i))
		}
		more = more || r.Spec.Steps[i].Tasks() > 1
	}
	return more
}

// startEarly starts a task now, in one piece. A lone task gives up all its slots for that. An array gives
// up its last if it can, which shortens the plan, and otherwise one that is in the way.
func (e *Engine) startEarly(r *record, i int) bool {
	step, waiting := &r.Spec.Steps[i], e.book.Waiting(r.ID, i)
	if len(waiting) == 0 {
		return false
	}
	from, costs := r.Worked(i), e.book.Costs(r.ID, i)
	length := costs.Length(from)
	exchange := func(given, rest []*plan.Segment) bool {
		d := e.scratch.Renew(&e.book.Room, e.now, plan.InlineEffort)
		for _, s := range given {
			d.Drop(s, step.Need)
		}
		for _, part := range rest {
			d.Add(part, step.Need)
		}
		slot := place.NowWarm(d, step, length-costs.Stage, r.Progress[i].Staged)
		if slot == nil {
			slot = place.Now(d, step, length, nil)
		}
		if slot == nil {
			return false
		}
		slot.From = from
		return e.start(r, i, slot, d.Change)
	}
	if step.Tasks() == 1 {
		return step.Need.CPUs*unit.CPUs(step.Nodes) <= e.book.Room.IdleCPUs && (exchange(waiting, nil) || e.startPiece(r, i))
	}
	if last := waiting[len(waiting)-1:]; exchange(last, last[0].WithoutLast()) {
		return true
	}
	var inTheWay []*plan.Segment
	for n, s := range waiting {
		if s.Span.Start >= e.now.Add(length) || len(inTheWay) == maxGivenUp {
			break
		}
		// The very first may be in the way through the array's throttle, wherever it is.
		if g, _ := e.book.Room.Named(s.Place[0].Group); n == 0 || e.book.Room.Open.Has(g) {
			inTheWay = append(inTheWay, s)
		}
	}
	return slices.ContainsFunc(inTheWay, func(s *plan.Segment) bool { return exchange([]*plan.Segment{s}, s.WithoutFirst()) })
}

// startPiece starts a lone task in room that it cannot finish in, and that would otherwise lie idle.
// It costs an interruption, so the piece must be long.
func (e *Engine) startPiece(r *record, i int) bool {
	const timesItsOverheads = 100
	rest, step := e.stepLease(r, i), &r.Spec.Steps[i]
	part := &rest.Parts[0]
	least := part.Costs.Least(part.From, timesItsOverheads)
	if !part.Costs.Keeps || least == part.Costs.Length(part.From) || rest.Booked[0].Span.Start <= e.now.Add(least) {
		return false
	}
	d := e.scratch.Renew(&e.book.Room, e.now, improveEffort)
	slot := place.Now(d, step, least, nil)
	if slot == nil {
		return false
	}
	for _, s := range rest.Booked {
		d.Drop(s, step.Need)
	}
	slot.From = part.From
	piece := place.Stretch(d, step, part.Costs, slot)
	d.Take(piece, step.Need)
	rest.Booked, rest.Window.Start, part.From = nil, piece.Span.End, part.Costs.Saved(piece)
	return piece.Cut != "" && place.Job(d, rest, place.Pieces) && e.start(r, i, piece, d.Change)
}

// stepLease returns a lease for a lone task that waits, by which it can only end earlier.
func (e *Engine) stepLease(r *record, i int) *plan.Lease {
	waiting := e.book.Waiting(r.ID, i)
	return &plan.Lease{
		Job: r.ID, Spec: r.Spec, Booked: slices.Clone(waiting),
		Window: unit.Span{Start: e.book.StepReady(r.ID, i), End: plan.End(waiting)},
		Parts:  []plan.Part{{Job: r.ID, Spec: r.Spec, Step: i, Costs: e.book.Costs(r.ID, i), Tasks: 1, From: r.Worked(i)}},
	}
}

// improve looks for a better plan for a running task that has a cut or a pause to come.
func (e *Engine) improve(r *record, s *plan.Segment) {
	if r.Stopping || e.offered.rests(r.ID) {
		return
	}
	defer e.holdOffers()()
	if r.Booked() {
		defer e.queue.Protect(e.now, e.book)()
		e.refit(e.book.Movable(e.now, r.ID))
		return
	}
	if s.Cut != "" {
		defer e.queue.HoldHeads(e.now, e.book)() // it has no more right to run on than to start
	}
	e.refit(e.book.TaskLease(s))
}

// refit plans a lease again in the room that is free, and books the result if it is better.
func (e *Engine) refit(l *plan.Lease) {
	if l == nil || len(l.Booked) == 0 {
		return
	}
	shape := place.Shape(plan.Interruptions(l.Booked) > 0)
	d := e.scratch.Renew(&e.book.Room, e.now, improveEffort)
	if place.Job(d, l, shape) && better(l, d.Change.Add) && e.book.Commit(e.now, d.Change) == nil {
		e.moved(d.Change, 0)
		e.freed = true
	}
}

// better reports whether some segments are no worse than a lease's own in interruptions and in their end,
// and better in one.
func better(l *plan.Lease, segments []*plan.Segment) bool {
	if len(segments) == 0 {
		return false
	}
	if old := l.Booked[0]; !l.Spec.Promised() && old.Cut != "" {
		return segments[0].Cut == "" || segments[0].Span.End > old.Span.End
	}
	breaks := cmp.Compare(plan.Interruptions(segments), plan.Interruptions(l.Booked))
	end := cmp.Compare(plan.End(segments), plan.End(l.Booked))
	return max(breaks, end) <= 0 && min(breaks, end) < 0
}
