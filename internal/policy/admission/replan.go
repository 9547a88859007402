package admission

import (
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
)

// Replan accepts whenever it finds a plan, and tries the ways that disturb least first:
//
//  1. one slot in free room;
//  2. new plans for the leases that wait;
//  3. interrupting best-effort work;
//  4. new plans for all the leases that lose no work by one, or a repair of their old plans;
//  5. a repair that may lose work, and then one that kills tasks which have no time to save.
//
// A lease with no slack left shuts out all who come while it runs. So of two plans it takes the less rigid.
// And on a crowded site, where more are sure to come, it goes to step 4 without trying step 2, and weighs
// that even against a free slot if the slot would leave the newcomer little slack.
type Replan struct{}

// crowd is how many other leases near the newcomer make a site crowded.
const crowd = 4

// Admit implements plan.Admission.
func (Replan) Admit(d *plan.Draft, l *plan.Lease) bool {
	free := place.Job(d, l, place.Whole)
	if free && (!cornered(d, l) || len(d.Others()) < crowd) {
		return true
	}
	c := choice{Board: place.NewBoard(d, l)}
	b := c.Board
	promised := func(e *place.Entry) bool { return e.Spec.Promised() }
	waiting := func(e *place.Entry) bool { return !e.Runs() }
	lossless := func(e *place.Entry) bool { return promised(e) && b.Loss(e, plan.Signal) == 0 }
	anyone := func(*place.Entry) bool { return true }
	bestEffort := slices.DeleteFunc(b.InTheWayOf(b.Newcomer), promised)
	switch {
	case free:
		c.weigh(b.Fit(b.Newcomer, place.Whole))
		c.rigidity *= worthDisturbing
		c.weigh(reorder(b, lossless))
	case (len(b.Others) < crowd || len(bestEffort) > 0) && c.weigh(reorder(b, waiting)):
	case len(bestEffort) > 0 && c.weigh(evict(b, bestEffort)):
	case c.weigh(reorder(b, lossless)):
		c.weigh(repair(b, lossless, false))
	case c.weigh(repair(b, anyone, false)):
	case slices.ContainsFunc(b.Others, func(e *place.Entry) bool { return mayKill(b, e) }):
		c.weigh(repair(b, anyone, true))
	}
	return c.settle()
}

// worthDisturbing is the share of a free slot's rigidity that a plan which moves others must stay under.
const worthDisturbing = 0.95

// cornered reports whether the drafted plan makes a lease wait, and leaves it less slack than it runs for.
func cornered(d *plan.Draft, l *plan.Lease) bool {
	if len(d.Change.Add) != 1 || l.Spec.Kind != job.Deadline {
		return false
	}
	span := d.Change.Add[0].Span
	return span.Start > max(d.Now, l.Window.Start) && l.Window.End.Sub(span.End) <= span.Length()
}

// evict interrupts the best-effort tasks that lose least.
func evict(b *place.Board, victims []*place.Entry) bool {
	sortBy(victims, func(e *place.Entry) rank { return rank{waste(b, e, plan.Signal)} })
	ejected, fitted := b.Eject(b.Newcomer, place.Whole, victims, nil)
	return fitted && !slices.ContainsFunc(ejected, func(e *place.Entry) bool { return !b.Fit(e, place.Pieces) })
}

// reorder plans the newcomer and some of the others anew, those with least laxity for their width first.
// Then it gives back each old plan that there is still room for.
func reorder(b *place.Board, chosen func(*place.Entry) bool) bool {
	leases := make([]*place.Entry, 0, len(b.All))
	for _, e := range b.Others {
		if chosen(e) {
			b.Lift(e, plan.Signal)
			leases = append(leases, e)
		}
	}
	leases = append(leases, b.Newcomer)
	sortBy(leases, func(e *place.Entry) rank { return rank{spare(e, 0)} })
	for _, e := range leases {
		if !b.Fit(e, place.Pieces) {
			return false
		}
	}
	for _, e := range leases {
		if e != b.Newcomer && e.Moved() && plan.Interruptions(e.Booked) <= plan.Interruptions(e.Segments) {
			b.Put(e, e.Booked)
		}
	}
	return true
}
