package place

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Board is a draft on which leases are lifted and fitted again, until the newcomer and all the others have
// plans. Then Write makes the differences the draft's Change.
type Board struct {
	*plan.Draft
	Newcomer *Entry
	Others   []*Entry
	All      []*Entry // the others, and then the newcomer

	marked bool // moves are being logged
	undo   []undone
}

// Entry is a lease on a board.
type Entry struct {
	*plan.Lease
	Segments []*plan.Segment // that it holds
	Lifted   bool            // it has no plan, and holds only what its running tasks need to get out of the way

	Left   unit.Duration // how long it would take with room to spare
	Laxity unit.Duration // how much longer than that its window is
	Width  unit.CPUs     // that it would use then
}

type undone struct {
	entry    *Entry
	segments []*plan.Segment
	lifted   bool
}

// NewBoard lays out a newcomer, lifted, and the draft's other leases as they are booked.
func NewBoard(d *plan.Draft, newcomer *plan.Lease) *Board {
	others := d.Others()
	entries, all := make([]Entry, len(others)+1), make([]*Entry, len(others)+1)
	for i := range entries {
		if entries[i].Lease, all[i] = newcomer, &entries[i]; i < len(others) {
			entries[i].Lease = others[i]
		}
		entries[i].measure(d)
	}
	b := &Board{Draft: d, Newcomer: all[len(others)], Others: all[:len(others):len(others)], All: all}
	d.Spend(len(others))
	b.Reset()
	return b
}

// Reset puts the board back as it was laid out.
func (b *Board) Reset() {
	b.Draft.Reset()
	for _, e := range b.Others {
		e.Segments, e.Lifted = e.Booked, false
	}
	b.Newcomer.Segments = b.Newcomer.Booked
	b.Lift(b.Newcomer, plan.Signal)
	b.marked, b.undo = false, b.undo[:0]
}

// Mark returns a point to which Undo can go back.
func (b *Board) Mark() int {
	if b.marked = true; b.undo == nil {
		b.undo = make([]undone, 0, len(b.All))
	}
	return len(b.undo)
}

// Undo takes back every move since a Mark.
func (b *Board) Undo(mark int) {
	for _, u := range slices.Backward(b.undo[mark:]) {
		b.give(u.entry)
		u.entry.Segments, u.entry.Lifted = u.segments, u.lifted
		b.take(u.entry)
	}
	b.undo = b.undo[:mark]
}

func (b *Board) give(e *Entry) {
	for _, s := range e.Segments {
		b.Give(s, e.PartOf(s).Of().Need)
	}
	b.Spend(len(e.Segments))
}

func (b *Board) take(e *Entry) {
	for _, s := range e.Segments {
		b.Take(s, e.PartOf(s).Of().Need)
	}
}

func (b *Board) set(e *Entry, segments []*plan.Segment, lifted bool) {
	if b.marked {
		b.undo = append(b.undo, undone{e, e.Segments, e.Lifted})
	}
	e.Segments, e.Lifted = segments, lifted
}

// Lift takes a lease's plan away. Its running tasks keep their room for as long as a cut or a pause takes.
func (b *Board) Lift(e *Entry, cut plan.Cut) {
	var stubs []*plan.Segment
	for i := range e.Parts {
		for _, s := range e.Parts[i].Running {
			stubs = append(stubs, stub(b.Draft, e.Parts[i].Costs, s, cut))
		}
	}
	b.give(e)
	b.set(e, stubs, true)
	b.take(e)
}

// stub returns the least that a running task can be left with.
func stub(d *plan.Draft, c *plan.Costs, s *plan.Segment, cut plan.Cut) *plan.Segment {
	short := *s
	switch {
	case !CanInterrupt(d.Layout, c, s):
	case s.Paused():
		short.Pauses = []unit.Span{{Start: s.Pauses[0].Start, End: s.Span.End}}
	case c.Interrupt == job.Pause:
		short.Pauses = []unit.Span{{Start: min(firstPause(d, c, s), s.Span.End), End: s.Span.End}}
	default:
		if c.Futile(s, d.Now) {
			cut = plan.Kill
		}
		short.Span.End = min(s.Span.End, d.Now.Add(c.Tail(cut)))
	}
	return &short
}

// Fit gives a lease a new plan in the room that the others leave, and reports whether it could.
func (b *Board) Fit(e *Entry, shape Shape) bool {
	b.give(e)
	segments, found := fit(b.Draft, e.Lease, shape)
	if found {
		b.set(e, segments, false)
	} else {
		b.take(e)
	}
	return found
}

// Put gives a lease a plan that it had before, and reports whether there is room for it.
func (b *Board) Put(e *Entry, segments []*plan.Segment) bool {
	b.give(e)
	for i, s := range segments {
		need := e.PartOf(s).Of().Need
		if b.Spend(1); b.Fits(s, need) {
			b.Take(s, need)
			continue
		}
		b.give(&Entry{Lease: e.Lease, Segments: segments[:i]})
		b.take(e)
		return false
	}
	b.set(e, segments, false)
	return true
}

// Write makes the draft's Change, and reports whether every lease has a plan.
func (b *Board) Write() bool {
	b.Change = plan.Change{}
	b.Newcomer.write(&b.Change)
	for _, e := range b.Others {
		if e.Lifted {
			return false
		}
		e.write(&b.Change)
	}
	return !b.Newcomer.Lifted
}

func (e *Entry) write(c *plan.Change) {
	if e.Moved() {
		c.Drop, c.Add = append(c.Drop, e.Booked...), append(c.Add, e.Segments...)
	}
}

// Moved reports whether the lease's plan differs from the one in the books.
func (e *Entry) Moved() bool { return !slices.EqualFunc(e.Booked, e.Segments, (*plan.Segment).Equal) }
