package driver

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/runner"
	"charter/internal/unit"
	"charter/internal/world"
)

// grant is a live grant: what is wanted of its ranks and, if there are several, what they have reported.
type grant struct {
	id      plan.GrantID
	terms   []runner.Order // by rank, without the wish
	wish    runner.Wish    // the same for every rank
	ordered job.Outcome    // the end that the engine has asked for, as against a rank's failure

	ranks ranks // empty for a grant on one node, whose reports pass straight through
	told  struct{ began, restored, frozen, released bool }
}

func newGrant(id plan.GrantID, terms []runner.Order) *grant {
	g := &grant{id: id, terms: terms}
	if len(terms) > 1 {
		g.ranks = make(ranks, len(terms))
	}
	return g
}

func (g *grant) keys() []runner.Key {
	keys := make([]runner.Key, len(g.terms))
	for i := range g.terms {
		keys[i] = g.terms[i].Key
	}
	return keys
}

// orders returns all that is now wanted of each rank.
func (g *grant) orders() []runner.Order {
	orders := slices.Clone(g.terms)
	for i := range orders {
		orders[i].Wish = g.wish
	}
	return orders
}

// restate sets the time limits, and has the grant's events given again as the runner repeats its reports.
func (g *grant) restate(limits map[int]unit.Duration) {
	g.wish.Limits = limits
	g.told.began, g.told.restored, g.told.released = false, false, false
}

func (g *grant) cancel() {
	if !g.wish.Stop {
		g.wish.Stop, g.ordered = true, job.Stopped
	}
}

func (g *grant) interrupt(order world.Interrupt) {
	if !g.wish.Stop {
		g.ordered = job.Interrupted
	}
	g.wish.Interrupt, g.wish.Notice, g.wish.Kill = true, order.Notice, g.wish.Kill || order.Kill
	if g.wish.Kill {
		g.wish.Notice = 0
	}
}

// pause asks for a pause, to be confirmed anew, or with zero for none.
func (g *grant) pause(from unit.Time) {
	g.wish.Pause, g.told.frozen = from, false
	for i := range g.ranks {
		g.ranks[i].frozen = 0
	}
}

// stopIfFailing stops the ranks if one has made it pointless for the others to go on, and reports
// whether it did. Ranks that are being interrupted keep their notice.
func (g *grant) stopIfFailing() bool {
	if g.wish.Stop || g.wish.Interrupt {
		return false
	}
	g.wish.Stop = g.ranks.any((*rank).failed) || g.ranks.any((*rank).absent)
	return g.wish.Stop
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
	for _, report := range update.Reports {
		g.ranks[update.Key.Rank].note(report)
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
	case runner.Frozen:
		return world.Frozen{Grant: g.id, Pause: report.At}
	case runner.Restored:
		return world.Restored{Grant: g.id}
	default:
		return world.Released{Grant: g.id}
	}
}

// joinedEvents returns what the engine has yet to hear. The task has begun, or restored its state, when
// one rank has. It is frozen, or has ended, when all are.
func (g *grant) joinedEvents() []world.Event {
	var events []world.Event
	news := func(told *bool, holds bool) bool {
		fresh := holds && !*told
		*told = *told || holds
		return fresh
	}
	began := g.ranks.began()
	if news(&g.told.began, began != unit.Never) {
		events = append(events, world.Began{Grant: g.id, Task: g.terms[0].Tasks[0].Index, At: began})
	}
	if news(&g.told.restored, g.ranks.any(func(r *rank) bool { return r.restored })) {
		events = append(events, world.Restored{Grant: g.id})
	}
	if news(&g.told.frozen, g.wish.Pause != 0 && g.ranks.frozen(g.wish.Pause)) {
		events = append(events, world.Frozen{Grant: g.id, Pause: g.wish.Pause})
	}
	if news(&g.told.released, g.ranks.released()) {
		if began != unit.Never {
			events = append(events, world.Ended{Grant: g.id, Task: g.terms[0].Tasks[0].Index, Result: g.ranks.result(g.ordered)})
		}
		events = append(events, world.Released{Grant: g.id})
	}
	return events
}
