// Package fleet holds the policies that choose which machines a job rents, and when.
package fleet

import (
	"charter/internal/fleet"
	"charter/internal/plan"
)

// Planned plans the whole job ahead, and again as its tasks beat their limits.
type Planned struct{}

// Plan implements plan.Fleet.
func (Planned) Plan(d *plan.Demand) (plan.Solution, bool) { return fleet.Search(d) }
