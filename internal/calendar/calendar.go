// Package calendar tracks free capacity over time. It knows nothing of jobs.
//
// Free capacity is a step function, held as the changes at each step. With 4 CPUs, after taking 3 over
// [10, 20) and 1 over [15, 30):
//
//	time     10  15  20  30
//	change   -3  -1  +3  +1
//	free   4  1   0   3   4
//
// Two CPUs for 12 ticks fit from 20 at the earliest; one CPU for 15 ticks fits from 0.
//
// The changes sit in a B-tree whose branches know the sum, and the lowest and highest running sum,
// beneath them. So a booking touches two paths, and a search steps over every branch that is all free
// or all taken. Copies share nodes until one of them writes.
package calendar

import (
	"math"

	"charter/internal/unit"
)

// Calendar is capacity, less what has been taken. Free capacity may go below zero: whether to allow
// that is the caller's decision. Copy one only with Fork or Snapshot.
type Calendar struct {
	capacity unit.Resources
	root     *node
	owner    *owner // marks the nodes that this calendar may write in place
}

// owner has a size, so that each one has an address of its own.
type owner struct{ _ byte }

// New returns a calendar with all of capacity free for all time.
func New(capacity unit.Resources) Calendar { return Calendar{capacity: capacity} }

// Fork returns a copy to try things on. It is good only until c next changes.
func (c *Calendar) Fork() Calendar { return Calendar{capacity: c.capacity, root: c.root} }

// ForkOver is Fork, into a calendar that is no longer needed, and whose memory it may use again.
func (c *Calendar) ForkOver(old *Calendar) {
	if old.root == nil || old.root.owner != old.owner || len(old.root.branches) > 0 || c.root == nil || len(c.root.branches) > 0 {
		*old = c.Fork()
		return
	}
	old.capacity, old.root.steps = c.capacity, append(old.root.steps[:0], c.root.steps...)
}

// Snapshot returns a copy that stays good, and that another goroutine may use.
func (c *Calendar) Snapshot() Calendar {
	c.owner = nil
	return c.Fork()
}

// Take books amount over span.
func (c *Calendar) Take(span unit.Span, amount unit.Resources) {
	c.Give(span, unit.Resources{}.Minus(amount))
}

// Give undoes a Take.
func (c *Calendar) Give(span unit.Span, amount unit.Resources) {
	if span.Start < span.End && amount != (unit.Resources{}) {
		c.change(span.Start, amount)
		c.change(span.End, unit.Resources{}.Minus(amount))
	}
}

func (c *Calendar) change(at unit.Time, by unit.Resources) {
	if c.owner == nil {
		c.owner = new(owner)
	}
	if c.root = c.root.writable(c.owner); len(c.root.branches) == 0 {
		if c.root.changeLeaf(at, by); len(c.root.steps) > maxFlat {
			c.root = c.root.branched()
		}
		return
	}
	if right := c.root.change(at, by); right != nil {
		c.root = &node{owner: c.owner, branches: []branch{branchOf(c.root), branchOf(right)}}
	}
	for len(c.root.branches) == 1 {
		c.root = c.root.branches[0].child
	}
}

// Free returns how much of each resource is free throughout span, which must not be empty.
func (c *Calendar) Free(span unit.Span) unit.Resources {
	m := minimum{span: span, free: c.capacity, least: c.capacity}
	if c.root != nil {
		m.walk(c.root, unit.Never)
	}
	return m.least
}

// Earliest returns the first time in [from, latest] after which need is free for length, or Never.
func (c *Calendar) Earliest(need unit.Resources, length unit.Duration, from, latest unit.Time) unit.Time {
	start, _ := c.search(need, length, from, latest, math.MaxInt)
	return start
}

// How many nodes Soon looks at: from the start, and in each later probe.
const (
	firstLook = 96
	probeLook = 8
)

// Soon is Earliest, but where hundreds of bookings in a row leave only holes that are too short, it may
// miss one among them that is not. Instead of trying each, it bisects for where the crowd ends.
// It returns Never only if Earliest does.
func (c *Calendar) Soon(need unit.Resources, length unit.Duration, from, latest unit.Time) unit.Time {
	best, low := c.search(need, length, from, latest, firstLook)
	if low == unit.Never {
		return best
	}
	for bottom, high := low, min(latest, c.root.last()); ; {
		middle := max(low, (low+high)/2)
		start, reached := c.search(need, length, middle, latest, probeLook)
		switch {
		case start != unit.Never:
			best, high = min(best, start), middle
		case reached == unit.Never:
			high = middle
		default:
			low = max(middle+1, reached)
		}
		if high.Sub(low) > length/8 {
			continue
		}
		if best == unit.Never {
			return c.Earliest(need, length, bottom, latest)
		}
		return best
	}
}

// search is Earliest within so many nodes. If they run out it also returns how far it came, or else Never.
func (c *Calendar) search(need unit.Resources, length unit.Duration, from, latest unit.Time, nodes int) (start, reached unit.Time) {
	s := search{spare: c.capacity.Minus(need), length: length, from: from, latest: latest, nodes: nodes, start: unit.Never, reached: unit.Never}
	s.enter(from, enough(s.spare))
	if c.root != nil {
		s.walk(c.root, unit.Never)
	}
	if s.start > latest {
		return unit.Never, s.reached
	}
	return s.start, s.reached
}

// Until returns the first time in span at which need is not free, or the span's end.
func (c *Calendar) Until(need unit.Resources, span unit.Span) unit.Time {
	s := shortage{span: span, spare: c.capacity.Minus(need), at: span.End}
	if c.root != nil {
		s.walk(c.root, unit.Never)
	}
	s.reach(unit.Never)
	return s.at
}
