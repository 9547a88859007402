package engine

import (
	"charter/internal/guard"
	"charter/internal/plan"
	"charter/internal/unit"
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
	case r.waitsFor > 0 || !r.waits() || f.overruled && e.now < f.next:
		return
	}
	defer e.queue.Protect(e.now, e.book)()
	d := guard.Demand(e.book, e.now, r.Job)
	d.Memo = f.memo
	moves := e.steering.Steer(d)
	moves.Next = min(max(moves.Next, e.now.Add(1)), e.now.Add(unit.Hour))
	booked, whole := guard.Steer(e.book, r.Job, d, moves)
	if f.memo, f.next, f.overruled = moves.Memo, moves.Next, !booked; !whole {
		e.overrides++
	}
	if !booked {
		// The fallback has its turn before the policy is heard again.
		f.next = max(f.next, e.now.Add(unit.Second+e.book.End(r.ID).Sub(e.now)/64))
	}
	e.reviewAt(r, f.next)
	e.rebooked(r)
}
