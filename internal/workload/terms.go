package workload

import (
	"cmp"
	"fmt"

	"charter/internal/job"
	"charter/internal/unit"
)

// Terms stand in for those that jobs lack. Each that is zero changes nothing.
type Terms struct {
	Deadline unit.Duration // from each job's submit. A job that is promised a start has no use for one
	Budget   unit.Money
	MaxPrice unit.Money
	Goal     job.Goal
}

// Supply gives each job the terms that it lacks. An error begins with name and the line of a job that cannot take them.
func (w *Workload) Supply(name string, terms Terms) error {
	for i := range w.Jobs {
		j := &w.Jobs[i]
		if !j.OwnBudget {
			j.Spec.Budget = terms.Budget
		}
		j.Spec.MaxPrice = cmp.Or(j.Spec.MaxPrice, terms.MaxPrice)
		j.Spec.Goal = cmp.Or(j.Spec.Goal, terms.Goal)
		if terms.Deadline == 0 || j.Spec.Promised() {
			continue
		}
		j.Spec.Kind, j.Spec.Deadline = job.Deadline, j.Submit.Add(terms.Deadline)
		if err := j.Spec.Validate(j.Submit); err != nil {
			return fmt.Errorf("%s:%d: job %.40q cannot be given a deadline of %v: %w", name, j.Line, j.Name, terms.Deadline, err)
		}
	}
	return nil
}
