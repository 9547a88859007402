package admission

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

const (
	rounds   = 10            // of ejection in one repair
	mostLost = 4 * unit.Hour // of unsaved work, by a task that is killed
)

// repair keeps the old plans, ejects chosen leases until the newcomer fits, and finds room for those in
// the same way. The first to go are those ejected least often, then best-effort work, then those that
// lose least, and then those with most laxity to spare.
func repair(b *place.Board, chosen func(*place.Entry) bool, killing bool) bool {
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
		victims := slices.DeleteFunc(b.InTheWayOf(e), func(victim *place.Entry) bool { return !chosen(victim) })
		sortBy(victims, func(victim *place.Entry) rank {
			return rank{float64(ejections[victim]), standing(victim), waste(b, victim, cut(victim)), -spare(victim, e.Left)}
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

// mayKill reports whether the newcomer cannot wait for a lease to save, and that lease can afford not to.
// An immediate job can always wait.
func mayKill(b *place.Board, e *place.Entry) bool {
	newcomer, c := b.Newcomer, e.Parts[0].Costs
	latest := max(b.Now, newcomer.Window.Start).Add(newcomer.Laxity)
	if newcomer.Spec.Kind == job.Immediate || !e.Runs() || !c.Interrupt.MayRunAgain() || latest >= b.Now.Add(c.Tail(plan.Signal)) {
		return false
	}
	loss := b.Loss(e, plan.Kill)
	return loss <= mostLost && e.Laxity >= loss+newcomer.Left+c.Restore
}
