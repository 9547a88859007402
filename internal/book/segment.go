package book

import (
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// checkSegment checks what can be told from one segment and the calendars.
func (b *Book) checkSegment(now unit.Time, s *plan.Segment, replaced map[plan.GrantID]*plan.Segment) error {
	a := b.accountOf(s)
	if a == nil || b.granted[s.Grant] != nil || a.steps[s.Step].find(s) >= 0 {
		return ErrUnknown
	}
	step, old := &a.job.Spec.Steps[s.Step], replaced[s.Grant]
	switch {
	case old != nil && !b.mayReplace(now, a, old, s):
		return ErrRunning
	case old != nil: // it is where it is
	case b.StaleAt(s.Span) <= now, s.Place.Rented() && s.Span.Start < a.job.Spec.Start:
		return ErrWindow
	case !b.wellPlaced(a, s) || !a.mayHave(s):
		return ErrShape
	case s.Grant != 0 && !b.vacant(a, s.Place, step.Need):
		return ErrFull
	}
	switch throttle := a.steps[s.Step].throttle; {
	case s.Span.End > a.due:
		return ErrWindow
	case !b.wellTimed(s, b.CostsIn(s)):
		return ErrShape
	case throttle != nil && throttle.Until(plan.Lanes(s.Width), s.Span) < s.Span.End:
		return ErrThrottle
	case s.Place.Rented():
		return a.fleet.check(now, s, step.Need)
	case !b.Room.Fits(now, s, step.Need):
		return ErrFull
	}
	return nil
}

// mayReplace reports whether a running task's segment is changed only in what is still to come.
func (b *Book) mayReplace(now unit.Time, a *account, old, s *plan.Segment) bool {
	if s.Job != old.Job || s.Step != old.Step || s.Span.Start != old.Span.Start || !slices.Equal(s.Place, old.Place) ||
		s.Width != 1 || s.Rounds != 1 || s.From != old.From || s.Slept != old.Slept || s.Warm != old.Warm || s.Exposed != old.Exposed || s.Exposed && s.Cut == "" || s.State != old.State ||
		s.State == plan.Signalled || s.State == plan.Over || a.job.Stopping {
		return false
	}
	closed := func(share plan.Share) bool { return share.Rental != 0 && !a.fleet.machines[share.Rental].Open() }
	if s.Span.End > old.Span.End && slices.ContainsFunc(s.Place, closed) {
		return false
	}
	if s.Paused() && (len(s.Pauses) == 0 || s.Pauses[0].Start != old.Pauses[0].Start) {
		return false
	}
	// Half of the time that is booked to confirm an order may go by before it is given.
	c := a.steps[s.Step].costs
	return c.NextOrder(s) == c.NextOrder(old) || c.NextOrder(s).Add(c.Stop/2) >= now
}

// mayHave reports whether a new segment is of a kind that its job can use.
func (a *account) mayHave(s *plan.Segment) bool {
	if s.Warm && (len(s.Place) != 1 || s.Place.Rented() || s.Place[0].Nodes != 1 || s.Grant != 0 && !a.staged(s)) {
		return false
	}
	if s.Exposed && (s.Grant == 0 || s.Cut == "" || !s.Place.Rented()) {
		return false
	}
	if s.Grant != 0 {
		return s.Slots() == 1 && s.From <= a.job.Worked(s.Step) && (s.State == plan.Going || s.State == plan.Shielded)
	}
	lone := a.job.Spec.Steps[s.Step].Tasks() == 1
	return a.job.Booked() && s.State == plan.Going && (lone || s.Cut == "" && len(s.Pauses) == 0)
}

func (b *Book) vacant(a *account, where plan.Place, need unit.Resources) bool {
	if where.Rented() {
		return !slices.ContainsFunc(where, func(share plan.Share) bool { return !a.fleet.machines[share.Rental].Vacant(need) })
	}
	return b.Vacant(where, need)
}

func (b *Book) wellPlaced(a *account, s *plan.Segment) bool {
	step := &a.job.Spec.Steps[s.Step]
	if s.Width < 1 || s.Rounds < 1 || max(s.Width, s.Rounds, s.Slots()) > step.Tasks() {
		return false
	}
	if s.Place.Rented() {
		return a.fleet.suits(s, step)
	}
	groups, nodes := make([]int, 0, 4), 0
	for _, share := range s.Place {
		g, found := b.Room.Named(share.Group)
		if !found || share.Rental != 0 || share.Nodes < 1 || share.Nodes > b.Room.Groups[g].Count {
			return false
		}
		groups, nodes = append(groups, g), nodes+share.Nodes
	}
	if nodes != step.Nodes {
		return false
	}
	slices.Sort(groups)
	pool := b.Room.Groups[groups[0]].Pool
	return plan.Suits(pool, step) && (!s.Warm || b.Room.Groups[groups[0]].Count == 1) && b.Room.Groups[groups[len(groups)-1]].Pool == pool &&
		len(slices.Compact(groups)) == len(s.Place)
}

// wellTimed reports whether a segment has the time for all its phases, and is interrupted only as allowed.
func (b *Book) wellTimed(s *plan.Segment, c *plan.Costs) bool {
	switch {
	case s.From < 0:
		return false
	case s.Cut == "" && len(s.Pauses) == 0:
		return s.Span.Length() == c.Length(s.From).Times(s.Rounds)
	case !place.CanInterrupt(b.Room.Layout, c, s):
		return false
	case s.Cut != "":
		return (s.Cut == plan.Signal || s.Cut == plan.Kill) && c.Interrupt.MayRunAgain() && len(s.Pauses) == 0 &&
			s.Span.Length() >= c.Tail(s.Cut)
	}
	works, idle := s.Span.Start.Add(c.Lead(s.From)), unit.Duration(0)
	for _, pause := range s.Pauses {
		if pause.Start.Add(-c.Stop) <= works || pause.End < pause.Start || pause.End >= s.Span.End {
			return false
		}
		works, idle = pause.End.Add(c.Start), idle+c.Stop+pause.Length()+c.Start
	}
	return c.Interrupt == job.Pause && s.Span.Length()-idle == c.Length(s.From)
}
