package job_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"charter/internal/job"
	"charter/internal/unit"
)

const validatedAt = unit.Time(100 * unit.Hour)

func validSpec() *job.Spec {
	step := job.Step{Nodes: 1, Need: unit.Resources{CPUs: unit.CPU}, Limit: unit.Hour, Interrupt: job.Never}
	return &job.Spec{Kind: job.Deadline, Deadline: validatedAt.Add(unit.Day), Steps: []job.Step{step, step}}
}

func TestValidateTheJob(t *testing.T) {
	const now = validatedAt
	for _, c := range []struct {
		kind            job.Kind
		start, deadline unit.Time
		field           string // empty if valid
	}{
		{job.BestEffort, 0, 0, ""},
		{job.BestEffort, now - 1, 0, ""},
		{job.BestEffort, -1, 0, "start"},
		{job.BestEffort, now.Add(job.Horizon + 1), 0, "start"},
		{job.BestEffort, 0, now + 1, "deadline"},
		{job.Immediate, 0, 0, ""},
		{job.Immediate, now + 1, 0, "start"},
		{job.Reservation, now, 0, ""},
		{job.Reservation, now - 1, 0, "at"},
		{job.Reservation, 0, 0, "at"},
		{job.Reservation, math.MaxInt64, 0, "at"},
		{job.Deadline, now + 1, now.Add(job.Horizon), ""},
		{job.Deadline, 0, 0, "deadline"},
		{job.Deadline, 0, now, "deadline"},
		{job.Deadline, 0, math.MinInt64, "deadline"},
		{job.Deadline, 0, now.Add(job.Horizon + 1), "deadline"},
		{job.Deadline, now + 5, now + 5, "deadline"},
		{"", 0, 0, "kind"},
	} {
		spec := validSpec()
		spec.Kind, spec.Start, spec.Deadline = c.kind, c.start, c.deadline
		checkFault(t, spec, c.field)
	}
}

func TestValidateEachField(t *testing.T) {
	array := func(runs ...job.Run) *job.Array { return &job.Array{Runs: runs} }
	for field, changes := range map[string][]func(*job.Spec, *job.Step){
		"": {
			func(s *job.Spec, step *job.Step) { s.Goal, s.Arch, step.Profile = job.Soonest, job.AnyArch, "io" },
			func(s *job.Spec, step *job.Step) { s.After, step.After = []job.ID{7, 3}, []int{0} },
			func(s *job.Spec, step *job.Step) {
				s.Kind, s.Deadline, step.Limit, step.Estimate = job.BestEffort, 0, 0, unit.Day
			},
		},
		"budget":    {func(s *job.Spec, _ *job.Step) { s.Budget = -1 }},
		"max-price": {func(s *job.Spec, _ *job.Step) { s.MaxPrice = -1 }},
		"goal":      {func(s *job.Spec, _ *job.Step) { s.Goal = "best" }},
		"arch":      {func(s *job.Spec, _ *job.Step) { s.Arch = "x86_64" }},
		"profile": {
			func(_ *job.Spec, step *job.Step) { step.Profile = "CPU" },
			func(_ *job.Spec, step *job.Step) { step.Profile = "a\nb" },
		},
		"steps": {func(s *job.Spec, _ *job.Step) { s.Steps = nil }},
		"name":  {func(s *job.Spec, _ *job.Step) { s.Name = strings.Repeat("x", job.MaxNameBytes+1) }},
		"dir":   {func(s *job.Spec, _ *job.Step) { s.Dir = "/a\x00" }},
		"env":   {func(s *job.Spec, _ *job.Step) { s.Env = make([]string, job.MaxEnvBytes+2) }},
		"after": {
			func(s *job.Spec, _ *job.Step) { s.After = []job.ID{0} },
			func(s *job.Spec, _ *job.Step) { s.After = []job.ID{2, 1, 2} },
			func(_ *job.Spec, step *job.Step) { step.After = []int{1} },
			func(_ *job.Spec, step *job.Step) { step.After = []int{-1} },
			func(_ *job.Spec, step *job.Step) { step.After = []int{0, 0} },
		},
		"nodes":  {func(_ *job.Spec, step *job.Step) { step.Nodes = 0 }},
		"cpus":   {func(_ *job.Spec, step *job.Step) { step.Need.CPUs = 0 }},
		"memory": {func(_ *job.Spec, step *job.Step) { step.Need.Memory = math.MinInt64 }},
		"gpus": {
			func(_ *job.Spec, step *job.Step) { step.Need.GPUs = unit.MaxGPUs + 1 },
			func(_ *job.Spec, step *job.Step) { step.GPUType = "V100" },
		},
		"time": {
			func(_ *job.Spec, step *job.Step) { step.Limit = 0 },
			func(_ *job.Spec, step *job.Step) { step.Limit = math.MaxInt64 },
		},
		"estimate":  {func(_ *job.Spec, step *job.Step) { step.Estimate = step.Limit + 1 }},
		"grace":     {func(_ *job.Spec, step *job.Step) { step.Grace = -1 }},
		"retries":   {func(_ *job.Spec, step *job.Step) { step.Retries = job.MaxRetries + 1 }},
		"interrupt": {func(_ *job.Spec, step *job.Step) { step.Interrupt = "" }},
		"command":   {func(_ *job.Spec, step *job.Step) { step.Command = []string{"echo", "\x00"} }},
		"array": {
			func(_ *job.Spec, step *job.Step) { step.Array = array() },
			func(_ *job.Spec, step *job.Step) { step.Array = array(job.Run{Count: 2}) },
			func(_ *job.Spec, step *job.Step) { step.Array = array(job.Run{Count: 3, Stride: math.MaxInt64}) },
			func(_ *job.Spec, step *job.Step) { step.Array = array(job.Run{Count: math.MaxInt64, Stride: 1}) },
			func(_ *job.Spec, step *job.Step) { step.Array = array(job.Run{Count: job.MaxTasks, Stride: 1}) },
		},
	} {
		for _, change := range changes {
			spec := validSpec()
			change(spec, &spec.Steps[1])
			checkFault(t, spec, field)
		}
	}
}

func checkFault(t *testing.T, spec *job.Spec, field string) {
	t.Helper()
	err := spec.Validate(validatedAt)
	if fault, ok := errors.AsType[*job.FieldError](err); ok && fault.Field != field || !ok && (err != nil || field != "") {
		t.Errorf("%s job from %d to %d: got %v, want a fault in %q", spec.Kind, spec.Start, spec.Deadline, err, field)
	}
}

func TestAFaultNamesItsStep(t *testing.T) {
	spec := validSpec()
	spec.Steps[1].Name, spec.Steps[1].Nodes = "align", 0
	fault, _ := errors.AsType[*job.FieldError](spec.Validate(validatedAt))
	if want := `nodes: in step "align", 0 is out of range; give from 1 to 1000000`; fault.Error() != want || fault.Step != 1 {
		t.Errorf("got %v in step %d", fault, fault.Step)
	}
}

func TestValidateAllocatesNothing(t *testing.T) {
	spec := validSpec()
	if n := testing.AllocsPerRun(10, func() { _ = spec.Validate(validatedAt) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
