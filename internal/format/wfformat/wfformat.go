// Package wfformat reads recorded runs of workflows in WfFormat 1.4 and 1.5, the JSON of WfCommons.
//
// A workflow becomes one job, and each of its tasks a step of that job.
package wfformat

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

// Recognizes reports whether text is a JSON object that holds a workflow.
func Recognizes(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && strings.Contains(text, `"workflow"`)
}

// Read returns a best-effort job, and the machines that it ran on if the file has them.
// Each error begins with name, a line and a column.
func Read(name, text string) (*workload.Workload, error) {
	doc, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	if len(doc.tasks) == 0 {
		return nil, doc.errorf(0, "no tasks; WfFormat 1.5 has them in workflow.specification.tasks, and 1.4 in workflow.tasks")
	}
	parents, err := doc.join()
	if err != nil {
		return nil, err
	}
	order, cycle := workload.ParentsFirst(workload.Indexes(len(parents)), func(i int) []int { return parents[i] })
	if cycle != nil {
		chain := workload.DescribeCycle(cycle, func(i int) (string, int) { return doc.tasks[i].ID, doc.tasks[i].line })
		return nil, doc.errorf(doc.tasks[cycle[0]].offset, "%s; remove one of the links", chain)
	}
	w := &workload.Workload{}
	j, err := doc.job(w)
	if err != nil {
		return nil, err
	}
	workload.Reorder(doc.tasks, order)
	workload.Reorder(j.Actual, order)
	moved := workload.Reorder(j.Spec.Steps, order)
	for i, list := range parents {
		for n, parent := range list {
			list[n] = moved[parent]
		}
		slices.Sort(list)
		j.Spec.Steps[moved[i]].After = slices.Compact(list)
	}
	if fault, ok := errors.AsType[*job.FieldError](j.Spec.Validate(0)); ok {
		return nil, doc.errorf(doc.tasks[fault.Step].offset, "%w", fault)
	}
	w.Jobs = []workload.Job{j}
	addSite(w, doc.machines)
	return w, nil
}

// join gives each task its run, and returns the indexes of each one's parents.
func (d *document) join() (parents [][]int, err error) {
	byID := make(map[string]int, len(d.tasks))
	for i, t := range d.tasks {
		if _, repeated := byID[t.ID]; repeated || t.ID == "" {
			return nil, d.errorf(t.offset, "task %.120q: give each task its own id", t.ID)
		}
		byID[t.ID] = i
	}
	for _, run := range d.runs {
		i, found := byID[run.ID]
		if !found || d.tasks[i].Seconds != nil {
			return nil, d.errorf(run.offset, "task %.120q: each run must be that of one task in the specification", run.ID)
		}
		d.tasks[i].usage = run.usage
	}
	// A file should give each link twice. One that gives it once still means it.
	parents = make([][]int, len(d.tasks))
	for i, t := range d.tasks {
		for n, id := range slices.Concat(t.Parents, t.Children) {
			switch other, found := byID[id]; {
			case !found:
				return nil, d.errorf(t.offset, "task %.120q has the parent or child %.120q, and there is no such task", t.ID, id)
			case n < len(t.Parents):
				parents[i] = append(parents[i], other)
			default:
				parents[other] = append(parents[other], i)
			}
		}
	}
	return parents, nil
}

// job returns the tasks as steps, in the file's order and with no links. It notes in w what it assumes.
func (d *document) job(w *workload.Workload) (workload.Job, error) {
	name := cmp.Or(d.title, "workflow")
	j := workload.Job{Name: name, Line: 1, Spec: job.Spec{Name: name, Kind: job.BestEffort}}
	var instant, coreless workload.Tally
	for _, t := range d.tasks {
		if t.Seconds == nil {
			return j, d.errorf(t.offset, "task %.120q has no runtimeInSeconds; a replay needs a run, recorded in WfFormat 1.4 or 1.5", t.ID)
		}
		step := job.Step{
			Name: t.ID, Nodes: 1, Interrupt: job.Never, Limit: times(*t.Seconds, unit.Second),
			Need: unit.Resources{CPUs: times(cmp.Or(t.CoreCount, t.Cores), unit.CPU), Memory: times(t.Memory, unit.Bytes(1))},
		}
		if step.Limit == 0 {
			step.Limit = unit.Millisecond
			instant.Add(t.line)
		}
		if step.Need.CPUs == 0 {
			step.Need.CPUs = unit.CPU
			coreless.Add(t.line)
		}
		j.Spec.Steps, j.Actual = append(j.Spec.Steps, step), append(j.Actual, step.Limit)
	}
	w.NoteAbout("task", instant, "given a millisecond: the run time is zero")
	w.NoteAbout("task", coreless, "given 1 CPU: there is no core count")
	return j, nil
}

// times returns the nearest amount to so many units. It keeps one that is absurd in range, for Validate to refuse.
func times[T ~int64](count float64, each T) T {
	const absurd = 1 << 60
	return T(min(max(math.Round(count*float64(each)), -absurd), absurd))
}

func (d *document) errorf(offset int, format string, args ...any) error {
	before := d.text[:min(offset, len(d.text))]
	line, column := strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n')
	return fmt.Errorf("%s:%d:%d: %w", d.name, line, column, fmt.Errorf(format, args...))
}
