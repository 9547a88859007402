package checkpoint

import (
	"math"
	"slices"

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

// meanSpell returns the up time for each reclaim. With no reclaim to go by, a spell is at least as long as the task.
func meanSpell(r *plan.Run) unit.Duration {
	stays := slices.Concat(recentStays(r)...)
	var reclaims unit.Duration
	for _, stay := range stays {
		if stay.Lost {
			reclaims++
		}
	}
	if reclaims == 0 {
		return max(upTime(stays), r.Whole)
	}
	return upTime(stays) / reclaims
}
