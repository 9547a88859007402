// Package admission holds the policies that find plans for promised jobs.
package admission

import (
	"charter/internal/place"
	"charter/internal/plan"
)

// Plain books each task in one piece, in the earliest free room, and moves nobody else.
type Plain struct{}

// Admit implements plan.Admission.
func (Plain) Admit(d *plan.Draft, l *plan.Lease) bool { return place.Job(d, l, place.Whole) }
