package workloadcsv

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

// assemble turns the rows into jobs, once every id is known.
func (r *reader) assemble() (*workload.Workload, error) {
	if err := r.refuseTotals(); err != nil {
		return nil, err
	}
	if err := r.resolveAfter(); err != nil {
		return nil, err
	}
	if err := r.groupRows(); err != nil {
		return nil, err
	}
	for first, end := 0, 0; first < len(r.places); first = end {
		for end < len(r.places) && r.places[end].job == r.places[first].job {
			end++
		}
		if err := r.finishJob(first, end); err != nil {
			return nil, err
		}
	}
	w := &workload.Workload{Jobs: r.jobs}
	if cycle := w.Sort(); cycle != nil {
		return nil, r.cycleError(cycle, "a job waits for the whole of another, so merge these jobs or break the cycle",
			func(i int) (string, int) { return r.jobs[i].Name, r.jobs[i].Line })
	}
	w.Note(r.overruns, "will be stopped at the limit: actual is more than duration")
	return w, nil
}

// refuseTotals catches a spreadsheet's row of sums, which would pass for one more task.
func (r *reader) refuseTotals() error {
	last := len(r.steps) - 1
	if last < 2 || !strings.Contains(strings.ToLower(r.steps[last].Name), "total") {
		return nil
	}
	var sum unit.Duration
	for i := range last {
		sum += r.steps[i].Limit
	}
	if sum == 0 || sum != r.steps[last].Limit {
		return nil
	}
	return r.errorf(r.places[last].line, "id", "%.40q is the sum of the rows above; remove it, or rename it if it is a task",
		r.steps[last].Name)
}

// resolveAfter sets each step's After to the rows that it waits for, in any job.
func (r *reader) resolveAfter() error {
	for i, child := range r.places {
		for id := range strings.FieldsSeq(child.after) {
			parent, found := r.rowByID[id]
			if !found {
				return r.errorf(child.line, "after", "no row has the id %.40q; give ids with spaces between them", id)
			}
			if r.jobs[r.places[parent].job].Submit > r.jobs[child.job].Submit {
				return r.errorf(child.line, "after", "%.40q on line %d is submitted later than this row; submit it no later",
					id, r.places[parent].line)
			}
			r.steps[i].After = append(r.steps[i].After, parent)
		}
	}
	return nil
}

// groupRows puts each job's rows together, parents first.
func (r *reader) groupRows() error {
	order, cycle := workload.ParentsFirst(workload.Indexes(len(r.steps)), func(i int) []int { return r.steps[i].After })
	if cycle != nil {
		return r.cycleError(cycle, "remove one of the links",
			func(i int) (string, int) { return r.steps[i].Name, r.places[i].line })
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.places[a].job, r.places[b].job) })
	workload.Reorder(r.places, order)
	workload.Reorder(r.actual, order)
	moved := workload.Reorder(r.steps, order)
	for i := range r.steps {
		for n, parent := range r.steps[i].After {
			r.steps[i].After[n] = moved[parent]
		}
	}
	return nil
}

// finishJob gives a job its rows, from first up to end, and checks it.
func (r *reader) finishJob(first, end int) error {
	j := &r.jobs[r.places[first].job]
	j.Spec.Steps, j.Actual = r.steps[first:end:end], r.actual[first:end:end]
	for i := range j.Spec.Steps {
		step := &j.Spec.Steps[i]
		parents := step.After
		step.After = nil
		slices.Sort(parents)
		for _, parent := range slices.Compact(parents) {
			if first <= parent && parent < end {
				step.After = append(step.After, parent-first)
			} else {
				j.After = append(j.After, r.places[parent].job)
			}
		}
	}
	if len(j.After) > job.MaxAfter {
		return r.errorf(j.Line, "after", "more than %d links to other jobs; make the rows one job", job.MaxAfter)
	}
	err := j.Spec.Validate(j.Submit)
	if fault, ok := errors.AsType[*job.FieldError](err); ok {
		return r.errorf(r.places[first+fault.Step].line, cmp.Or(columnOfField[fault.Field], fault.Field), "%s", fault.Problem)
	}
	return err
}

func (r *reader) cycleError(cycle []int, advice string, member func(int) (name string, line int)) error {
	_, line := member(cycle[0])
	return r.errorf(line, "after", "%s; %s", workload.DescribeCycle(cycle, member), advice)
}
