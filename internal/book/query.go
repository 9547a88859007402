package book

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Waiting returns a step's waiting segments in order of start. It is good until the book changes.
func (b *Book) Waiting(id job.ID, step int) []*plan.Segment {
	return b.accounts[id].steps[step].waiting
}

// Granted returns a grant's segment.
func (b *Book) Granted(id plan.GrantID) *plan.Segment { return b.granted[id] }

// Plan returns all of a job's waiting segments in order of start.
func (b *Book) Plan(id job.ID) []*plan.Segment {
	var segments []*plan.Segment
	for i := range b.accounts[id].steps {
		segments = append(segments, b.accounts[id].steps[i].waiting...)
	}
	slices.SortStableFunc(segments, plan.ByStart)
	return segments
}

func (a *account) surplus(step int) int { return a.steps[step].slots - a.job.Unplaced(step) }

// End returns when a job's last segment ends, or Never if some task has none. For a job that is not in
// the book, and so has finished, it returns zero.
func (b *Book) End(id job.ID) unit.Time {
	var end unit.Time
	if a := b.accounts[id]; a != nil {
		for i := range a.steps {
			end = max(end, a.end(i))
		}
	}
	return end
}

func (a *account) end(step int) unit.Time {
	if a.surplus(step) < 0 {
		return unit.Never
	}
	return max(plan.End(a.steps[step].waiting), plan.End(a.steps[step].granted))
}

func (a *account) start(step int) unit.Time {
	if waiting := a.steps[step].waiting; len(waiting) > 0 {
		return waiting[0].Span.Start
	}
	return unit.Never
}

// Ready returns the first time at which a job's own start and its parents' plans let it begin.
func (b *Book) Ready(spec *job.Spec) unit.Time {
	ready := spec.Start
	for _, parent := range spec.After {
		ready = max(ready, b.End(parent))
	}
	return ready
}

// StepReady is Ready for one step of a job in the book.
func (b *Book) StepReady(id job.ID, step int) unit.Time {
	a := b.accounts[id]
	ready := b.Ready(a.job.Spec)
	for _, parent := range a.job.Spec.Steps[step].After {
		ready = max(ready, a.end(parent))
	}
	return ready
}

// Lacking returns a request for the slots that a job lacks, from now until it is due.
func (b *Book) Lacking(now unit.Time, id job.ID) *plan.Request {
	a := b.accounts[id]
	r := &plan.Request{Job: id, Spec: a.job.Spec, Window: unit.Span{Start: max(now, b.Ready(a.job.Spec)), End: a.due}}
	for i, step := range a.steps {
		r.Steps = append(r.Steps, plan.Lack{Slots: max(0, -a.surplus(i)), Kept: slices.Concat(step.granted, step.waiting)})
	}
	return r
}
