package place

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Stretch returns a slot in which a task goes on, from the start and in the place of s, for as long as
// there is room: to its end, through pauses, or up to a cut. It is nil if the task is blocked and may not
// be interrupted, or not in time. The draft must not hold s, and is not changed.
func Stretch(d *plan.Draft, step *job.Step, c *plan.Costs, s *plan.Segment) *plan.Segment {
	c, longest := c.In(s), *s
	longest.Cut, longest.Pauses, longest.Span.End = "", nil, s.Span.Start.Add(c.Length(s.From))
	from := max(d.Now, s.Span.Start)
	if s.Paused() {
		return withPauses(d, step, c, new(longest), s.Pauses[0].Start)
	}
	blocked := until(d, s.Place, step.Need, unit.Span{Start: from, End: longest.Span.End})
	switch {
	case blocked == longest.Span.End && longest.Equal(s):
		return s
	case blocked == longest.Span.End:
		return new(longest)
	case !CanInterrupt(d.Layout, c, s):
		return nil
	case c.Interrupt == job.Pause && blocked >= firstPause(d, c, s):
		return withPauses(d, step, c, new(longest), blocked)
	case c.Interrupt == job.Pause:
		return nil
	}
	longest.Span.End = blocked
	if longest.Cut = plan.Signal; c.NextOrder(&longest) < from || c.Futile(s, c.NextOrder(&longest)) {
		if longest.Cut = plan.Kill; c.NextOrder(&longest) < from {
			return nil
		}
	}
	return new(longest)
}

// CanInterrupt reports whether a slot may be given a cut or a pause, or have one changed.
func CanInterrupt(l *plan.Layout, c *plan.Costs, s *plan.Segment) bool {
	if c.Interrupt == job.Never || s.State != plan.Going && s.State != plan.Saving && !s.Paused() {
		return false
	}
	return c.Interrupt != job.Pause || !s.Place.Rented() && !slices.ContainsFunc(s.Place, func(share plan.Share) bool {
		g, _ := l.Named(share.Group)
		return l.Groups[g].Pool.Exclusive
	})
}

// firstPause returns how soon a slot's task can be frozen. It must have begun, if it ever will.
func firstPause(d *plan.Draft, c *plan.Costs, s *plan.Segment) unit.Time {
	return max(d.Now, s.Span.Start.Add(c.Lead(s.From)+1)).Add(c.Stop)
}

// withPauses lengthens a slot by a pause that starts at a time, and by one more for each later block.
func withPauses(d *plan.Draft, step *job.Step, c *plan.Costs, s *plan.Segment, blocked unit.Time) *plan.Segment {
	left := s.Span.End.Sub(blocked)
	for {
		left += c.Stop + c.Start
		least := min(left, 2*(c.Start+c.Stop)+unit.Second)
		thaw := freeAgain(d, s.Place, step.Need, least, max(blocked, d.Now))
		if thaw == unit.Never {
			return nil
		}
		s.Pauses, s.Span.End = append(s.Pauses, unit.Span{Start: blocked, End: thaw}), thaw.Add(left)
		blocked = until(d, s.Place, step.Need, thaw.For(left))
		if left = s.Span.End.Sub(blocked); left > 0 {
			continue
		}
		if !d.Fits(s, step.Need) {
			return nil // its memory or GPUs are wanted during a pause
		}
		return s
	}
}

// until returns the first time in a span at which a place has no room for a task, or the span's end.
func until(d *plan.Draft, place plan.Place, need unit.Resources, span unit.Span) unit.Time {
	for _, share := range place {
		g, _ := d.Named(share.Group)
		span.End = d.Calendar(g).Until(d.Groups[g].Takes(need, share.Nodes), span)
	}
	d.Spend(len(place))
	return span.End
}

// freeAgain returns the first time from which a place has room for a task for a length of time, or Never.
func freeAgain(d *plan.Draft, place plan.Place, need unit.Resources, length unit.Duration, at unit.Time) unit.Time {
	for d.Spend(len(place)) {
		was := at
		for _, share := range place {
			g, _ := d.Named(share.Group)
			at = d.Calendar(g).Earliest(d.Groups[g].Takes(need, share.Nodes), length, at, unit.Never)
		}
		if at == was {
			return at
		}
	}
	return unit.Never
}
