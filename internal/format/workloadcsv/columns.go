package workloadcsv

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"charter/internal/format/table"
	"charter/internal/job"
	"charter/internal/unit"
)

// row is one line of the file, as values.
type row struct {
	step   job.Step
	actual unit.Duration
	after  string
	job    string
	image  job.Image
	terms  terms

	hasDuration, hasActual, hasStart, hasDeadline, hasBudget, hasImageSize bool
}

// terms are the columns that belong to the job, and so must agree on all its rows.
type terms struct {
	submit, start, deadline unit.Time
	budget, maxPrice        unit.Money
	kind                    job.Kind
	goal                    job.Goal
	arch                    string
	burstable               bool
}

// differingColumn names a column in which t and o disagree, or returns "" if there is none.
func (t terms) differingColumn(o terms) string {
	switch {
	case t.submit != o.submit:
		return "submit"
	case t.start != o.start:
		return "start"
	case t.deadline != o.deadline:
		return "deadline"
	case t.budget != o.budget:
		return "budget"
	case t.maxPrice != o.maxPrice:
		return "max_price"
	case t.kind != o.kind:
		return "kind"
	case cmp.Or(t.goal, job.Cheapest) != cmp.Or(o.goal, job.Cheapest):
		return "goal"
	case cmp.Or(t.arch, job.AMD64) != cmp.Or(o.arch, job.AMD64):
		return "arch"
	case t.burstable != o.burstable:
		return "burstable"
	}
	return ""
}

var schema = table.Schema[row]{
	Columns: columns,
	Blank:   row{step: job.Step{Nodes: 1, Need: unit.Resources{CPUs: unit.CPU}, Interrupt: job.Never}},
}

var columns = []table.Column[row]{
	{Name: "id", Required: true, Read: func(r *row, text string) error { r.step.Name = text; return nil }},
	{Name: "job", Read: func(r *row, text string) error { r.job = text; return checkLength(text) }},
	{Name: "kind", Read: func(r *row, text string) (err error) { r.terms.kind, err = job.ParseKind(text); return err }},
	{Name: "submit", Read: func(r *row, text string) error { return readTime(&r.terms.submit, text) }},
	{Name: "start", Read: func(r *row, text string) error { r.hasStart = true; return readTime(&r.terms.start, text) }},
	{Name: "deadline", Read: func(r *row, text string) error { r.hasDeadline = true; return readTime(&r.terms.deadline, text) }},
	{Name: "budget", Read: func(r *row, text string) (err error) {
		r.hasBudget = true
		r.terms.budget, err = unit.ParseMoney(text)
		return err
	}},
	{Name: "max_price", Read: func(r *row, text string) (err error) { r.terms.maxPrice, err = job.ParseMaxPrice(text); return err }},
	{Name: "goal", Read: func(r *row, text string) (err error) { r.terms.goal, err = job.ParseGoal(text); return err }},
	{Name: "arch", Read: func(r *row, text string) (err error) { r.terms.arch, err = job.ParseArch(text); return err }},
	{Name: "burstable", Read: func(r *row, text string) (err error) { r.terms.burstable, err = unit.ParseBool(text); return err }},
	{Name: "duration", Required: true, Read: (*row).readDuration},
	{Name: "estimate", Read: func(r *row, text string) error { return readTime(&r.step.Estimate, text) }},
	{Name: "actual", Read: (*row).readActual},
	{Name: "nodes", Read: func(r *row, text string) (err error) {
		r.step.Nodes, err = unit.ParseCount(text, 1, job.MaxNodes)
		return err
	}},
	{Name: "cpus", Read: func(r *row, text string) (err error) { r.step.Need.CPUs, err = unit.ParseCPUs(text); return err }},
	{Name: "memory", Read: func(r *row, text string) error { return readSize(&r.step.Need.Memory, text) }},
	{Name: "gpus", Read: func(r *row, text string) (err error) {
		r.step.GPUType, r.step.Need.GPUs, err = job.ParseGPUs(text)
		return err
	}},
	{Name: "pool", Read: func(r *row, text string) error { r.step.Pool = text; return nil }},
	{Name: "array", Read: func(r *row, text string) (err error) { r.step.Array, err = job.ParseArray(text); return err }},
	{Name: "after", Read: func(r *row, text string) error { r.after = text; return nil }},
	{Name: "retries", Read: func(r *row, text string) (err error) {
		r.step.Retries, err = unit.ParseCount(text, 0, job.MaxRetries)
		return err
	}},
	{Name: "interrupt", Read: func(r *row, text string) (err error) { r.step.Interrupt, err = job.ParseInterrupt(text); return err }},
	{Name: "image", Read: func(r *row, text string) error { r.image.Name = text; return checkLength(text) }},
	{Name: "image_size", Read: func(r *row, text string) error { r.hasImageSize = true; return readSize(&r.image.Size, text) }},
	{Name: "profile", Read: func(r *row, text string) (err error) { r.step.Profile, err = job.ParseProfile(text); return err }},
}

// columnOfField names the columns that job.FieldError knows by another name.
var columnOfField = map[string]string{"time": "duration", "at": "start", "name": "id", "max-price": "max_price"}

// readTime reads seconds, or a duration with its units.
func readTime[T unit.Time | unit.Duration](into *T, text string) error {
	ms, err := unit.ParseSeconds(text)
	if err != nil {
		d, unitsErr := unit.ParseDuration(text)
		if unitsErr != nil {
			return err
		}
		ms = int64(d)
	}
	*into = T(ms)
	return nil
}

func (r *row) readDuration(text string) error {
	if r.hasDuration = true; strings.EqualFold(text, "none") {
		return nil
	}
	if err := readTime(&r.step.Limit, text); err != nil {
		return err
	}
	if r.step.Limit == 0 {
		return errors.New("a limit must be at least 0.001 seconds; write none for no limit")
	}
	return nil
}

func (r *row) readActual(text string) error {
	r.hasActual = true
	if err := readTime(&r.actual, text); err != nil {
		return err
	}
	if r.actual > unit.MaxDuration {
		return fmt.Errorf("%v is too long; the most is %v", r.actual, unit.MaxDuration)
	}
	return nil
}

// readSize takes a bare 0, which programs write for "no figure" and is the same in every unit.
func readSize(into *unit.Bytes, text string) (err error) {
	if text != "0" {
		*into, err = unit.ParseBytes(text)
	}
	return err
}

func checkLength(text string) error {
	if len(text) > job.MaxNameBytes {
		return fmt.Errorf("%d bytes is too long; the most is %d", len(text), job.MaxNameBytes)
	}
	return nil
}

// complete fills in the values that follow from others. If one is missing, it names its column.
func (r *row) complete() (column, problem string) {
	switch {
	case r.step.Name == "":
		return "id", "empty; give each row its own id"
	case !r.hasDuration:
		return "duration", "empty; give the time limit in seconds, or none"
	case r.step.Limit == 0 && !r.hasActual:
		return "actual", "empty; a task with no limit needs its run time"
	case r.terms.kind == job.Reservation && !r.hasStart:
		return "start", "empty; a reservation needs the time at which it starts"
	case r.image.Name != "" && !r.hasImageSize:
		return "image_size", "empty; an image needs its size, as in 2GiB"
	case r.image.Name == "" && r.image.Size > 0:
		return "image", "empty; name the image that has this size"
	}
	if r.image.Name != "" {
		r.step.Image = new(r.image)
	}
	if !r.hasActual {
		r.actual = r.step.Limit
	}
	if r.job == "" {
		r.job = r.step.Name
	}
	if r.terms.kind == "" {
		if r.terms.kind = job.BestEffort; r.hasDeadline {
			r.terms.kind = job.Deadline
		}
	}
	return "", ""
}
