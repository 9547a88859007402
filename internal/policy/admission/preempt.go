package admission

import (
	"cmp"
	"slices"

	"charter/internal/place"
	"charter/internal/plan"
)

// preempt lifts the leases in the newcomer's way, books it, and books them again, in pieces if need be.
// If one of them would then be late, it is spared and the others are tried. It leaves the board as it was
// if that fails.
func preempt(b *place.Board, shape place.Shape) bool {
	victims := b.InTheWayOf(b.Newcomer)
	slices.SortStableFunc(victims, func(x, y *place.Entry) int {
		return cmp.Or(bestEffortFirst(b, x, y), cmp.Compare(y.Laxity, x.Laxity))
	})
	for mark := b.Mark(); !b.Spent(); {
		ejected, fitted := b.Eject(b.Newcomer, shape, victims, nil)
		slices.SortStableFunc(ejected, func(x, y *place.Entry) int { return cmp.Compare(x.Window.End, y.Window.End) })
		late := slices.IndexFunc(ejected, func(e *place.Entry) bool { return !b.Fit(e, place.Pieces) })
		if fitted && late < 0 {
			return true
		}
		if b.Undo(mark); !fitted {
			break
		}
		victims = slices.DeleteFunc(victims, func(e *place.Entry) bool { return e == ejected[late] })
	}
	return false
}

// bestEffortFirst orders victims: work with no promise comes first, and of that whatever loses least.
func bestEffortFirst(b *place.Board, x, y *place.Entry) int {
	switch {
	case x.Spec.Promised() && y.Spec.Promised():
		return 0
	case x.Spec.Promised():
		return 1
	case y.Spec.Promised():
		return -1
	}
	return cmp.Compare(b.Loss(x, plan.Signal), b.Loss(y, plan.Signal))
}
