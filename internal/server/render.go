package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"charter/api"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/store"
	"charter/internal/unit"
)

// each never returns nil, so that JSON has [] and not null.
func each[From, To any](from []From, render func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = render(item)
	}
	return to
}

func (s *server) renderJob(j *job.Job) api.Job {
	spec := j.Spec
	rendered := api.Job{
		ID:       int64(j.ID),
		Name:     spec.Name,
		State:    api.State(j.State),
		Stopping: j.Stopping && !j.State.Final(),
		Reason:   j.Reason,
		Tasks:    countTasks(spec.Steps, j.Progress),

		Kind:      string(spec.Kind),
		Submitted: renderTime(j.Submitted),
		Start:     renderTime(spec.Start),
		Deadline:  renderTime(spec.Deadline),
		DoneBy:    renderTime(j.DoneBy),
		Risk:      j.Risk,
		Finished:  renderTime(j.Finished),
		Budget:    dollars(spec.Budget),
		MaxPrice:  dollars(spec.MaxPrice),

		Dir:    escapeBytes(spec.Dir),
		After:  convert[int64](spec.After),
		Cargo:  renderCargo(spec.Cargo),
		Notify: escapeBytes(spec.Notify),
	}
	if spec.Budget > 0 {
		rendered.Goal, rendered.Arch, rendered.Burstable = string(cmp.Or(spec.Goal, job.Cheapest)), cmp.Or(spec.Arch, job.AMD64), spec.Burstable
	}
	if isGraph(spec) {
		rendered.StepCount, rendered.Output = len(spec.Steps), each(slices.Compact(slices.Sorted(slices.Values(namedOutputs(spec)))), escapeBytes)
	} else {
		rendered.Work = s.renderWork(&spec.Steps[0], &j.Progress[0])
	}
	return rendered
}

// isGraph reports whether a job was given as steps, which have names.
func isGraph(spec *job.Spec) bool { return spec.Steps[0].Name != "" }

func (s *server) renderSteps(j *job.Job) (steps []api.Step) {
	for i := 0; i < len(j.Spec.Steps) && isGraph(j.Spec); i++ {
		step := &j.Spec.Steps[i]
		steps = append(steps, api.Step{
			Name:  step.Name,
			After: each(step.After, func(parent int) string { return j.Spec.Steps[parent].Name }),
			Tasks: countTasks(j.Spec.Steps[i:i+1], j.Progress[i:i+1]),
			Work:  s.renderWork(step, &j.Progress[i]),
		})
	}
	return steps
}

func (s *server) renderWork(step *job.Step, progress *job.Progress) api.Work {
	work := api.Work{
		Command:         each(step.Command, escapeBytes),
		TimeSeconds:     seconds(step.Limit),
		EstimateSeconds: seconds(step.Estimate),
		Profile:         step.Profile,
		Nodes:           step.Nodes,
		Need:            renderResources(step.Need, step.GPUType),
		Pool:            step.Pool,
		Retries:         step.Retries,
		Interrupt:       string(step.Interrupt),
		GraceSeconds:    seconds(step.Grace),

		Output:        each(step.Outputs, escapeBytes),
		CheckpointDir: escapeBytes(step.CheckpointDir),
		Setup:         escapeBytes(step.Setup),
		Image:         step.Container,
	}
	if step.Interrupt == job.Checkpoint {
		work.Signal, work.Checkpoints = cmp.Or(step.Signal, "TERM"), s.evidence(step, progress)
	}
	if step.Array != nil {
		work.Array = step.Array.String()
	}
	return work
}

func (s *server) evidence(step *job.Step, progress *job.Progress) api.Evidence {
	switch {
	case progress.Proved:
		return api.Proved
	case step.Trust || s.site.Trust:
		return api.Trusted
	}
	return api.Unproved
}

func countTasks(steps []job.Step, ofSteps []job.Progress) (c api.TaskCounts) {
	for step, progress := range ofSteps {
		tasks := steps[step].Tasks()
		// A grant is live for a moment after its last task has ended.
		running := min(progress.Running, tasks-progress.Ended())
		c.Total += tasks
		c.Waiting += tasks - progress.Ended() - running
		c.Running += running
		c.Done += progress.Done
		c.Failed += progress.Failed
		c.Cancelled += progress.Cancelled
	}
	return c
}

func renderPiece(piece plan.Piece) api.Piece {
	return api.Piece{FromSeconds: seconds(piece.From), Pauses: each(piece.Pauses, renderWindow), Cut: string(piece.Cut)}
}

func renderWindow(span unit.Span) api.Window {
	return api.Window{Start: renderTime(span.Start), End: renderTime(span.End)}
}

func (s *server) renderRunning(grants []plan.Grant, rentals []*plan.Rental) (running []api.RunningTask) {
	pools := map[ledger.MachineID]string{}
	for _, r := range rentals {
		pools[r.Machine] = r.Pool
	}
	name := func(id ledger.MachineID) string { return ledger.Name(pools[id], id) }
	for _, grant := range grants {
		if grant.Exposed { // its slot grows for as long as it may
			grant.Cut = ""
		}
		if len(grant.Tasks) > 0 {
			running = append(running, api.RunningTask{
				Step:    grant.Step,
				Task:    grant.Tasks[0].Index,
				Attempt: grant.Tasks[0].Attempt,
				Hosts:   append(s.store.HostNames(grant.Hosts), each(grant.Machines, name)...),
				GPUs:    grant.GPUs,
				Began:   renderTime(grant.Began),
				State:   runningState(&grant),
				Piece:   renderPiece(grant.Piece),
			})
		}
	}
	return running
}

func runningState(grant *plan.Grant) string {
	switch {
	case grant.Began == 0:
		return "starting"
	case grant.Paused():
		return "paused"
	case grant.State == plan.Signalled:
		return "leaving"
	}
	return "running"
}

func renderAttempts(history store.History) api.AttemptPage {
	page := api.AttemptPage{Attempts: each(history.Attempts, renderAttempt)}
	if history.More {
		page.NextAttempts = renderCursor(history.Attempts[len(history.Attempts)-1].Sequence)
	}
	return page
}

func renderAttempt(a store.Attempt) api.Attempt {
	return api.Attempt{
		Step:            a.Step,
		Task:            a.Task.Index,
		Attempt:         a.Task.Attempt,
		Hosts:           a.Hosts,
		Outcome:         string(a.Result.Outcome),
		ExitCode:        a.Result.ExitCode,
		Detail:          a.Result.Detail,
		Began:           renderTime(a.Result.Span.Start),
		Ended:           renderTime(a.Result.Span.End),
		CPUSeconds:      seconds(a.Result.CPUTime),
		PeakMemoryBytes: int64(a.Result.PeakMemory),
		RanSeconds:      seconds(a.Result.Ran),
		Saved:           a.Result.Saved,
		Killed:          a.Result.Killed,
	}
}

func renderResources(r unit.Resources, gpuType string) api.Resources {
	return api.Resources{CPUs: float64(r.CPUs) / float64(unit.CPU), MemoryBytes: int64(r.Memory), GPUs: r.GPUs, GPUType: gpuType}
}

func dollars(m unit.Money) float64 { return float64(m) / float64(unit.Dollar) }

func seconds(d unit.Duration) float64 { return float64(d) / float64(unit.Second) }

// renderTime returns the zero time, which JSON leaves out, for one that is not set or that RFC 3339 lacks.
func renderTime(t unit.Time) time.Time {
	const year10000 = 253_402_300_800_000
	if t <= 0 || t >= year10000 {
		return time.Time{}
	}
	return t.Std()
}

// renderEnd also leaves out the end of a task that has no time limit, and so is booked for a century.
func renderEnd(t unit.Time) time.Time {
	if t > now().Add(job.Horizon) {
		return time.Time{}
	}
	return renderTime(t)
}

// escapeBytes writes each byte that is not UTF-8 as \xNN, where JSON would make them all look alike.
func escapeBytes(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var escaped strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, s[0])
		} else {
			escaped.WriteRune(r)
		}
		s = s[size:]
	}
	return escaped.String()
}
