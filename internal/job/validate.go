package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"charter/internal/unit"
)

// Horizon is how far ahead one may book.
const Horizon = 5 * unit.Year

// The most that one job may hold.
const (
	MaxTasks   = 1_000_000 // in all its steps
	MaxNodes   = 1_000_000
	MaxRetries = 1000
	MaxAfter   = 100_000       // jobs that it waits for
	MaxIndex   = 1_000_000_000 // of a task in an array
	MaxRuns    = 10_000        // in one array, since Array.At walks them

	MaxNameBytes    = 256 // of a job, step, pool, profile or GPU type
	MaxDirBytes     = 4096
	MaxCommandBytes = 1 << 20 // of one step
	MaxEnvBytes     = 1 << 20
)

var errTooManyTasks = fmt.Errorf("more than %d tasks; split them into several jobs", MaxTasks)

// FieldError says what is wrong with a Spec. The caller knows where the value came from, and names the place.
type FieldError struct {
	Field   string // the flag's name without its dashes
	Problem string
	Step    int // the index of the step at fault; zero for a field of the whole job
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func invalid(field, format string, args ...any) *FieldError {
	return &FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// Validate returns a *FieldError for the first fault that can be seen without the site or the calendar.
// The engine trusts every Spec that passes. A step may have no command, as in a simulation.
func (s *Spec) Validate(now unit.Time) error {
	if err := s.checkKind(); err != nil {
		return err
	}
	if err := s.checkTimes(now); err != nil {
		return err
	}
	if err := s.checkSettings(); err != nil {
		return err
	}
	if err := s.checkSteps(); err != nil {
		return err
	}
	return nil
}

func (s *Spec) checkKind() *FieldError {
	switch {
	case !slices.Contains(kinds, s.Kind):
		return invalid("kind", "%v", unknownChoice(string(s.Kind), kinds))
	case s.Kind == Deadline && s.Deadline == 0:
		return invalid("deadline", "a deadline job needs a deadline in the future")
	case s.Kind != Deadline && s.Deadline != 0:
		return invalid("deadline", "%s jobs have no deadline; leave it out, or ask for a deadline job", s.Kind)
	case s.Kind == Immediate && s.Start != 0:
		return invalid("start", "an immediate job starts now; leave the start out, or ask for a reservation")
	}
	return nil
}

func (s *Spec) checkTimes(now unit.Time) *FieldError {
	if s.Kind == Reservation {
		if s.Start < now && now.Sub(s.Start) < unit.Minute {
			return invalid("at", "it has just passed; give a later time, or ask for an immediate job (--now)")
		}
		return checkAhead("at", s.Start, now)
	}
	// An earliest start that has passed asks nothing, so it is no fault.
	if s.Start < 0 || s.Start > now {
		if err := checkAhead("start", s.Start, now); err != nil {
			return err
		}
	}
	if s.Kind != Deadline {
		return nil
	}
	if err := checkAhead("deadline", s.Deadline, now); err != nil {
		return err
	}
	if s.Deadline <= max(s.Start, now) {
		return invalid("deadline", "it is not after the earliest start; give a later time")
	}
	return nil
}

func checkAhead(field string, t, now unit.Time) *FieldError {
	switch {
	case t <= 0 && t < now:
		return invalid(field, "it is in the past; give a later time")
	case t < now:
		return invalid(field, "it is %v in the past; give a later time", now.Sub(t))
	case t > now.Add(Horizon):
		return invalid(field, "it is more than %d years ahead; give an earlier time", Horizon/unit.Year)
	}
	return nil
}

func (s *Spec) checkSettings() *FieldError {
	switch {
	case s.Budget < 0 || s.Budget > unit.MaxMoney:
		return outOfRange("budget", s.Budget, 0, unit.MaxMoney)
	case s.MaxPrice < 0 || s.MaxPrice > unit.MaxMoney:
		return outOfRange("max-price", s.MaxPrice, 0, unit.MaxMoney)
	case s.Goal != "" && !slices.Contains(goals, s.Goal):
		return invalid("goal", "%v", unknownChoice(string(s.Goal), goals))
	case s.Arch != "" && !slices.Contains(archs, s.Arch):
		return invalid("arch", "%v", unknownChoice(s.Arch, archs))
	case len(s.After) > MaxAfter:
		return invalid("after", "more than %d jobs; wait for fewer, or make them one array", MaxAfter)
	case len(s.After) > 0 && slices.Min(s.After) < 1:
		return invalid("after", "%d is not a job's id; ids start at 1", slices.Min(s.After))
	}
	if id, found := repeated(s.After); found {
		return invalid("after", "job %d is given twice; give each job once", id)
	}
	return cmp.Or(
		checkText("name", MaxNameBytes, s.Name),
		checkText("dir", MaxDirBytes, s.Dir),
		checkText("env", MaxEnvBytes, s.Env...),
		s.checkCargo(),
	)
}

func (s *Spec) checkSteps() *FieldError {
	if len(s.Steps) == 0 {
		return invalid("steps", "the job has nothing to run; give at least one step")
	}
	tasks := 0
	for i := range s.Steps {
		step := &s.Steps[i]
		err := cmp.Or(step.checkSize(), step.checkDurations(s.Kind), step.checkOrder(i), step.checkSettings(), step.checkProfile())
		if err != nil {
			if err.Step = i; len(s.Steps) > 1 {
				err.Problem = fmt.Sprintf("in step %.40q, %s", cmp.Or(step.Name, strconv.Itoa(i+1)), err.Problem)
			}
			return err
		}
		if tasks += step.Tasks(); tasks > MaxTasks {
			return invalid("array", "%v", errTooManyTasks)
		}
	}
	return nil
}

func (s *Step) checkSize() *FieldError {
	switch {
	case s.Nodes < 1 || s.Nodes > MaxNodes:
		return outOfRange("nodes", s.Nodes, 1, MaxNodes)
	case s.Need.CPUs < 1 || s.Need.CPUs > unit.MaxCPUs:
		return outOfRange("cpus", s.Need.CPUs, 1, unit.MaxCPUs)
	case s.Need.Memory < 0 || s.Need.Memory > unit.MaxMemory:
		return outOfRange("memory", s.Need.Memory, 0, unit.MaxMemory)
	case s.Need.GPUs < 0 || s.Need.GPUs > unit.MaxGPUs:
		return outOfRange("gpus", s.Need.GPUs, 0, unit.MaxGPUs)
	case s.Need.GPUs == 0 && s.GPUType != "":
		return invalid("gpus", "a type needs a count, as in %.40s:1", s.GPUType)
	}
	if s.Array != nil {
		if err := s.Array.check(); err != nil {
			return invalid("array", "%v", err)
		}
	}
	return nil
}

func (s *Step) checkDurations(kind Kind) *FieldError {
	switch {
	case s.Limit < 0 || s.Limit > unit.MaxDuration:
		return outOfRange("time", s.Limit, unit.Millisecond, unit.MaxDuration)
	case s.Limit == 0 && kind != BestEffort:
		return invalid("time", "%s jobs need a time limit, since the promise rests on it", kind)
	case s.Estimate < 0 || s.Estimate > unit.MaxDuration:
		return outOfRange("estimate", s.Estimate, 0, unit.MaxDuration)
	case s.Limit > 0 && s.Estimate > s.Limit:
		return invalid("estimate", "%v is more than the time limit of %v; lower it, or raise the limit", s.Estimate, s.Limit)
	case s.Grace < 0 || s.Grace > unit.MaxDuration:
		return outOfRange("grace", s.Grace, 0, unit.MaxDuration)
	}
	return nil
}

// checkOrder lets a step wait only for those before it, which rules out cycles.
func (s *Step) checkOrder(position int) *FieldError {
	for _, parent := range s.After {
		if parent < 0 || parent >= position {
			return invalid("after", "%d is not the index of an earlier step; list each step after those it waits for", parent)
		}
	}
	if parent, found := repeated(s.After); found {
		return invalid("after", "the step at index %d is given twice; give each step once", parent)
	}
	return nil
}

func (s *Step) checkSettings() *FieldError {
	switch {
	case s.Retries < 0 || s.Retries > MaxRetries:
		return outOfRange("retries", s.Retries, 0, MaxRetries)
	case !slices.Contains(interrupts, s.Interrupt):
		return invalid("interrupt", "%v", unknownChoice(string(s.Interrupt), interrupts))
	case s.Signal != "" && !slices.Contains(signals, s.Signal):
		return invalid("signal", "%v", unknownChoice(s.Signal, signals))
	case s.Signal != "" && s.Interrupt != Checkpoint:
		return invalid("signal", "it asks for a checkpoint, so it needs interrupt to be checkpoint")
	case s.Container != "" && s.Interrupt == Pause:
		return invalid("interrupt", "a task in a container cannot be paused; use restart or checkpoint")
	case s.Trust && s.Interrupt != Checkpoint:
		return invalid("trust-checkpoint", "it needs interrupt to be checkpoint")
	case s.Image != nil && (s.Image.Size < 0 || s.Image.Size > unit.MaxMemory):
		return outOfRange("image", s.Image.Size, 0, unit.MaxMemory)
	}
	return cmp.Or(
		checkText("name", MaxNameBytes, s.Name),
		checkText("pool", MaxNameBytes, s.Pool),
		checkText("gpus", MaxNameBytes, s.GPUType),
		checkText("command", MaxCommandBytes, s.Command...),
	)
}

func (s *Step) checkProfile() *FieldError {
	if s.Profile == "" {
		return nil
	}
	switch profile, err := ParseProfile(s.Profile); {
	case err != nil:
		return invalid("profile", "%v", err)
	case profile != s.Profile:
		return invalid("profile", "%.40q would match no speed table; write %.40q", s.Profile, profile)
	}
	return nil
}

func outOfRange[T ~int | ~int64](field string, value, least, most T) *FieldError {
	return invalid(field, "%v is out of range; give from %v to %v", value, least, most)
}

// checkText counts a separator between parts, so that empty ones are not free.
func checkText(field string, most int, parts ...string) *FieldError {
	size := len(parts) - 1
	for _, part := range parts {
		if strings.IndexByte(part, 0) >= 0 {
			return invalid(field, "it holds a NUL byte, which no process can be given; remove it")
		}
		size += len(part)
	}
	if size > most {
		return invalid(field, "%d bytes is too long; the most is %d", size, most)
	}
	return nil
}
