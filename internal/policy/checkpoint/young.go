package checkpoint

import (
	"math"

	"charter/internal/plan"
	"charter/internal/unit"
)

// Young saves after the square root of 2 x save x mean up spell of unsaved work (J. W. Young, 1974).
type Young struct{}

// NextSave implements plan.Checkpoint.
func (Young) NextSave(r *plan.Run) (unit.Time, any) {
	spell, m := recall[unit.Duration](r, r.Whole)
	if *spell == 0 {
		*spell = meanSpell(r)
	}
	return r.Since.Add(unit.Duration(math.Sqrt(2 * float64(r.Save) * float64(*spell)))), m
}

func meanSpell(r *plan.Run) unit.Duration {
	var up, reclaims unit.Duration
	for _, interval := range r.Zone.Intervals(r.Now, r.Zone.Bid, r.Whole) {
		for stay := range r.Zone.Stays(interval, r.Zone.Bid) {
			up += stay.Length()
			if stay.Lost {
				reclaims++
			}
		}
	}
	return max(up, r.Whole) / max(reclaims, 1)
}
