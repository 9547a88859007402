package driver

import (
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/unit"
)

// rank is what one rank has reported of a grant's only task. A repeated report changes nothing.
type rank struct {
	began    unit.Time
	frozen   unit.Time     // the pause that it has confirmed since one was last ordered
	restored unit.Duration // how long that took
	result   job.Result    // with no Outcome until it has ended
	released bool
}

func (r *rank) note(report runner.Report) {
	switch report.Kind {
	case runner.Began:
		r.began = report.At
	case runner.Frozen:
		r.frozen = report.At
	case runner.Restored:
		r.restored = report.Save.Took
	case runner.Ended:
		r.result = report.Result
	case runner.Released:
		r.released = true
	}
}

func (r *rank) absent() bool      { return r.released && r.result.Outcome == "" }
func (r *rank) stopped() bool     { return r.result.Outcome == job.Stopped }
func (r *rank) interrupted() bool { return r.result.Outcome == job.Interrupted }
func (r *rank) failed() bool {
	return r.result.Outcome != "" && r.result.Outcome != job.Succeeded && !r.interrupted()
}

// ranks are those of one task, in order.
type ranks []rank

// index returns the first rank that matches, or -1.
func (rs ranks) index(matches func(*rank) bool) int {
	return slices.IndexFunc(rs, func(r rank) bool { return matches(&r) })
}

func (rs ranks) any(matches func(*rank) bool) bool { return rs.index(matches) >= 0 }

// began returns when the first rank began, or Never.
func (rs ranks) began() unit.Time {
	began := unit.Never
	for _, r := range rs {
		if r.began != 0 {
			began = min(began, r.began)
		}
	}
	return began
}

// restored returns the longest that a rank has taken to go on from a checkpoint, or zero if none has said so.
func (rs ranks) restored() (took unit.Duration) {
	for _, r := range rs {
		took = max(took, r.restored)
	}
	return took
}

func (rs ranks) released() bool { return !rs.any(func(r *rank) bool { return !r.released }) }

// frozen reports whether some ranks are left, and all of those are frozen for a pause.
func (rs ranks) frozen(pause unit.Time) bool {
	return !rs.released() && !rs.any(func(r *rank) bool { return !r.released && r.frozen != pause })
}

// result joins the results of ranks that are all released. Ordered is the outcome that the engine has
// asked for, if it has asked for the task to end.
func (rs ranks) result(ordered job.Outcome) job.Result {
	joined := rs.decisiveResult(ordered)
	joined.Span, joined.CPUTime, joined.PeakMemory = rs.began().For(0), 0, 0
	for _, r := range rs {
		joined.Span.End = max(joined.Span.End, r.result.Span.End)
		joined.CPUTime += r.result.CPUTime
		joined.PeakMemory = max(joined.PeakMemory, r.result.PeakMemory)
	}
	return joined
}

func (rs ranks) decisiveResult(ordered job.Outcome) job.Result {
	absent, stopped := rs.index((*rank).absent), rs.index((*rank).stopped)
	switch first := rs.firstFailure(); {
	case first >= 0:
		result := rs[first].result
		detail := fmt.Sprintf("rank %d failed first", first)
		if result.Detail != "" {
			detail += ": " + result.Detail
		}
		result.Detail = detail
		return result
	case absent >= 0 && ordered == "":
		return job.Result{Outcome: job.Lost, ExitCode: -1, Detail: fmt.Sprintf("rank %d did not start in time", absent)}
	case stopped >= 0:
		return rs[stopped].result
	case absent >= 0:
		return job.Result{Outcome: ordered, ExitCode: -1}
	case rs.any((*rank).interrupted):
		return rs.interruption()
	default:
		return rs[0].result
	}
}

// firstFailure returns the rank that caused the task to fail, or -1. It goes by the ranks' own times,
// since a replay brings their reports in another order. A rank that was stopped is an effect, and so is
// one that failed once a peer had been interrupted.
func (rs ranks) firstFailure() int {
	first, earliest := -1, unit.Never
	for i, r := range rs {
		switch signalled := r.result.Span.Start.Add(r.result.Ran); {
		case r.interrupted() && signalled < earliest:
			first, earliest = -1, signalled
		case r.failed() && !r.stopped() && r.result.Span.End < earliest:
			first, earliest = i, r.result.Span.End
		}
	}
	return first
}

// interruption joins the ranks that were interrupted. A save holds no more work than the slowest had done.
func (rs ranks) interruption() job.Result {
	joined := rs[rs.index((*rank).interrupted)].result
	for _, r := range rs {
		if r.interrupted() {
			joined.Ran = min(joined.Ran, r.result.Ran)
			joined.Killed = joined.Killed || r.result.Killed
			joined.Saved = joined.Saved || r.result.Saved
		}
	}
	return joined
}
