// Package workloadcsv reads charter's own workload format: a CSV file with one row for each step.
package workloadcsv

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

// Read returns the jobs in text. Each error begins with name and a line.
func Read(name, text string) (*workload.Workload, error) {
	h, found := findHeader(text)
	if !found {
		return nil, fmt.Errorf("%s:1: no header; start the file with the names of its columns, as in id,submit,duration", name)
	}
	rows := workload.RowsHint(text)
	r := &reader{
		name:    name,
		places:  make([]place, 0, rows),
		steps:   make([]job.Step, 0, rows),
		actual:  make([]unit.Duration, 0, rows),
		jobs:    make([]workload.Job, 0, rows),
		rowByID: make(map[string]int, rows),
	}
	if err := r.readRows(text, h); err != nil {
		return nil, err
	}
	return r.assemble()
}

type reader struct {
	name   string
	layout layout
	row    row // the one being read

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
	return fmt.Errorf("%s:%d: column %s: %w", r.name, line, column, fmt.Errorf(format, args...))
}

func (r *reader) readRows(text string, h header) error {
	source := newCSVReader(text[h.offset:], h.delimiter)
	for {
		cells, err := source.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("%s:%d: %w; put the whole cell in quotes, and double each quote inside it",
				r.name, h.line-1+syntax.StartLine, syntax.Err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		line, _ := source.FieldPos(0)
		read := r.readRow
		if r.layout == nil {
			read = r.readHeader
		}
		if err := read(h.line-1+line, cells); err != nil {
			return err
		}
	}
}

func (r *reader) readHeader(line int, cells []string) (err error) {
	if r.layout, err = readLayout(cells); err != nil {
		return fmt.Errorf("%s:%d: %w", r.name, line, err)
	}
	if r.layout.has("job") {
		r.jobByName = map[string]firstRow{}
	}
	return nil
}

func (r *reader) readRow(line int, cells []string) error {
	if !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
		return nil
	}
	if len(cells) < len(r.layout) {
		return fmt.Errorf("%s:%d: the row ends after %d of the header's %d columns; give every cell, even an empty one",
			r.name, line, len(cells), len(r.layout))
	}
	r.row = blankRow
	for i, cell := range cells {
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
		case i < len(r.layout) && r.layout[i] != nil:
			if err := r.layout[i].read(&r.row, cell); err != nil {
				return r.errorf(line, r.layout[i].name, "%w", err)
			}
		case i > 0: // a first column without a name holds row numbers, as pandas and R write them
			return r.errorf(line, strconv.Itoa(i+1), "%.40q has no name above it; name the column, or quote a cell that holds the separator", cell)
		}
	}
	if column, problem := r.row.complete(); column != "" {
		return r.errorf(line, column, "%s", problem)
	}
	return r.addRow(line)
}

func (r *reader) addRow(line int) error {
	row := &r.row
	if first, repeated := r.rowByID[row.step.Name]; repeated {
		return r.errorf(line, "id", "%.40q is also on line %d; give each row its own id", row.step.Name, r.places[first].line)
	}
	owner, err := r.jobOfRow(line)
	if err != nil {
		return err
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
func (r *reader) jobOfRow(line int) (int, error) {
	name, t := r.row.job, r.row.terms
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
		Spec: job.Spec{Name: name, Kind: t.kind, Start: t.start, Deadline: t.deadline, Budget: t.budget},
	})
	return len(r.jobs) - 1, nil
}
