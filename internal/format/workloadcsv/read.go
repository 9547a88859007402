// Package workloadcsv reads charter's own workload format: a CSV file with one row for each step.
package workloadcsv

import (
	"charter/internal/format/table"
	"charter/internal/format/textfile"
	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

// Recognizes reports whether one of the first lines names a column.
func Recognizes(text string) bool { return schema.Recognizes(text) }

// Read returns the jobs in text. Each error begins with name and a line.
func Read(name, text string) (*workload.Workload, error) {
	file, err := schema.Parse(name, text)
	if err != nil {
		return nil, err
	}
	rows := textfile.RowsHint(text)
	r := &reader{
		name:    name,
		places:  make([]place, 0, rows),
		steps:   make([]job.Step, 0, rows),
		actual:  make([]unit.Duration, 0, rows),
		jobs:    make([]workload.Job, 0, rows),
		rowByID: make(map[string]int, rows),
	}
	if file.Has("job") {
		r.jobByName = map[string]firstRow{}
	}
	if err := file.Each(r.addRow); err != nil {
		return nil, err
	}
	return r.assemble()
}

type reader struct {
	name string

	// One of each for a row. Jobs get slices of these, and so need no allocations of their own.
	places []place
	steps  []job.Step
	actual []unit.Duration

	jobs      []workload.Job
	rowByID   map[string]int
	jobByName map[string]firstRow // nil if there is no job column
	overruns  workload.Tally
}

// place is where a row stands in the file and among the others.
type place struct {
	line  int
	job   int
	after string
}

// firstRow is what the later rows of a job need from its first.
type firstRow struct {
	job   int
	terms terms
}

func (r *reader) errorf(line int, column, format string, args ...any) error {
	return table.Errorf(r.name, line, column, format, args...)
}

func (r *reader) addRow(line int, row *row) error {
	if column, problem := row.complete(); column != "" {
		return r.errorf(line, column, "%s", problem)
	}
	if first, repeated := r.rowByID[row.step.Name]; repeated {
		return r.errorf(line, "id", "%.40q is also on line %d; give each row its own id", row.step.Name, r.places[first].line)
	}
	owner, err := r.jobOfRow(line, row.job, row.terms)
	if err != nil {
		return err
	}
	if row.hasBudget {
		r.jobs[owner].OwnBudget = true
	}
	if row.step.Limit > 0 && row.actual > row.step.Limit {
		r.overruns.Add(line)
	}
	r.rowByID[row.step.Name] = len(r.places)
	r.places = append(r.places, place{line, owner, row.after})
	r.steps = append(r.steps, row.step)
	r.actual = append(r.actual, row.actual)
	return nil
}

// jobOfRow returns the index of the row's job, which it adds if this is its first row.
func (r *reader) jobOfRow(line int, name string, t terms) (int, error) {
	if first, found := r.jobByName[name]; found {
		if column := t.differingColumn(first.terms); column != "" {
			return 0, r.errorf(line, column, "differs from line %d; every row of job %.40q must give the same value",
				r.jobs[first.job].Line, name)
		}
		return first.job, nil
	}
	if r.jobByName != nil {
		r.jobByName[name] = firstRow{len(r.jobs), t}
	}
	r.jobs = append(r.jobs, workload.Job{
		Name: name, Line: line, Submit: t.submit,
		Spec: job.Spec{
			Name: name, Kind: t.kind, Start: t.start, Deadline: t.deadline,
			Budget: t.budget, MaxPrice: t.maxPrice, Goal: t.goal, Arch: t.arch, Burstable: t.burstable,
		},
	})
	return len(r.jobs) - 1, nil
}
