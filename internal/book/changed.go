package book

import (
	"charter/internal/job"
	"charter/internal/plan"
)

// Touch counts a step as changed. The book does that itself when it edits the step's segments, and for all of a
// job's steps in Open and Review.
func (b *Book) Touch(id job.ID, step int) { b.account(id).touch(step) }

func (a *account) touch(step int) {
	if !a.steps[step].changed {
		a.steps[step].changed, a.changed = true, append(a.changed, step)
	}
}

// TakeChanged returns the steps of a job that have changed since the last call, or else its only step.
// The list is good until the book changes.
func (b *Book) TakeChanged(id job.ID) []int {
	a := b.account(id)
	steps := a.changed
	if len(a.steps) > 1 {
		for _, step := range steps {
			a.steps[step].changed = false
		}
		a.changed = steps[:0]
	}
	return steps
}

// PlanOf returns all of a job's rentals, and the waiting segments of some of its steps, step by step.
func (b *Book) PlanOf(id job.ID, steps []int) plan.Plan {
	p := plan.Plan{Rentals: b.Rentals(id)}
	for _, step := range steps {
		p.Segments = append(p.Segments, b.Waiting(id, step)...)
	}
	return p
}
