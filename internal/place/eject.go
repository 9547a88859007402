package place

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// measure fills in what policies weigh a lease by. For a job of several steps it is a rough guide.
func (e *Entry) measure(d *plan.Draft) {
	for i := range e.Parts {
		part, step := &e.Parts[i], e.Parts[i].Of()
		c, tasks := part.Costs, part.Tasks+len(part.Running)
		left, abreast := c.Length(part.From), 1
		if step.Tasks() > 1 && tasks > 0 {
			abreast = min(tasks, step.AtOnce(), max(1, mostAbreast(d, step)))
		}
		switch {
		case tasks == 0:
			continue
		case tasks > 1:
			left = c.Length(0).Times((tasks + abreast - 1) / abreast)
		case len(part.Running) > 0:
			left = c.In(part.Running[0]).Length(part.Running[0].From) - max(0, d.Now.Sub(part.Running[0].Span.Start))
		case len(part.Kept) == 1:
			left = c.Length(c.Saved(part.Kept[0]))
		}
		e.Left, e.Width = min(e.Left+left, plan.Unlimited), max(e.Width, step.Need.CPUs*unit.CPUs(step.Nodes*abreast))
	}
	e.Laxity = e.Window.End.Sub(max(d.Now, e.Window.Start)) - e.Left
}

// Loss returns the most work that one of a lease's running tasks would lose by a cut now.
func (b *Board) Loss(e *Entry, cut plan.Cut) unit.Duration {
	var loss unit.Duration
	for i := range e.Parts {
		part := &e.Parts[i]
		// A task of a promised array is booked a whole slot again, but it too keeps its work.
		if c := part.Costs; c.Interrupt != job.Pause && (!c.Keeps || cut == plan.Kill) {
			for _, s := range part.Running {
				loss = max(loss, c.WorkedBy(s, b.Now)-s.From)
			}
		}
	}
	return loss
}

// InTheWayOf returns the leases with a plan that holds anything within another's window.
func (b *Board) InTheWayOf(e *Entry) []*Entry {
	found := make([]*Entry, 0, len(b.All))
	for _, other := range b.All {
		if !other.Lifted && slices.ContainsFunc(other.Segments, func(s *plan.Segment) bool { return s.Span.Overlaps(e.Window) }) {
			found = append(found, other)
		}
	}
	b.Spend(len(b.All) / 8)
	return found
}

// Eject lifts victims in order until a lease fits, and then puts back, last first, those that it can.
// It returns the ones that stay lifted. cut says how each would be interrupted; nil means by a signal.
// If the lease does not fit, all the victims are left lifted.
func (b *Board) Eject(e *Entry, shape Shape, victims []*Entry, cut func(*Entry) plan.Cut) (ejected []*Entry, fitted bool) {
	mark := b.Mark()
	for i := 0; i < len(victims) && !fitted && !b.Spent(); i++ {
		if cut == nil {
			b.Lift(victims[i], plan.Signal)
		} else {
			b.Lift(victims[i], cut(victims[i]))
		}
		// Among very many, a try after each would cost too much, and the needless ones are put back anyway.
		if i%(1+i/16) == 0 || i == len(victims)-1 {
			fitted = b.Fit(e, shape)
		}
	}
	if !fitted {
		return nil, false
	}
	for _, lift := range slices.Backward(b.undo[mark : len(b.undo)-1]) {
		if !b.Put(lift.entry, lift.segments) {
			ejected = append(ejected, lift.entry)
		}
	}
	return ejected, true
}
