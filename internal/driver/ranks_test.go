package driver

import (
	"testing"

	"charter/internal/job"
	"charter/internal/unit"
)

func TestJoiningInterruptedRanks(t *testing.T) {
	const began unit.Time = 1000
	ended := func(result job.Result, after unit.Duration) rank {
		result.Span = began.For(after)
		return rank{began: began, result: result, released: true}
	}
	saved := ended(job.Result{Outcome: job.Interrupted, Ran: 50, Saved: true}, 60)
	killed := ended(job.Result{Outcome: job.Interrupted, Ran: 40, Killed: true}, 60)
	for name, c := range map[string]struct {
		other rank
		want  job.Result
	}{
		"was killed":              {killed, job.Result{Outcome: job.Interrupted, Ran: 40, Saved: true, Killed: true}},
		"was done":                {ended(job.Result{Outcome: job.Succeeded}, 10), saved.result},
		"failed after the signal": {ended(job.Result{Outcome: job.Errored}, 55), saved.result},
		"failed before it":        {ended(job.Result{Outcome: job.Errored}, 45), job.Result{Outcome: job.Errored, Detail: "rank 1 failed first"}},
		"was cancelled":           {ended(job.Result{Outcome: job.Stopped}, 60), job.Result{Outcome: job.Stopped}},
		"never began":             {rank{released: true}, job.Result{Outcome: job.Interrupted, ExitCode: -1}},
	} {
		c.want.Span = began.For(60)
		if got := (ranks{saved, c.other}).result(job.Interrupted); got != c.want {
			t.Errorf("with a rank that %s: got %+v, want %+v", name, got, c.want)
		}
	}
}
