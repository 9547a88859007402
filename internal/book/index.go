package book

import (
	"iter"

	"github.com/tidwall/btree"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// entry orders a grant or a rental by a time, or a step by the start of its first waiting segment.
type entry struct {
	at   unit.Time
	id   int64 // of the grant or the job
	step int   // or the number of a rental
}

func newIndex() *btree.BTreeG[entry] {
	return btree.NewBTreeGOptions(func(a, b entry) bool {
		if a.at != b.at {
			return a.at < b.at
		}
		return a.id < b.id || a.id == b.id && a.step < b.step
	}, btree.Options{NoLocks: true})
}

func entryOf(s *plan.Segment) entry { return entry{s.Span.Start, int64(s.Job), s.Step} }

// indexWaiting notes that s is now at index i of its step's waiting segments.
func (b *Book) indexWaiting(s *plan.Segment, waiting []*plan.Segment, i int) {
	if i == 0 {
		if len(waiting) > 1 {
			b.waiting.Delete(entryOf(waiting[1]))
		}
		b.waiting.Set(entryOf(s))
	}
}

// unindexWaiting notes that s has left index i of its step's waiting segments.
func (b *Book) unindexWaiting(s *plan.Segment, waiting []*plan.Segment, i int) {
	if i == 0 {
		b.waiting.Delete(entryOf(s))
		if len(waiting) > 0 {
			b.waiting.Set(entryOf(waiting[0]))
		}
	}
}

func (b *Book) indexGranted(s *plan.Segment, c *plan.Costs, edit plan.Edit) {
	mark := func(index *btree.BTreeG[entry], at unit.Time) {
		if e := (entry{at, int64(s.Grant), 0}); edit == plan.Take {
			index.Set(e)
		} else {
			index.Delete(e)
		}
	}
	mark(b.running, s.Span.End)
	if c.Interrupt != job.Never && !s.Place.Rented() && (s.State == plan.Going || s.Paused()) {
		mark(b.yielding, s.Span.End)
	}
	if at := c.NextOrder(s); at != unit.Never {
		mark(b.orders, at)
	}
}

// Orders yields the granted segments that have a cut, a pause or a thaw to come, with when, in that order.
// The book must not change meanwhile.
func (b *Book) Orders() iter.Seq2[unit.Time, *plan.Segment] {
	return func(yield func(unit.Time, *plan.Segment) bool) {
		b.orders.Scan(func(e entry) bool { return yield(e.at, b.granted[plan.GrantID(e.id)]) })
	}
}

// Upcoming yields the first waiting segment of each step, in order of start. The book must not change
// meanwhile.
func (b *Book) Upcoming() iter.Seq[*plan.Segment] {
	return func(yield func(*plan.Segment) bool) {
		b.waiting.Scan(func(e entry) bool { return yield(b.Waiting(job.ID(e.id), e.step)[0]) })
	}
}

// Ahead reports whether anything is booked to happen, other than the ends of running tasks.
func (b *Book) Ahead() bool { return b.waiting.Len()+b.orders.Len()+b.rentals.Len() > 0 }

// Next returns the waiting segment that starts first, or nil.
func (b *Book) Next() *plan.Segment {
	if e, found := b.waiting.Min(); found {
		return b.Waiting(job.ID(e.id), e.step)[0]
	}
	return nil
}

// NextEnd returns when the first granted segment ends, or Never.
func (b *Book) NextEnd() unit.Time {
	if e, found := b.running.Min(); found {
		return e.at
	}
	return unit.Never
}
