package queue

import (
	"slices"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// depth is how many lines a round looks at, and how far down each for a task that is short enough to backfill.
const depth = 500

// round is one pass over the queue. The first entry that cannot start in a pool is its head. The head's
// earliest slot is held while the pass lasts, so that nothing behind the head can delay it.
type round struct {
	*Queue
	book  *book.Book
	draft plan.Draft // only read

	headed []bool   // by pool
	unheld []*Entry // heads whose slots need not be found until something tries to pass them
	held   []heldSlot
}

type heldSlot struct {
	*plan.Segment
	need unit.Resources
}

// newRound begins a round, which release must end.
func (q *Queue) newRound(now unit.Time, b *book.Book) *round {
	q.age(now)
	r := q.spare
	if q.spare = nil; r == nil {
		r = &round{Queue: q, headed: make([]bool, len(q.layout.Pools))}
	}
	r.book, r.unheld, r.held = b, r.unheld[:0], r.held[:0]
	r.draft.Renew(&b.Room, now, plan.SearchEffort)
	clear(r.headed)
	return r
}

// Dispatch offers start every entry that may start now, in order, with a slot for one task. start
// reports whether it did start one, and takes the entry out of the queue if it has no more.
// freed says whether any room may have come free since the last call.
func (q *Queue) Dispatch(now unit.Time, b *book.Book, freed bool, start func(*Entry, *plan.Segment) bool) {
	if freed {
		q.era++
	}
	if q.Empty() || b.Room.IdleCPUs == 0 {
		return
	}
	r := q.newRound(now, b)
	defer r.release()
	for !q.Empty() && b.Room.IdleCPUs > 0 {
		e, slot := r.next()
		if e == nil {
			return
		}
		if e.aged && slot.Cut == "" && e.Step.Interrupt != job.Never {
			slot.State = plan.Shielded
		}
		if l, least := e.line, e.least; !start(e, slot) {
			l.tooLong = least
		}
	}
}

// next returns the first entry that can start, and notes the heads that stand before it.
func (r *round) next() (*Entry, *plan.Segment) {
	var best *Entry
	var bestSlot *plan.Segment
	for n, l := range r.lines {
		if best != nil && before(best, l.first) || n >= depth && !slices.Contains(r.headed, false) {
			break
		}
		if l.era != r.era {
			l.era, l.tooLong = r.era, unit.Duration(unit.Never)
		}
		if slot := r.fit(l.first); slot != nil {
			return l.first, slot
		}
		if r.noteHead(l.first) && best != nil {
			return r.next() // best stands behind this head, so it must fit around it
		}
		if l.cpus > r.book.Room.IdleCPUs || l.shortest >= l.tooLong || !r.policy.Backfills() {
			continue
		}
		looked, shortest := 0, unit.Duration(unit.Never)
		l.entries.Scan(func(e *Entry) bool {
			if looked++; looked > depth || best != nil && before(best, e) {
				shortest = 0
				return false
			}
			slot := r.fit(e)
			if shortest = min(shortest, e.least); slot != nil {
				best, bestSlot, shortest = e, slot, 0
			}
			return slot == nil
		})
		l.shortest = shortest
	}
	return best, bestSlot
}

// fit returns a slot in which a task of e can start now without delaying a head, or nil.
func (r *round) fit(e *Entry) *plan.Segment {
	if e.line.cpus > r.book.Room.IdleCPUs || e.least >= e.line.tooLong {
		return nil
	}
	var closed []bool
	if r.policy.Backfills() {
		r.holdHeads()
	} else {
		closed = r.headed
	}
	slot := place.Now(&r.draft, e.Step, e.length, closed)
	if slot == nil && e.least < e.length {
		slot = place.Now(&r.draft, e.Step, e.least, closed)
	}
	if slot == nil {
		e.line.tooLong = e.least
		return nil
	}
	if slot.From = e.From; slot.Span.Length() < e.length {
		return place.Stretch(&r.draft, e.Step, e.Costs, slot)
	}
	return slot
}

// noteHead makes e the head of those of its pools that have none, and reports whether there were any.
func (r *round) noteHead(e *Entry) bool {
	isHead := false
	for _, p := range e.line.pools {
		isHead = isHead || !r.headed[p]
		r.headed[p] = true
	}
	if isHead {
		r.unheld = append(r.unheld, e)
	}
	return isHead
}

// holdHeads holds the earliest slot of each new head.
func (r *round) holdHeads() {
	for _, e := range r.unheld {
		slot := place.Earliest(&r.draft, e.Step, e.length, unit.Span{Start: r.draft.Now, End: unit.Never})
		if slot == nil {
			continue
		}
		slot.Job, slot.Step = e.Job, e.Index
		r.book.Room.Edit(slot, e.Step.Need, plan.Take)
		r.held = append(r.held, heldSlot{slot, e.Step.Need})
	}
	r.unheld = r.unheld[:0]
}

func (r *round) release() {
	for _, slot := range r.held {
		r.book.Room.Edit(slot.Segment, slot.need, plan.Give)
	}
	r.spare = r
}

// holdFirst holds a slot for the first entry of each pool, as far down the queue as keep is true.
func (r *round) holdFirst(keep func(*Entry) bool) {
	for _, l := range r.lines {
		if !keep(l.first) || !slices.Contains(r.headed, false) {
			break
		}
		r.noteHead(l.first)
		r.holdHeads()
	}
}

// Protect holds the earliest slot of each head that has run out of patience, until release is called.
// Promised work is planned in between, so it may delay best-effort work, but not for ever.
func (q *Queue) Protect(now unit.Time, b *book.Book) (release func()) {
	if q.age(now); q.Empty() || !q.lines[0].first.aged {
		return func() {}
	}
	r := q.newRound(now, b)
	r.holdFirst(func(e *Entry) bool { return e.aged })
	return r.release
}

// HoldHeads is Protect for every head.
func (q *Queue) HoldHeads(now unit.Time, b *book.Book) (release func()) {
	r := q.newRound(now, b)
	r.holdFirst(func(*Entry) bool { return true })
	return r.release
}

// Prospect returns the first slot for e that delays no head before it, or nil if a task with no limit is
// in the way. It holds only as long as nothing else arrives or ends early.
func (q *Queue) Prospect(now unit.Time, b *book.Book, e *Entry) *plan.Segment {
	r := q.newRound(now, b)
	defer r.release()
	r.holdFirst(func(first *Entry) bool { return before(first, e) })
	return place.Earliest(&r.draft, e.Step, e.length, now.For(job.Horizon+e.length))
}

// Heads returns the slot that the first entry of each pool is waiting for.
func (q *Queue) Heads(now unit.Time, b *book.Book) []*plan.Segment {
	r := q.newRound(now, b)
	defer r.release()
	r.holdFirst(func(*Entry) bool { return true })
	var slots []*plan.Segment
	for _, slot := range r.held {
		if slot.Span.Start < now.Add(job.Horizon) { // any later, and it waits for a task with no limit
			slots = append(slots, slot.Segment)
		}
	}
	return slots
}
