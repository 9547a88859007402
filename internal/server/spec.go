package server

import (
	"cmp"
	"encoding/base64"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"charter/api"
	"charter/internal/driver"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// buildSpec parses a request and fills in its defaults. The spec has yet to pass Validate.
func buildSpec(r api.JobRequest, s *site.Site) (*job.Spec, error) {
	step := job.Step{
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
	spec := &job.Spec{Name: r.Name, Dir: r.Dir, Env: r.Env, After: convert[job.ID](r.After), Notify: r.Notify}
	if r.Away {
		spec.Env = r.Exported()
	}
	// A set-up, a container and what earlier jobs made elsewhere are staged and cleared like a folder, even on this machine.
	leaves, needsFolder := travel(&r, &step, s)
	for i := range s.Pools {
		if pool := &s.Pools[i]; !needsFolder && pool.Driver == site.SSHDriver && driver.Shares(pool, r.Dir) {
			step.SeenBy = append(step.SeenBy, pool.Name)
		}
	}
	inherits := len(r.After) > 0 && slices.ContainsFunc(s.Pools, func(p site.Pool) bool { return p.Driver == site.SSHDriver })
	if step.Tied = !needsFolder; leaves || inherits || step.Setup != "" || step.Container != "" {
		spec.Cargo = &job.Cargo{Env: exportedNames(&r), Away: r.Away}
	}
	parseGPUs := func(text string) (n int64, err error) {
		step.GPUType, n, err = job.ParseGPUs(text)
		return n, err
	}
	if err := cmp.Or(
		checkProcess(r),
		checkInputs(r),
		setKind(spec, r),
		parseField("time", r.Time, parseLimit, &step.Limit),
		parseField("estimate", r.Estimate, unit.ParseDuration, &step.Estimate),
		parseField("grace", r.Grace, unit.ParseDuration, &step.Grace),
		parseField("budget", r.Budget, unit.ParseMoney, &spec.Budget),
		parseField("cpus", r.CPUs, unit.ParseCPUs, &step.Need.CPUs),
		parseField("memory", r.Memory, unit.ParseBytes, &step.Need.Memory),
		parseField("gpus", r.GPUs, parseGPUs, &step.Need.GPUs),
		parseField("array", r.Array, job.ParseArray, &step.Array),
		parseField("interrupt", r.Interrupt, job.ParseInterrupt, &step.Interrupt),
		parseField("signal", r.Signal, job.ParseSignal, &step.Signal),
	); err != nil {
		return nil, err
	}
	spec.Steps = []job.Step{step}
	return spec, nil
}

// decodeBase64 gives a request its real strings.
func decodeBase64(r *api.JobRequest) (err error) {
	if !r.Base64 {
		return nil
	}
	r.Base64 = false
	for field, text := range r.Exact() {
		err = cmp.Or(err, parseField(field, *text, fromBase64, text))
	}
	return err
}

func fromBase64(text string) (string, error) {
	raw, err := base64.StdEncoding.DecodeString(text)
	return string(raw), err
}

// checkProcess asks for what a real task needs and a simulated one does not.
func checkProcess(r api.JobRequest) error {
	switch {
	case len(r.Command) == 0 || r.Command[0] == "":
		return invalid("command", "there is nothing to run; give a program and its arguments")
	case !filepath.IsAbs(r.Dir):
		return invalid("dir", "%.100q is not an absolute path; give the folder to run in, starting with /", r.Dir)
	}
	for i, variable := range r.Env {
		// By its position, since the text may be a secret.
		if !strings.Contains(variable, "=") || strings.Contains(variable, "\x00") {
			return invalid("env", "item %d is not a variable; write NAME=VALUE, with no NUL byte", i+1)
		}
	}
	return nil
}

// checkInputs checks what only the client acts on, so that it is at fault on every site or on none.
func checkInputs(r api.JobRequest) error {
	if err := job.CheckPaths("input", r.Input...); err != nil {
		return rejected(err)
	}
	return parseField("folder_limit", r.FolderLimit, unit.ParseBytes, new(unit.Bytes))
}

func setKind(spec *job.Spec, r api.JobRequest) error {
	spec.Start, spec.Deadline = moment(r.Start), moment(r.Deadline)
	at, deadline, start := !r.At.IsZero(), !r.Deadline.IsZero(), !r.Start.IsZero()
	switch {
	case r.Now && (at || deadline || start):
		return invalid("now", "a job that starts now takes no at, start or deadline; leave one out")
	case at && (deadline || start):
		return invalid("at", "a reservation takes no start or deadline; for a window, give those two without at")
	case r.Now:
		spec.Kind = job.Immediate
	case at:
		spec.Kind, spec.Start = job.Reservation, moment(r.At)
	case deadline:
		spec.Kind = job.Deadline
	default:
		spec.Kind = job.BestEffort
	}
	return nil
}

// parseField sets a value from its text, and leaves it alone if there is none.
func parseField[T any](field, text string, parse func(string) (T, error), into *T) error {
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return invalid(field, "%v", err)
	}
	*into = value
	return nil
}

// parseLimit refuses zero, which the engine would take for no limit.
func parseLimit(text string) (unit.Duration, error) {
	limit, err := unit.ParseDuration(text)
	if err == nil && limit == 0 {
		err = errors.New("a task needs some time to run; give more than zero, or leave it out")
	}
	return limit, err
}

// moment returns zero only for a time that was not given.
func moment(t time.Time) unit.Time {
	if t.IsZero() {
		return 0
	}
	return max(unit.FromTime(t), 1)
}

func convert[To, From ~int64](from []From) []To {
	var to []To
	for _, value := range from {
		to = append(to, To(value))
	}
	return to
}
