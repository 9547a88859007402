package checkpoint

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// Hourly has a save end at each full hour of the machine's life, so that no hour is paid for and then lost.
type Hourly struct{}

// NextSave implements plan.Checkpoint.
func (Hourly) NextSave(r *plan.Run) (unit.Time, any) {
	hours := (r.Since.Sub(r.Launched)+r.Save)/unit.Hour + 1
	return r.Launched.Add(hours*unit.Hour - r.Save), nil
}
