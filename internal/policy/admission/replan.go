package admission

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Replan accepts whenever it finds a plan, and tries the ways that disturb least first:
//
//  1. one slot in free room;
//  2. if best-effort work is in the way: new plans for the leases that wait, and else interrupting it;
//  3. new plans for all the leases that lose no work by one;
//  4. a repair of the old plans, which ejects those in the way;
//  5. the same, killing tasks that have no time to save.
type Replan struct{}

const (
	rounds   = 6             // of ejection in one repair
	mostLost = 2 * unit.Hour // of unsaved work, by a task that is killed
)

// Admit implements plan.Admission.
func (Replan) Admit(d *plan.Draft, l *plan.Lease) bool {
	if place.Job(d, l, place.Whole) {
		return true
	}
	b := place.NewBoard(d, l)
	try := func(found bool) bool {
		if !found {
			b.Reset()
		}
		return found && b.Write()
	}
	promised := func(e *place.Entry) bool { return e.Spec.Promised() }
	if bestEffort := slices.DeleteFunc(b.InTheWayOf(b.Newcomer), promised); len(bestEffort) > 0 {
		if try(reorder(b, func(e *place.Entry) bool { return !e.Runs() })) || try(evict(b, bestEffort)) {
			return true
		}
	}
	return try(reorder(b, func(e *place.Entry) bool { return promised(e) && b.Loss(e, plan.Signal) == 0 })) ||
		try(repair(b, false)) ||
		slices.ContainsFunc(b.Others, func(e *place.Entry) bool { return mayKill(b, e) }) && try(repair(b, true))
}

// evict interrupts the best-effort tasks that lose least.
func evict(b *place.Board, victims []*place.Entry) bool {
	slices.SortStableFunc(victims, func(x, y *place.Entry) int { return bestEffortFirst(b, x, y) })
	ejected, fitted := b.Eject(b.Newcomer, place.Whole, victims, nil)
	return fitted && !slices.ContainsFunc(ejected, func(e *place.Entry) bool { return !b.Fit(e, place.Pieces) })
}

// reorder plans the newcomer and some of the others anew, those with least laxity for their width first.
// A wide lease with no laxity left would block all who come later, so it is the narrow ones that wait.
func reorder(b *place.Board, chosen func(*place.Entry) bool) bool {
	leases := make([]*place.Entry, 0, len(b.All))
	for _, e := range b.Others {
		if chosen(e) {
			b.Lift(e, plan.Signal)
			leases = append(leases, e)
		}
	}
	leases = append(leases, b.Newcomer)
	slices.SortStableFunc(leases, func(x, y *place.Entry) int { return cmp.Compare(spare(x, 0), spare(y, 0)) })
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

// spare returns the laxity for its width that a lease would have left after a delay.
func spare(e *place.Entry, delay unit.Duration) float64 {
	return float64(e.Laxity-delay) / float64(e.Width)
}

// repair keeps the old plans, ejects leases until the newcomer fits, and finds room for those in the same way.
func repair(b *place.Board, killing bool) bool {
	homeless, ejections := []*place.Entry{b.Newcomer}, map[*place.Entry]int{}
	for round := 0; len(homeless) > 0; {
		e := slices.MinFunc(homeless, func(x, y *place.Entry) int { return cmp.Compare(x.Laxity, y.Laxity) })
		if homeless = slices.DeleteFunc(homeless, func(other *place.Entry) bool { return other == e }); b.Fit(e, place.Pieces) {
			continue
		}
		if round++; round > rounds {
			return false
		}
		cut := func(victim *place.Entry) plan.Cut {
			if killing && e == b.Newcomer && mayKill(b, victim) {
				return plan.Kill
			}
			return plan.Signal
		}
		victims := b.InTheWayOf(e)
		slices.SortStableFunc(victims, func(x, y *place.Entry) int {
			return cmp.Or(cmp.Compare(ejections[x], ejections[y]), bestEffortFirst(b, x, y),
				cmp.Compare(harm(b, x, cut(x)), harm(b, y, cut(y))), cmp.Compare(spare(y, e.Left), spare(x, e.Left)))
		})
		ejected, fitted := b.Eject(e, place.Pieces, victims, cut)
		if !fitted {
			return false
		}
		for _, victim := range ejected {
			ejections[victim]++
		}
		homeless = append(homeless, ejected...)
	}
	return true
}

// harm returns the CPU time that a cut would waste.
func harm(b *place.Board, e *place.Entry, cut plan.Cut) float64 {
	return float64(b.Loss(e, cut)) * float64(e.Width)
}

// mayKill reports whether the newcomer cannot wait for a lease to save, and that lease can afford not to.
func mayKill(b *place.Board, e *place.Entry) bool {
	newcomer, c := b.Newcomer, e.Parts[0].Costs
	latest := max(b.Now, newcomer.Window.Start).Add(newcomer.Laxity)
	if newcomer.Spec.Kind == job.Immediate || !e.Runs() || !c.Interrupt.MayRunAgain() || latest >= b.Now.Add(c.Tail(plan.Signal)) {
		return false
	}
	loss := b.Loss(e, plan.Kill)
	return loss <= mostLost && e.Laxity >= loss+newcomer.Left+c.Restore
}
