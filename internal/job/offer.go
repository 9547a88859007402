package job

import (
	"slices"

	"charter/internal/unit"
)

// Offer is a change to a refused Spec that would be accepted. A zero field changes nothing.
type Offer struct {
	Deadline unit.Time
	At       unit.Time // makes the job a reservation
	Budget   unit.Money
	Nodes    int // this and the rest are upper bounds on every step
	CPUs     unit.CPUs
	Memory   unit.Bytes
	GPUs     int64

	AtOnce     int  // throttles every array
	Checkpoint bool // lets every step be checkpointed, on trust
}

// Apply returns a copy of spec with the offer taken.
func (o Offer) Apply(spec *Spec) *Spec {
	taken := *spec
	if o.Deadline != 0 {
		taken.Kind, taken.Deadline = Deadline, o.Deadline
	}
	if o.Budget != 0 {
		taken.Budget = o.Budget
	}
	if o.At != 0 {
		taken.Kind, taken.Start = Reservation, o.At
	}
	taken.Steps = slices.Clone(spec.Steps)
	for i := range taken.Steps {
		step := &taken.Steps[i]
		lower(&step.Nodes, o.Nodes)
		lower(&step.Need.CPUs, o.CPUs)
		lower(&step.Need.Memory, o.Memory)
		lower(&step.Need.GPUs, o.GPUs)
		if o.AtOnce != 0 && step.Array != nil {
			step.Array = &Array{Runs: step.Array.Runs, Throttle: o.AtOnce}
		}
		if o.Checkpoint {
			step.Interrupt, step.Trust = Checkpoint, true
		}
	}
	return &taken
}

func lower[T ~int | ~int64](value *T, bound T) {
	if bound != 0 {
		*value = min(*value, bound)
	}
}
