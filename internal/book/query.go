package book

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Waiting returns a step's waiting segments in order of start. It is good until the book changes.
func (b *Book) Waiting(id job.ID, step int) []*plan.Segment {
	return b.account(id).steps[step].waiting
}

// Granted returns a grant's segment.
func (b *Book) Granted(id plan.GrantID) *plan.Segment { return b.granted[id] }

// Plan returns all that is booked for a job, but for its grants.
func (b *Book) Plan(id job.ID) plan.Plan {
	return plan.Plan{Segments: b.Segments(id), Rentals: b.Rentals(id)}
}

// Edits returns a number that changes whenever the book does.
func (b *Book) Edits() uint64 { return b.edits }

// Segments returns all of a job's waiting segments in order of start.
func (b *Book) Segments(id job.ID) []*plan.Segment {
	steps := b.account(id).steps
	var segments []*plan.Segment
	for i := range steps {
		segments = append(segments, steps[i].waiting...)
	}
	if slices.IsSortedFunc(segments, plan.ByStart) {
		return segments
	}
	// A stable sort through the pointers takes several times as long for a large graph.
	type key struct {
		start unit.Time
		index int
	}
	keys := make([]key, len(segments))
	for i, s := range segments {
		keys[i] = key{s.Span.Start, i}
	}
	slices.SortFunc(keys, func(x, y key) int { return cmp.Or(cmp.Compare(x.start, y.start), x.index-y.index) })
	sorted := make([]*plan.Segment, len(keys))
	for i, k := range keys {
		sorted[i] = segments[k.index]
	}
	return sorted
}

// Costs returns those of a job's step.
func (b *Book) Costs(id job.ID, step int) *plan.Costs { return b.account(id).steps[step].costs }

// CostsIn returns those of a segment's tasks.
func (b *Book) CostsIn(s *plan.Segment) *plan.Costs {
	a := b.account(s.Job)
	if !s.Place.Rented() {
		return a.steps[s.Step].costs.In(s)
	}
	var slowest unit.Factor
	for _, share := range s.Place {
		slowest = max(slowest, a.fleet.machines[share.Rental].Offering.Speed(&a.job.Spec.Steps[s.Step]))
	}
	return new(a.steps[s.Step].costs.Rented(slowest))
}

// WarmsUp reports whether each of a step's warm slots is on a host that has been staged, or will have been.
func (b *Book) WarmsUp(id job.ID, step int) bool { return b.account(id).warmsUp(step) }

// Due returns when a job's slots must end, for its own terms and for the jobs that follow it.
func (b *Book) Due(id job.ID) unit.Time { return b.window(b.account(id)).End }

// Saved returns the least work that is counted on of any of a step's tasks that wait, or are booked to wait again.
func (b *Book) Saved(id job.ID, step int) unit.Duration { return b.saved(b.account(id), step) }

// Renting returns how many of a step's waiting tasks have their slots on rented machines.
func (b *Book) Renting(id job.ID, step int) int {
	s := &b.account(id).steps[step]
	return max(0, s.rented-s.back)
}

// Held returns what a job's rentals take of its budget.
func (b *Book) Held(id job.ID) unit.Money { return b.account(id).fleet.held }

// End returns when a job's last segment ends, or Never if some task has none. For a job that is not in
// the book, and so has finished, it returns zero.
func (b *Book) End(id job.ID) unit.Time {
	var end unit.Time
	if a := b.account(id); a != nil {
		for i := range a.steps {
			end = max(end, a.end(i))
		}
	}
	return end
}

// Ready returns the first time at which a job's own start and its parents' plans let it begin.
func (b *Book) Ready(spec *job.Spec) unit.Time {
	ready := plan.Opens(b.Room.Site, spec)
	for _, parent := range spec.After {
		ready = max(ready, b.End(parent))
	}
	return ready
}

// StepReady is Ready for one step of a job in the book.
func (b *Book) StepReady(id job.ID, step int) unit.Time {
	a := b.account(id)
	ready := b.Ready(a.job.Spec)
	for _, parent := range a.job.Spec.Steps[step].After {
		ready = max(ready, a.end(parent))
	}
	return ready
}

// Vacant reports whether what a task needs in a place is idle: that all who held it are confirmed gone.
func (b *Book) Vacant(where plan.Place, need unit.Resources) bool {
	for _, share := range where {
		if g, _ := b.Room.Named(share.Group); !b.Room.Idle[g].Covers(b.Room.Groups[g].Takes(need, share.Nodes)) {
			return false
		}
	}
	return true
}
