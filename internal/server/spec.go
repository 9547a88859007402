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

// buildSpec parses a request and fills in its defaults. The spec has yet to pass validate.
func buildSpec(r api.JobRequest, s *site.Site) (*job.Spec, error) {
	spec := &job.Spec{Name: r.Name, Dir: r.Dir, Env: r.Env, After: convert[job.ID](r.After), Notify: r.Notify, Burstable: r.Burstable}
	if r.Away {
		spec.Env = r.Exported()
	}
	if err := cmp.Or(
		buildSteps(spec, &r, s),
		checkProcess(r),
		checkInputs(r),
		setKind(spec, r),
		parseField("budget", r.Budget, unit.ParseMoney, &spec.Budget),
		parseField("max_price", r.MaxPrice, job.ParseMaxPrice, &spec.MaxPrice),
		parseField("range", string(r.Range), parseMethod, new(api.Method)),
		parseField("goal", r.Goal, job.ParseGoal, &spec.Goal),
		parseField("arch", r.Arch, job.ParseArch, &spec.Arch),
	); err != nil {
		return nil, err
	}
	setTravel(spec, &r, s)
	return spec, nil
}

// setTravel says where a job's folder is seen, and whether anything must go along.
func setTravel(spec *job.Spec, r *api.JobRequest, s *site.Site) {
	leaves, needsFolder := travel(r, spec, s)
	var seenBy []string
	for i := range s.Pools {
		if pool := &s.Pools[i]; !needsFolder && pool.Driver == site.SSHDriver && driver.Shares(pool, r.Dir) {
			seenBy = append(seenBy, pool.Name)
		}
	}
	// A rehearsal's machines are this one, and those that are only quoted run nothing.
	for i := 0; i < len(s.Clouds) && !needsFolder; i++ {
		seenBy = append(seenBy, s.Clouds[i].Name)
	}
	// A set-up, a container and what earlier jobs made elsewhere are staged and cleared like a folder, even on this machine.
	staged := len(r.After) > 0 && slices.ContainsFunc(s.Pools, func(p site.Pool) bool { return p.Driver == site.SSHDriver })
	for i := range spec.Steps {
		step := &spec.Steps[i]
		step.Tied, step.SeenBy, staged = !needsFolder, seenBy, staged || step.Setup != "" || step.Container != ""
	}
	if leaves || staged {
		spec.Cargo = &job.Cargo{Env: exportedNames(r), Away: r.Away}
	}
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
	if !filepath.IsAbs(r.Dir) {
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
