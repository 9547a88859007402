package engine

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
)

// board gives a grant its rented machines, and GPUs on them.
func (e *Engine) board(g *plan.Grant, where plan.Place, step *job.Step) {
	g.Size = step.Need
	for _, share := range where {
		m := e.machines[e.book.Machine(g.Job, share.Rental).Machine]
		if m.used, g.Machines = true, append(g.Machines, m.ID); g.Size.GPUs > 0 {
			g.GPUs = append(g.GPUs, pickGPUs(g.Size.GPUs, m.gpus.Has))
		}
	}
	e.markGPUs(g, (*ranges.Set).Add)
}

func (e *Engine) markGPUs(g *plan.Grant, mark func(*ranges.Set, ranges.Range)) {
	for rank := 0; rank < len(g.Machines) && g.GPUs != nil; rank++ {
		for _, gpu := range g.GPUs[rank] {
			if m := e.machines[g.Machines[rank]]; m != nil {
				mark(&m.gpus, ranges.Range{Low: gpu, High: gpu + 1})
			}
		}
	}
}

// placeOf returns the place of a grant, less the hosts that are out of service.
func (e *Engine) placeOf(g *grant, layout *plan.Layout) plan.Place {
	place := layout.PlaceOf(g.Hosts)
	for _, id := range g.Machines {
		if m := e.machines[id]; m != nil {
			place = append(place, plan.Share{Rental: m.Rental, Nodes: 1})
		}
	}
	return place
}
