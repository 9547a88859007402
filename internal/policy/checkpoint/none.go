package checkpoint

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// None never saves.
type None struct{}

// NextSave implements plan.Checkpoint.
func (None) NextSave(*plan.Run) (unit.Time, any) { return unit.Never, nil }
