//go:build e2e

package crash

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"charter/api"
	"charter/client"
	"charter/internal/job"
)

// history is all that is known of one task: what it did, and what charter says of it.
type history struct {
	traces   []trace
	attempts []api.Attempt
	logs     map[api.LogSource]string
}

// audit waits for every job to finish, and holds charter's account against the tasks' own traces.
// Unless keepers were killed, nothing may be lost and every task must have run exactly once.
func (tr trial) audit(t *testing.T, jobs []testJob, keepersKilled bool) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	server := tr.Client()
	defer server.Close()

	states := make([]api.State, len(jobs))
	for i, j := range jobs {
		finished, err := server.Wait(ctx, j.id)
		if err != nil || finished.Name != j.name {
			shown, _ := tr.Run("show", fmt.Sprint(j.id))
			t.Fatalf("job %d (%s) was acknowledged, and is lost or stuck: %v\n%s", j.id, j.name, err, shown)
		}
		states[i] = finished.State
	}
	status, err := server.Status(ctx)
	must(t, err)
	if stored := int(status.Finished) + status.Waiting + status.Running; stored != len(jobs) {
		t.Errorf("%d submits made %d jobs", len(jobs), stored)
	}

	traces, err := readTraces(tr.work)
	must(t, err)
	tasks, lost := 0, 0
	for i, j := range jobs {
		histories, err := gather(ctx, server, j, traces)
		must(t, err)
		want := api.Done
		for task, h := range histories {
			if err := errors.Join(h.checkRuns(), h.checkAttempts(j, keepersKilled)); err != nil {
				t.Fatalf("task %d of %+v: %v\n%+v", task, j, err, h)
			}
			if h.attempts[len(h.attempts)-1].Outcome != string(job.Succeeded) {
				want = api.Failed
			}
			tasks, lost = tasks+1, lost+len(slices.DeleteFunc(h.attempts, func(a api.Attempt) bool { return !isLost(a) }))
		}
		if states[i] != want {
			t.Errorf("job %d is %s, want %s", j.id, states[i], want)
		}
	}
	t.Logf("%d jobs, %d tasks, %d attempts lost", len(jobs), tasks, lost)
}

// gather returns the history of each of j's tasks.
func gather(ctx context.Context, server *client.Client, j testJob, traces []trace) ([]history, error) {
	histories := make([]history, j.tasks)
	for task := range histories {
		histories[task].logs = map[api.LogSource]string{}
	}
	for _, e := range traces {
		if e.job == j.name {
			histories[e.task].traces = append(histories[e.task].traces, e)
		}
	}
	return histories, server.Logs(ctx, j.id, api.LogQuery{}, func(frame api.LogFrame) error {
		if output := frame.Output; output != nil {
			histories[output.Task].logs[output.LogSource] += string(output.Data)
		} else {
			h := &histories[frame.Ended.Task]
			h.attempts = append(h.attempts, *frame.Ended)
		}
		return nil
	})
}

func isLost(attempt api.Attempt) bool { return attempt.Outcome == string(job.Lost) }

// checkRuns checks that the task never ran twice at once, nor without charter's knowledge.
func (h history) checkRuns() error {
	latest := 0
	for _, e := range h.traces {
		switch {
		case e.event == began && e.attempt <= latest:
			return fmt.Errorf("attempt %d began again", e.attempt)
		case e.attempt < latest:
			return fmt.Errorf("attempt %d was still running after attempt %d had begun", e.attempt, latest)
		case !slices.ContainsFunc(h.attempts, func(a api.Attempt) bool { return a.Attempt == e.attempt }):
			return fmt.Errorf("attempt %d ran, and is not on record", e.attempt)
		}
		latest = e.attempt
	}
	return nil
}

// checkAttempts checks that the task ran again only when it might, and that its code and log are its own.
func (h history) checkAttempts(j testJob, mayBeLost bool) error {
	if len(h.attempts) == 0 {
		return errors.New("it never ran")
	}
	runsAgain := j.restarts || j.retries
	for i, attempt := range h.attempts {
		last := i == len(h.attempts)-1
		switch {
		case isLost(attempt) && !mayBeLost:
			return errors.New("it was lost although its keeper lived")
		case isLost(attempt) && last == runsAgain:
			return errors.New("a lost task must run again if, and only if, its job allows that")
		case isLost(attempt):
		case !last:
			return errors.New("it ran again after it had ended")
		default:
			return h.checkResult(j, attempt)
		}
	}
	return nil
}

func (h history) checkResult(j testJob, attempt api.Attempt) error {
	if !slices.ContainsFunc(h.traces, func(e trace) bool { return e.event == ended && e.attempt == attempt.Attempt }) {
		return errors.New("it has a result, and never ran to its end")
	}
	if attempt.ExitCode != j.code {
		return fmt.Errorf("its exit code is %d", attempt.ExitCode)
	}
	for stream, word := range map[api.Stream]string{api.Stdout: "out", api.Stderr: "err"} {
		got := h.logs[api.LogSource{Task: attempt.Task, Attempt: attempt.Attempt, Stream: stream}]
		if want := fmt.Sprintln(word, j.name, attempt.Task); got != want {
			return fmt.Errorf("its %s is %q, want %q", stream, got, want)
		}
	}
	return nil
}
