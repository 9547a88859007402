package driver

import (
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/runner"
	"charter/internal/unit"
	"charter/internal/world"
)

// grant is a live grant: what is wanted of its parts and, if there are several, what they have reported.
type grant struct {
	id       plan.GrantID
	spec     *job.Spec
	step     int
	tasks    []job.Task
	speed    unit.Factor
	machines []ledger.MachineID // if it is on rented ones
	parts    []*part            // by rank
	wish     runner.Wish        // the same for every part
	curfew   runner.Curfew      // for those on other machines, or on rented ones
	ordered  job.Outcome        // the end that the engine has asked for, as against a rank's failure

	startBy  unit.Time   // the last moment at which a task may begin
	early    bool        // its job's start has yet to come
	alarm    *time.Timer // for the next of those two times that matters
	released bool        // the engine has been told so

	savers   map[int]*saver // by task's index
	asked    world.Save     // the latest
	answered int            // the number of the latest that needs no more answer

	ranks ranks // empty for a grant on one node, whose reports pass straight through
	told  struct{ began, restored, frozen, released bool }
}

// held reports whether no part may start yet. They start together or not at all.
func (g *grant) held() bool {
	return g.early || slices.ContainsFunc(g.parts, func(p *part) bool { return !p.ready })
}

// task returns nil for one whose end an earlier server has stored.
func (g *grant) task(index int) *job.Task {
	if at := slices.IndexFunc(g.tasks, func(t job.Task) bool { return t.Index == index }); at >= 0 {
		return &g.tasks[at]
	}
	return nil
}

func (g *grant) ending() bool { return g.wish.Stop || g.wish.Interrupt }

// restate sets the times, and has the grant's events given again as the runners repeat their reports.
func (g *grant) restate(start world.Start) {
	g.wish.Limits, g.curfew = limits(start), curfew(start)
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

// stopIfFailing stops the ranks if one's reports make it pointless for the others to go on, and reports
// whether it did. Ranks that are being interrupted keep their notice.
func (g *grant) stopIfFailing(p *part, reports []runner.Report) bool {
	if len(g.ranks) == 0 || g.ending() {
		return false
	}
	for _, report := range reports {
		p.heard.note(report)
	}
	g.wish.Stop = p.heard.failed() || p.heard.absent()
	return g.wish.Stop
}

// take returns the events that a part's reports give rise to.
func (g *grant) take(p *part, reports []runner.Report) []world.Event {
	events := make([]world.Event, 0, len(reports))
	for _, report := range reports {
		switch {
		case report.Kind == runner.Misfired:
			if !p.misfired && p.host != noHost {
				events = append(events, world.Misfired{Grant: g.id, Host: p.host, Cause: report.Result.Detail})
			}
			p.misfired = true
		case report.Kind == runner.Settled, report.Kind == runner.Halted: // which are the saver's
		case len(g.ranks) == 0:
			events, g.released = append(events, g.event(report)), report.Kind == runner.Released
		default:
			g.ranks[p.terms.Key.Rank].note(report)
		}
	}
	if len(g.ranks) == 0 {
		return events
	}
	g.released = g.ranks.released()
	return append(events, g.joinedEvents()...)
}

func (g *grant) event(report runner.Report) world.Event {
	switch report.Kind {
	case runner.Began:
		return world.Began{Grant: g.id, Task: report.Task, At: report.At}
	case runner.Ended:
		return world.Ended{Grant: g.id, Task: report.Task, Result: g.savers[report.Task].excuse(report.Result)}
	case runner.Closed:
		return world.Closed{Grant: g.id, Last: report.Task}
	case runner.Frozen:
		return world.Frozen{Grant: g.id, Pause: report.At}
	case runner.Restored:
		return world.Restored{Grant: g.id, Took: report.Save.Took}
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
		events = append(events, world.Began{Grant: g.id, Task: g.tasks[0].Index, At: began})
	}
	if took := g.ranks.restored(); news(&g.told.restored, took > 0) {
		events = append(events, world.Restored{Grant: g.id, Took: took})
	}
	if news(&g.told.frozen, g.wish.Pause != 0 && g.ranks.frozen(g.wish.Pause)) {
		events = append(events, world.Frozen{Grant: g.id, Pause: g.wish.Pause})
	}
	if news(&g.told.released, g.ranks.released()) {
		if began != unit.Never {
			index := g.tasks[0].Index
			events = append(events, world.Ended{Grant: g.id, Task: index, Result: g.savers[index].excuse(g.ranks.result(g.ordered))})
		}
		events = append(events, world.Released{Grant: g.id})
	}
	return events
}
