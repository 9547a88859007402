package admission

import (
	"slices"

	"charter/internal/place"
	"charter/internal/plan"
)

// preempt lifts the leases in the newcomer's way, books it, and books them again, in pieces if need be.
// If one of them would then be late, it is spared and the others are tried. It leaves the board as it was
// if that fails.
func preempt(b *place.Board, shape place.Shape) bool {
	victims := b.InTheWayOf(b.Newcomer)
	sortBy(victims, func(e *place.Entry) rank { return rank{standing(e), waste(b, e, plan.Signal), -float64(e.Laxity)} })
	for mark := b.Mark(); !b.Spent(); {
		ejected, fitted := b.Eject(b.Newcomer, shape, victims, nil)
		sortBy(ejected, func(e *place.Entry) rank { return rank{float64(e.Window.End)} })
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
