package engine

import (
	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

const (
	replanEffort = 3
	lookAhead    = 8 // how many of a machine's slots may be passed over for one whose task is ready
)

// replans returns about how often a job whose tasks beat their limits is planned again. Each time costs more than
// in proportion to its steps, and holds up the loop, so the largest graphs are planned less often.
func (r *record) replans() int {
	const usual, least, manySteps = 60, 15, 20_000
	return max(least, usual*manySteps/max(manySteps, len(r.steps)))
}

// hurry starts a machine's tasks ahead of their slots, in the order of its plan.
func (e *Engine) hurry(r *record, m *book.Machine) {
	for n := 0; n < min(len(m.Waiting), lookAhead) && m.Vacant(unit.Resources{CPUs: 1}); {
		s := m.Waiting[n]
		if !m.Vacant(r.Spec.Steps[s.Step].Need) || !e.ready(r, s.Step) || !e.startIn(r, s, e.now) {
			n++
		}
	}
}

// replanned is the result of a search for a better plan for a job that is under way.
type replanned struct {
	world.Found
	job      job.ID
	solution plan.Solution
	found    bool
	at       unit.Time
	edits    uint64 // of the book at that time
}

// replan has the policy plan a job again, if it has drifted from its plan and enough has happened since the last time.
func (e *Engine) replan(r *record) {
	f := &r.fleet
	switch {
	case !f.drifted || f.searching || !r.waits():
		return
	case e.now < f.next && f.ended*r.replans() < f.tasks:
		e.reviewAt(r, f.next)
		return
	}
	defer e.queue.Protect(e.now, e.book)()
	if e.book.End(r.ID) == unit.Never {
		e.salvage(r)
	}
	end := min(e.book.End(r.ID), plan.End(e.book.Segments(r.ID)))
	f.drifted, f.ended, f.next = false, 0, e.now.Add(max(end.Sub(e.now), end.Sub(r.Submitted)/2)/unit.Duration(r.replans()))
	if e.book.End(r.ID) == unit.Never {
		return
	}
	d, policy, result := guard.Demand(e.book, e.now, r.Job), e.policies.Fleet, replanned{job: r.ID, at: e.now, edits: e.book.Edits()}
	d.Memo, d.Effort, f.searching = f.memo, replanEffort, true
	e.out.Searches = append(e.out.Searches, func() world.Event {
		result.solution, result.found = policy.Plan(d)
		return result
	})
}

func (e *Engine) replanned(ev replanned) {
	e.repair()
	r := e.jobs[ev.job]
	if r == nil {
		return
	}
	r.fleet.searching = false
	if e.review(r, false); !ev.found || r.Stopping || e.book.Needs(r.ID) > 0 {
		return
	}
	fresh := ev.at == e.now && ev.edits == e.book.Edits()
	defer e.queue.Protect(e.now, e.book)()
	if guard.Adopt(e.book, e.now, r.Job, ev.solution.Plan) {
		r.fleet.memo = ev.solution.Memo
		r.expect(ev.solution.Outlook)
		e.rebooked(r)
	} else if fresh {
		e.overrides++
	}
}
