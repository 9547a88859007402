package local

import (
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/runner"
	"charter/internal/unit"
	"charter/internal/world"
)

// grant is a live grant: what is wanted of its ranks and, if there are several, what they have reported.
type grant struct {
	id        plan.GrantID
	orders    []runner.Order // by rank
	cancelled bool           // by the engine, as against by a rank's failure

	ranks        []rank // empty for a grant on one node, whose reports pass straight through
	toldBegan    bool
	toldReleased bool
}

// rank is what one rank has reported of a grant's only task. A repeated report changes nothing.
type rank struct {
	began    unit.Time
	result   job.Result // with no Outcome until it has ended
	released bool
}

func (r rank) absent() bool { return r.released && r.result.Outcome == "" }
func (r rank) failed() bool { return r.result.Outcome != "" && r.result.Outcome != job.Succeeded }

func newGrant(id plan.GrantID, orders []runner.Order) *grant {
	g := &grant{id: id, orders: orders}
	if len(orders) > 1 {
		g.ranks = make([]rank, len(orders))
	}
	return g
}

func (g *grant) keys() []runner.Key {
	keys := make([]runner.Key, len(g.orders))
	for i := range g.orders {
		keys[i] = g.orders[i].Key
	}
	return keys
}

// restate sets the time limit, and has the grant's events given again as the runner repeats its reports.
func (g *grant) restate(limit unit.Duration) {
	for i := range g.orders {
		g.orders[i].Limit = limit
	}
	g.toldBegan, g.toldReleased = false, false
}

// cancel is stop, at the engine's wish.
func (g *grant) cancel() bool {
	changed := g.stop()
	g.cancelled = g.cancelled || changed
	return changed
}

// stop orders every rank to stop, and reports whether that is news.
func (g *grant) stop() (changed bool) {
	for i := range g.orders {
		changed = changed || !g.orders[i].Stop
		g.orders[i].Stop = true
	}
	return changed
}

// failing reports whether some rank has made it pointless for the others to go on.
func (g *grant) failing() bool {
	return slices.ContainsFunc(g.ranks, func(r rank) bool { return r.failed() || r.absent() })
}

// take returns the events that an update gives rise to.
func (g *grant) take(update runner.Update) []world.Event {
	if len(g.ranks) == 0 {
		events := make([]world.Event, len(update.Reports))
		for i, report := range update.Reports {
			events[i] = g.event(report)
		}
		return events
	}

	r := &g.ranks[update.Key.Rank]
	for _, report := range update.Reports {
		switch report.Kind {
		case runner.Began:
			r.began = report.At
		case runner.Ended:
			r.result = report.Result
		case runner.Released:
			r.released = true
		}
	}
	return g.joinedEvents()
}

func (g *grant) event(report runner.Report) world.Event {
	switch report.Kind {
	case runner.Began:
		return world.Began{Grant: g.id, Task: report.Task, At: report.At}
	case runner.Ended:
		return world.Ended{Grant: g.id, Task: report.Task, Result: report.Result}
	case runner.Closed:
		return world.Closed{Grant: g.id, Last: report.Task}
	default:
		return world.Released{Grant: g.id}
	}
}

// joinedEvents returns what the engine has yet to hear: the task began when its first rank did, and
// has ended when all are released.
func (g *grant) joinedEvents() []world.Event {
	var events []world.Event
	began, released := unit.Never, true
	for _, r := range g.ranks {
		if r.began != 0 {
			began = min(began, r.began)
		}
		released = released && r.released
	}
	if began != unit.Never && !g.toldBegan {
		g.toldBegan = true
		events = append(events, world.Began{Grant: g.id, Task: g.orders[0].Tasks[0].Index, At: began})
	}
	if released && !g.toldReleased {
		g.toldReleased = true
		if began != unit.Never {
			events = append(events, world.Ended{Grant: g.id, Task: g.orders[0].Tasks[0].Index, Result: g.joinedResult(began)})
		}
		events = append(events, world.Released{Grant: g.id})
	}
	return events
}

func (g *grant) joinedResult(began unit.Time) job.Result {
	joined := g.decisiveResult()
	joined.Span, joined.CPUTime, joined.PeakMemory = began.For(0), 0, 0
	for _, r := range g.ranks {
		joined.Span.End = max(joined.Span.End, r.result.Span.End)
		joined.CPUTime += r.result.CPUTime
		joined.PeakMemory = max(joined.PeakMemory, r.result.PeakMemory)
	}
	return joined
}

// decisiveResult returns the first failure. It goes by the ranks' own times, since a replay brings
// their reports in another order. A rank that was stopped is an effect, so any other cause comes first.
func (g *grant) decisiveResult() job.Result {
	first, stopped := -1, -1
	for i, r := range g.ranks {
		switch {
		case r.result.Outcome == job.Stopped:
			stopped = i
		case r.failed() && (first < 0 || r.result.Span.End < g.ranks[first].result.Span.End):
			first = i
		}
	}
	switch absent := slices.IndexFunc(g.ranks, rank.absent); {
	case first >= 0:
		result := g.ranks[first].result
		detail := fmt.Sprintf("rank %d failed first", first)
		if result.Detail != "" {
			detail += ": " + result.Detail
		}
		result.Detail = detail
		return result
	case absent >= 0 && !g.cancelled:
		return job.Result{Outcome: job.Lost, ExitCode: -1, Detail: fmt.Sprintf("rank %d did not start in time", absent)}
	case stopped >= 0:
		return g.ranks[stopped].result
	case absent >= 0:
		return job.Result{Outcome: job.Stopped, ExitCode: -1}
	default:
		return g.ranks[0].result
	}
}
