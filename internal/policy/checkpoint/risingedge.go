package checkpoint

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// RisingEdge saves at each rise of the price.
type RisingEdge struct{}

// NextSave implements plan.Checkpoint.
func (RisingEdge) NextSave(r *plan.Run) (unit.Time, any) {
	if at, rose := lastChange(r); rose {
		return at, nil
	}
	return unit.Never, nil
}

// lastChange returns when the price last changed, and whether it rose. It looks back only as far as the
// unsaved work: a change during a save or a restore is not made up for.
func lastChange(r *plan.Run) (at unit.Time, rose bool) {
	points := r.Zone.Points
	for i := r.Zone.Index(r.Now); i > 0 && points[i].At > r.Since; i-- {
		if points[i].Price != points[i-1].Price {
			return points[i].At, points[i].Price > points[i-1].Price
		}
	}
	return r.Since, false
}
