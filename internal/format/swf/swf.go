// Package swf reads job logs in the Standard Workload Format of the Parallel Workloads Archive.
//
// A log counts processors and says little of nodes, so each processor becomes a host of one CPU.
package swf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charter/internal/format/textfile"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// Recognizes reports whether the first line that is not a comment is a row of numbers.
func Recognizes(text string) bool {
	const enough = 5 // so that a row that is cut short gets this package's message
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != ';' {
			var f fields
			return f.split(line) >= enough && !slices.ContainsFunc(f.text[:enough], func(s string) bool { return !isNumber(s) })
		}
	}
	return strings.Contains(text, ";")
}

// Read returns a best-effort job for each row that ran, and the site that the header describes.
func Read(name, text string) (*workload.Workload, error) {
	rows := textfile.RowsHint(text)
	r := reader{
		jobs:   make([]workload.Job, 0, rows),
		steps:  map[shape][]job.Step{},
		actual: make([]unit.Duration, 0, rows),
	}
	for line := range strings.Lines(text) {
		r.line++
		if err := r.readLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, r.line, err)
		}
	}
	return r.finish(), nil
}

type reader struct {
	line               int
	maxProcs, maxNodes int // from the header; zero if it does not say
	widest             int

	jobs   []workload.Job
	steps  map[shape][]job.Step // which jobs share, since a log has few shapes
	actual []unit.Duration      // job i gets actual[i], so that a row costs no allocation

	cancelled, partial, empty, incomplete, tooWide, tooLong workload.Tally // left out
	clamped, unlimited                                      workload.Tally // changed
}

type shape struct {
	processors int
	limit      unit.Duration
}

func (r *reader) readLine(line string) error {
	if line == "" {
		return nil
	}
	if comment, found := strings.CutPrefix(line, ";"); found {
		return r.readHeader(comment)
	}
	row, err := parseRecord(line)
	if err != nil {
		return err
	}
	processors := row.given
	if processors <= 0 {
		processors = row.asked
	}
	if reason := r.reasonToLeaveOut(row, processors); reason != nil {
		reason.Add(r.line)
		return nil
	}
	return r.add(row, processors)
}

// readHeader reads a line such as "MaxNodes: 338 (batch partition)". The header ends at the first job.
func (r *reader) readHeader(comment string) (err error) {
	key, value, _ := strings.Cut(comment, ":")
	var size *int
	switch strings.ToLower(strings.TrimSpace(key)) {
	case "maxprocs":
		size = &r.maxProcs
	case "maxnodes":
		size = &r.maxNodes
	}
	words := strings.Fields(value)
	if size == nil || len(r.jobs) > 0 || len(words) == 0 || isUnknown(words[0]) {
		return nil
	}
	if *size, err = unit.ParseCount(words[0], 0, site.MaxHosts); err != nil {
		return fmt.Errorf("%s: %w", strings.TrimSpace(key), err)
	}
	return nil
}

func (r *reader) reasonToLeaveOut(row record, processors int) *workload.Tally {
	switch {
	case row.status == statusCancelled && row.runTime <= 0:
		return &r.cancelled
	case statusFirstPart <= row.status && row.status <= statusLastPart:
		return &r.partial
	case row.runTime <= 0:
		return &r.empty
	case row.submit < 0 || processors <= 0:
		return &r.incomplete
	case processors > cmp.Or(r.maxProcs, r.maxNodes, site.MaxHosts):
		return &r.tooWide
	case row.runTime > unit.MaxDuration:
		return &r.tooLong
	}
	return nil
}

func (r *reader) add(row record, processors int) error {
	if len(row.id) > job.MaxNameBytes {
		return fmt.Errorf("the job number is too long; the most is %d digits", job.MaxNameBytes)
	}
	limit, actual := row.timeAsked, row.runTime
	switch {
	case limit <= 0 || limit > unit.MaxDuration: // some logs write a huge number for "none"
		limit = actual
		r.unlimited.Add(r.line)
	case actual > limit:
		actual = limit
		r.clamped.Add(r.line)
	}
	r.widest = max(r.widest, processors)
	r.actual = append(r.actual, actual)
	steps := r.steps[shape{processors, limit}]
	if steps == nil {
		steps = []job.Step{{Nodes: processors, Need: unit.Resources{CPUs: unit.CPU}, Limit: limit, Interrupt: job.Never}}
		r.steps[shape{processors, limit}] = steps
	}
	r.jobs = append(r.jobs, workload.Job{
		Name: row.id, Line: r.line, Submit: row.submit, Spec: job.Spec{Name: row.id, Kind: job.BestEffort, Steps: steps},
	})
	return nil
}

func (r *reader) finish() *workload.Workload {
	for i := range r.jobs {
		r.jobs[i].Actual = r.actual[i : i+1 : i+1]
	}
	hosts := cmp.Or(r.maxProcs, r.maxNodes, r.widest, 1)
	w := &workload.Workload{Jobs: r.jobs, Site: site.Uniform(hosts, unit.Resources{CPUs: unit.CPU})}
	w.Sort()
	switch {
	case r.maxProcs == 0 && r.maxNodes == 0:
		w.Notes = append(w.Notes, fmt.Sprintf("the header has no MaxProcs or MaxNodes, so the widest job gives the processors: %d", hosts))
	case r.maxProcs == 0:
		w.Notes = append(w.Notes, fmt.Sprintf("the header has no MaxProcs, so MaxNodes gives the processors: %d", hosts))
	}
	w.Note(r.cancelled, "left out: cancelled before starting")
	w.Note(r.partial, "left out: part of a job that has its own row")
	w.Note(r.empty, "left out: run time zero or unknown")
	w.Note(r.incomplete, "left out: submit time or processors unknown")
	w.Note(r.tooWide, "left out: wider than the machine")
	w.Note(r.tooLong, fmt.Sprintf("left out: run time over %v", unit.MaxDuration))
	w.Note(r.clamped, "clamped: ran past the time asked")
	w.Note(r.unlimited, "given the run time as the limit: time asked unknown")
	return w
}
