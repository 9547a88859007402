package checkpoint

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// Adaptive saves when the risk of a reclaim makes it worth the time.
type Adaptive struct{}

// NextSave implements plan.Checkpoint.
func (Adaptive) NextSave(r *plan.Run) (unit.Time, any) {
	if r.Save <= r.Zone.Notice {
		return unit.Never, r.Memo // the task saves when the notice comes
	}
	return Young{}.NextSave(r)
}
