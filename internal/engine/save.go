package engine

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// planSaves orders the saves that the checkpoint policy wants of a job's exposed tasks by now, and returns when the
// next is due. It asks again about each if their market has changed.
func (e *Engine) planSaves(r *record, changed bool) unit.Time {
	next := unit.Never
	if !r.ride.saves {
		return next
	}
	for _, g := range r.grants {
		if !g.Exposed || g.State != plan.Going || !g.used || g.cannotSave || r.Spec.Steps[g.Step].Interrupt != job.Checkpoint || e.doomed(g) {
			continue
		}
		if changed || g.saveAt <= e.now {
			g.saveAt = e.nextSave(g)
		}
		if g.saveAt <= e.now && e.worthSaving(g) {
			e.save(g)
			continue
		}
		if g.saveAt <= e.now {
			g.saveAt = max(e.now, g.Since).Add(unit.Second)
		}
		next = min(next, g.saveAt)
	}
	return next
}

func (e *Engine) nextSave(g *grant) (at unit.Time) {
	r, m, c := g.job, e.machines[g.Machines[0]], e.book.CostsIn(e.book.Granted(g.ID))
	i := slices.IndexFunc(r.ride.outlets, func(o outlet) bool { return o.source == m.source() })
	if i < 0 {
		return unit.Never
	}
	at, r.ride.saveMemo = e.policies.Checkpoint.NextSave(&plan.Run{
		Now: e.now, Launched: m.Life.Start, Since: g.Since, Whole: c.Speed.Scale(c.Limit), Left: c.Speed.Scale(max(0, c.Limit-g.Saved)),
		Save: c.Tail(plan.Signal), Restore: c.Move + c.Restore, Zone: e.zone(r.ride.outlets[i]), Memo: r.ride.saveMemo,
	})
	return at
}

// worthSaving reports whether a save now would hold new work, and more in all than a restore takes.
func (e *Engine) worthSaving(g *grant) bool {
	c := e.book.Costs(g.Job, g.Step)
	return c.Interrupt == job.Checkpoint && !g.cannotSave && e.now > g.Since && g.Saved+g.Speed.Unscale(e.now.Sub(g.Since)) > c.Move+c.Restore
}

func (e *Engine) save(g *grant) {
	g.Saves++
	e.mark(g, plan.Saving)
	e.order(g)
}

// lastCall sees to an exposed task that must save now, if its work is to count before its slot ends. It goes on
// after that if the save may put the job's plan off far enough. Otherwise it leaves.
func (e *Engine) lastCall(g *grant) {
	r, c := g.job, e.book.Costs(g.Job, g.Step)
	stays := r.rides() && r.ride.course == putOff && !e.doomed(g)
	if stays {
		e.prolong(g)
	}
	switch s := *e.book.Granted(g.ID); {
	case c.NextOrder(&s) > e.now:
	case stays && e.worthSaving(g) && e.now.Sub(g.Since) >= c.Stretch():
		e.save(g)
	case stays && slices.ContainsFunc(r.grants, func(other *grant) bool { return other.State == plan.Saving }):
		// The plan can wait no longer than the least that any of its tasks has saved.
	default:
		if s.State = plan.Signalled; c.Interrupt == job.Checkpoint && !e.worthSaving(g) {
			s.Cut = plan.Kill
		}
		e.book.Amend(&s)
		e.sync(g, &s)
		e.order(g)
		e.reconsider(r)
	}
}

// saved takes note of a checkpoint that a task has made while it runs.
func (e *Engine) saved(ev world.Saved) {
	g, at := e.find(ev.Grant, ev.Task)
	if at != 0 || g.job.Spec.Steps[g.Step].Interrupt != job.Checkpoint {
		return
	}
	r, s := g.job, *e.book.Granted(g.ID)
	if !ev.Failed {
		e.prove(r, g.Step)
		e.timed(r, g.Step, &r.Progress[g.Step].Save, ev.Took, e.book.Costs(r.ID, g.Step).Notice)
		if work := e.workOf(g, ev.Ran); work > g.Saved {
			g.Since, g.Saved = g.Since.Add(g.Speed.Scale(work-g.Saved)), work
		}
	}
	if r.ride != nil {
		r.ride.news++
	}
	if s.State == plan.Saving && ev.Number == g.Saves {
		s.State, g.Since, g.saveAt, g.cannotSave = plan.Going, e.now, 0, ev.Failed
	}
	if s.Exposed {
		s.From = max(s.From, g.Saved)
	}
	e.book.Amend(&s)
	e.sync(g, &s)
	e.review(r, false)
}

// reverted takes back the work of a checkpoint that will not restore. The task is planned anew when it is back.
func (e *Engine) reverted(ev world.Reverted) {
	g, at := e.find(ev.Grant, ev.Task)
	if at != 0 || g.Saved <= ev.Worked {
		return
	}
	g.Tasks = slices.Clone(g.Tasks) // the driver has the old ones
	g.Tasks[0].Worked, g.Saved = min(g.Tasks[0].Worked, ev.Worked), ev.Worked
	e.touchGrant(g)
}

// workOf returns the work that a grant's task is counted to have if it saves after its attempt has run for a time.
func (e *Engine) workOf(g *grant, ran unit.Duration) unit.Duration {
	worked := g.Tasks[0].Worked
	if worked > 0 {
		ran -= g.Restore
	}
	return max(worked, e.book.Costs(g.Job, g.Step).Worth(worked+g.Speed.Unscale(max(0, ran))))
}

// timed records how long a save or a restore took, in the place of what was booked or timed before. Plans are made
// again only for a difference that matters.
func (e *Engine) timed(r *record, i int, longest *unit.Duration, took, booked unit.Duration) {
	if took == 0 || took <= *longest || took <= booked && took > booked/2 || took <= min(booked, r.Spec.Steps[i].Grace) {
		return
	}
	*longest = took + took/4
	e.book.Review(r.ID)
	e.touch(r)
	e.disturb("a save or a restore took longer than was booked")
}
