package server

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"charter/api"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

func buildSteps(spec *job.Spec, r *api.JobRequest, s *site.Site) error {
	if len(r.Steps) == 0 {
		step, err := buildStep(r.Step(), s)
		spec.Steps = []job.Step{step}
		return err
	}
	own := reflect.ValueOf(r.Step())
	for field, value := range own.Fields() {
		if !value.IsZero() {
			return invalid(jsonName(field), "the job has steps; give it to each step that needs it")
		}
	}
	earlier := make(map[string]int, len(r.Steps))
	for i, asked := range r.Steps {
		step, err := buildStep(asked, s)
		if err = cmp.Or(err, link(&step, asked.After, earlier)); err != nil {
			return inStep(i, rejected(err))
		}
		spec.Steps, earlier[step.Name] = append(spec.Steps, step), i
	}
	return nil
}

func buildStep(r api.StepRequest, s *site.Site) (job.Step, error) {
	step := job.Step{
		Name:      r.Name,
		Command:   r.Command,
		Pool:      r.Pool,
		Nodes:     cmp.Or(r.Nodes, 1),
		Need:      unit.Resources{CPUs: unit.CPU},
		Grace:     s.Grace,
		Retries:   r.Retries,
		Interrupt: job.Never,
		Trust:     r.TrustCheckpoint,

		Outputs: r.Output, CheckpointDir: r.CheckpointDir, Setup: r.Setup, Container: r.Image,
	}
	if len(r.Command) == 0 || r.Command[0] == "" {
		return step, invalid("command", "there is nothing to run; give a program and its arguments")
	}
	parseGPUs := func(text string) (n int64, err error) {
		step.GPUType, n, err = job.ParseGPUs(text)
		return n, err
	}
	err := cmp.Or(
		parseField("time", r.Time, parseLimit, &step.Limit),
		parseField("estimate", r.Estimate, unit.ParseDuration, &step.Estimate),
		parseField("grace", r.Grace, unit.ParseDuration, &step.Grace),
		parseField("profile", r.Profile, job.ParseProfile, &step.Profile),
		parseField("cpus", r.CPUs, unit.ParseCPUs, &step.Need.CPUs),
		parseField("memory", r.Memory, unit.ParseBytes, &step.Need.Memory),
		parseField("gpus", r.GPUs, parseGPUs, &step.Need.GPUs),
		parseField("array", r.Array, job.ParseArray, &step.Array),
		parseField("interrupt", r.Interrupt, job.ParseInterrupt, &step.Interrupt),
		parseField("signal", r.Signal, job.ParseSignal, &step.Signal),
	)
	return step, err
}

// link makes a step wait for some of those before it, whose indexes are given by name.
func link(step *job.Step, after []string, earlier map[string]int) error {
	if _, taken := earlier[step.Name]; taken || step.Name == "" {
		return invalid("name", "give each step a name of its own")
	}
	for _, name := range after {
		parent, found := earlier[name]
		if !found {
			return invalid("after", "no step before this one is called %.100q; list each step after those that it waits for", name)
		}
		step.After = append(step.After, parent)
	}
	slices.Sort(step.After)
	step.After = slices.Compact(step.After)
	return nil
}

// inStep makes an error name the step of a graph that its field is in.
func inStep(i int, err *api.Error) *api.Error {
	err.Field = fmt.Sprintf("steps[%d].%s", i, err.Field)
	return err
}

func validate(spec *job.Spec, now unit.Time) error {
	err := spec.Validate(now)
	if err == nil {
		return nil
	}
	problem := rejected(err)
	// A job's name and after are its own. Those of its steps have been checked.
	_, ofStep := fieldTypes(reflect.TypeFor[api.StepRequest]())[problem.Field]
	if fault, ok := errors.AsType[*job.FieldError](err); ok && isGraph(spec) && ofStep && fault.Field != "name" && fault.Field != "after" {
		return inStep(fault.Step, problem)
	}
	return problem
}
