package engine

import (
	"slices"

	"charter/internal/guard"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Shares of the time until a job is due.
const (
	silence = 64 // the longest that a policy goes unasked, since the fallback must be able to wait as long
	respite = 16 // how long the guard's refusal stands, since each takes a search
)

// steer carries out what a policy wants done now, as far as the guard allows.
func (e *Engine) steer(r *record) {
	f := &r.fleet
	switch opens := plan.Opens(e.site, r.Spec); {
	case e.book.End(r.ID) == unit.Never:
		f.overruled = true
		e.replan(r)
		return
	case opens > e.now:
		e.reviewAt(r, opens)
		return
	case r.waitsFor > 0 || !r.waits():
		return
	case f.overruled && e.now < f.next:
		e.reviewAt(r, f.next)
		return
	}
	defer e.queue.Protect(e.now, e.book)()
	d := guard.Demand(e.book, e.now, r.Job)
	// The policy's machines have no slots yet, whose passing would tell.
	if slices.ContainsFunc(d.Live, func(m *plan.Rental) bool { return m.State != ledger.Up && m.Ready < e.now }) {
		e.disturb("a machine was slow to boot")
	}
	after := func(share unit.Duration) unit.Time {
		return e.now.Add(min(unit.Second+d.Due.Sub(e.now)/share, unit.Hour))
	}
	d.Memo = f.memo
	moves := e.steering.Steer(d)
	if moves.Next = min(moves.Next, after(silence)); e.now < f.next {
		moves.Launch = nil
	}
	verdict, next := guard.Steer(e.book, r.Job, d, moves)
	if f.memo, f.overruled = moves.Memo, verdict == guard.Overruled; verdict != guard.Allowed {
		e.overrides++
		f.next = after(respite)
	}
	if f.overruled {
		next = f.next
	}
	e.reviewAt(r, next)
	e.rebooked(r)
}
