package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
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
	spec, step := j.Spec, &j.Spec.Steps[0] // a request has one step
	rendered := api.Job{
		ID:       int64(j.ID),
		Name:     spec.Name,
		State:    api.State(j.State),
		Stopping: j.Stopping && !j.State.Final(),
		Reason:   j.Reason,
		Tasks:    countTasks(j),

		Kind:      string(spec.Kind),
		Submitted: renderTime(j.Submitted),
		Start:     renderTime(spec.Start),
		Deadline:  renderTime(spec.Deadline),
		DoneBy:    renderTime(j.DoneBy),
		Risk:      j.Risk,
		Finished:  renderTime(j.Finished),
		Budget:    float64(spec.Budget) / float64(unit.Dollar),

		Command:         each(step.Command, escapeBytes),
		Dir:             escapeBytes(spec.Dir),
		TimeSeconds:     seconds(step.Limit),
		EstimateSeconds: seconds(step.Estimate),
		Nodes:           step.Nodes,
		Need:            renderResources(step.Need, step.GPUType),
		Pool:            step.Pool,
		After:           convert[int64](spec.After),
		Retries:         step.Retries,
		Interrupt:       string(step.Interrupt),
		GraceSeconds:    seconds(step.Grace),

		Cargo:         renderCargo(spec.Cargo),
		Output:        each(step.Outputs, escapeBytes),
		CheckpointDir: escapeBytes(step.CheckpointDir),
		Setup:         escapeBytes(step.Setup),
		Image:         step.Container,
		Notify:        escapeBytes(spec.Notify),
	}
	if step.Interrupt == job.Checkpoint {
		rendered.Signal, rendered.Checkpoints = cmp.Or(step.Signal, "TERM"), s.evidence(j)
	}
	if step.Array != nil {
		rendered.Array = step.Array.String()
	}
	return rendered
}

func (s *server) evidence(j *job.Job) api.Evidence {
	switch {
	case slices.ContainsFunc(j.Progress, func(p job.Progress) bool { return p.Proved }):
		return api.Proved
	case j.Spec.Steps[0].Trust || s.site.Trust:
		return api.Trusted
	}
	return api.Unproved
}

func countTasks(j *job.Job) (c api.TaskCounts) {
	for step, progress := range j.Progress {
		tasks := j.Spec.Steps[step].Tasks()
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

func renderPlan(e *engine.Engine, segments []*plan.Segment) []api.Segment {
	return each(segments, func(segment *plan.Segment) api.Segment {
		rendered := api.Segment{
			Pool:   e.PoolOf(segment),
			Start:  renderTime(segment.Span.Start),
			End:    renderEnd(segment.Span.End),
			Width:  segment.Width,
			Rounds: segment.Rounds,
			Piece:  renderPiece(segment.Piece),
		}
		for _, share := range segment.Place {
			rendered.Nodes += share.Nodes
		}
		return rendered
	})
}

func renderPiece(piece plan.Piece) api.Piece {
	return api.Piece{FromSeconds: seconds(piece.From), Pauses: each(piece.Pauses, renderWindow), Cut: string(piece.Cut)}
}

func renderWindow(span unit.Span) api.Window {
	return api.Window{Start: renderTime(span.Start), End: renderTime(span.End)}
}

func (s *server) renderRunning(grants []plan.Grant) (running []api.RunningTask) {
	for _, grant := range grants {
		if len(grant.Tasks) > 0 {
			running = append(running, api.RunningTask{
				Task:    grant.Tasks[0].Index,
				Attempt: grant.Tasks[0].Attempt,
				Hosts:   s.store.HostNames(grant.Hosts),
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
