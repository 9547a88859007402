package calendar

import "charter/internal/unit"

// search finds the first window in which a need is free, in one pass from left to right.
type search struct {
	length       unit.Duration
	from, latest unit.Time

	spare unit.Resources // free capacity less the need, where the pass stands
	start unit.Time      // since when spare has been enough, or Never if it is not

	nodes   int       // that it may still enter
	reached unit.Time // where it gave up, or Never
}

func enough(spare unit.Resources) bool {
	return int64(spare.CPUs)|int64(spare.Memory)|spare.GPUs >= 0
}

// enter notes whether the need is free from a time on.
func (s *search) enter(at unit.Time, free bool) {
	switch {
	case !free:
		s.start = unit.Never
	case s.start == unit.Never:
		s.start = max(at, s.from)
	}
}

// settled reports whether nothing from a time on can change the answer.
func (s *search) settled(at unit.Time) bool {
	if s.start == unit.Never {
		return at > s.latest
	}
	return s.start > s.latest || at >= s.start.Add(s.length)
}

// walk passes over n, after which the next step is at end. It reports whether the answer is settled.
func (s *search) walk(n *node, end unit.Time) bool {
	for i := range n.steps {
		step := &n.steps[i]
		if s.settled(step.at) {
			return true
		}
		s.spare = s.spare.Plus(step.by)
		s.enter(step.at, enough(s.spare))
	}
	for i := range n.branches {
		b := &n.branches[i]
		if s.settled(b.first) {
			return true
		}
		next := n.endOf(i, end)
		if next <= s.from || enough(s.spare.Plus(b.low)) || !enough(s.spare.Plus(b.high)) {
			s.spare = s.spare.Plus(b.sum)
			s.enter(b.first, enough(s.spare))
		} else if s.nodes--; s.nodes < 0 && s.start == unit.Never {
			s.reached = max(s.from, b.first)
			return true
		} else if s.walk(b.child, next) {
			return true
		}
	}
	return false
}

// minimum finds the least free capacity in a span, in the same way.
type minimum struct {
	span        unit.Span
	free, least unit.Resources
}

func (m *minimum) walk(n *node, end unit.Time) {
	for _, step := range n.steps {
		if step.at >= m.span.End {
			return
		}
		if m.free = m.free.Plus(step.by); step.at <= m.span.Start {
			m.least = m.free
		} else {
			m.least = m.least.Min(m.free)
		}
	}
	for i := range n.branches {
		b := &n.branches[i]
		switch next := n.endOf(i, end); {
		case b.first >= m.span.End:
			return
		case next <= m.span.Start:
			m.free = m.free.Plus(b.sum)
			m.least = m.free
		case b.first > m.span.Start && next <= m.span.End:
			m.least = m.least.Min(m.free.Plus(b.low))
			m.free = m.free.Plus(b.sum)
		default:
			m.walk(b.child, next)
		}
	}
}

// shortage finds the first time in a span at which a need is not free, in the same way.
type shortage struct {
	span  unit.Span
	spare unit.Resources
	since unit.Time // of the last step passed
	at    unit.Time
}

// reach passes the stretch up to a step, and reports whether the answer is settled.
func (s *shortage) reach(step unit.Time) bool {
	if step > s.span.Start && !enough(s.spare) {
		s.at = min(s.at, max(s.since, s.span.Start))
	}
	s.since = step
	return step >= s.at
}

func (s *shortage) walk(n *node, end unit.Time) bool {
	for i := range n.steps {
		if s.reach(n.steps[i].at) {
			return true
		}
		s.spare = s.spare.Plus(n.steps[i].by)
	}
	for i := range n.branches {
		b := &n.branches[i]
		if s.reach(b.first) {
			return true
		}
		if next := n.endOf(i, end); next <= s.span.Start || enough(s.spare.Plus(b.low)) {
			s.spare = s.spare.Plus(b.sum)
		} else if s.walk(b.child, next) {
			return true
		}
	}
	return false
}
