package engine

import (
	"cmp"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// giveOrders interrupts, freezes and thaws the tasks whose plans say that it is time.
func (e *Engine) giveOrders() {
	var due []*grant
	for at, s := range e.book.Orders() {
		if at > e.now {
			break
		}
		due = append(due, e.grants[s.Grant])
	}
	for _, g := range due {
		if g.Exposed && !g.job.Stopping {
			e.lastCall(g)
			continue
		}
		if !g.job.Stopping && !g.Paused() {
			e.improve(g.job, e.book.Granted(g.ID)) // whatever it was to make way for may be gone
		}
		s := *e.book.Granted(g.ID)
		switch c := e.book.Costs(g.Job, g.Step); {
		case g.job.Stopping || c.NextOrder(&s) > e.now:
		case s.Paused():
			e.thaw(g, s, c)
		case len(s.Pauses) > 0:
			e.mark(g, plan.Freezing)
			e.order(g)
		default:
			e.mark(g, plan.Signalled)
			e.order(g)
		}
	}
}

// thaw ends a pause, once the task's CPUs are confirmed idle. What follows it is booked as a slot of its own.
func (e *Engine) thaw(g *grant, s plan.Segment, c *plan.Costs) {
	cpus := unit.Resources{CPUs: g.job.Spec.Steps[g.Step].Need.CPUs}
	if s.State == plan.Frozen && !e.book.Vacant(s.Place, cpus) {
		return
	}
	pause := s.Pauses[0]
	s.From, s.Slept = c.WorkedBy(&s, pause.Start.Add(-c.Stop)), s.Slept+pause.Length()
	s.Span.Start, s.Pauses, s.State = pause.End, s.Pauses[1:], plan.Going
	e.book.Amend(&s)
	e.sync(g, &s)
	e.order(g)
}

// order sends the order that a grant's state stands for, if any.
func (e *Engine) order(g *grant) {
	var effect world.Effect
	switch c := e.book.Costs(g.Job, g.Step); {
	case g.job.Stopping:
		effect = world.Stop{Grant: g.ID}
	case g.Abandoned != 0:
		effect = world.Interrupt{Grant: g.ID, Kill: true}
	case g.State == plan.Signalled:
		effect = world.Interrupt{Grant: g.ID, Notice: min(c.Notice, cmp.Or(g.Notice, c.Notice)), Kill: g.Cut == plan.Kill}
	case g.State == plan.Saving:
		effect = world.Save{Grant: g.ID, Number: g.Saves, Notice: c.Notice}
	case g.Paused():
		effect = world.Freeze{Grant: g.ID, Pause: g.Pauses[0].Start}
	case c.Interrupt == job.Pause:
		effect = world.Thaw{Grant: g.ID}
	default:
		return
	}
	e.out.Effects = append(e.out.Effects, effect)
}

// mark puts a grant in a new state.
func (e *Engine) mark(g *grant, state plan.State) {
	s := *e.book.Granted(g.ID)
	s.State = state
	e.book.Amend(&s)
	e.sync(g, &s)
}

// sync brings a grant's row up to date with its segment.
func (e *Engine) sync(g *grant, s *plan.Segment) {
	changed := g.Span.End != s.Span.End || g.Cut != s.Cut
	g.Span, g.Piece = s.Span, s.Piece
	if e.touchGrant(g); changed && g.Curfew != 0 {
		// A runner on another machine ends the task by itself, at the last end that it has heard of.
		g.Curfew = max(g.Curfew, g.Span.End)
		e.out.Effects = append(e.out.Effects, world.Start{Grant: g.Grant, Spec: g.job.Spec})
	}
}

// moved records a change that has been booked, and returns how many jobs other than one it touched.
func (e *Engine) moved(change plan.Change, but job.ID) int {
	others, last := 0, but
	for _, s := range change.Drop {
		if s.Grant != 0 {
			e.sync(e.grants[s.Grant], e.book.Granted(s.Grant))
		}
		if e.touch(e.jobs[s.Job]); s.Job != last && s.Job != but {
			others, last = others+1, s.Job
		}
	}
	return others
}

func (e *Engine) frozen(ev world.Frozen) {
	if g := e.grants[ev.Grant]; g != nil && g.State == plan.Freezing && g.Pauses[0].Start == ev.Pause {
		e.mark(g, plan.Frozen)
		e.freed, e.loose = true, true
	}
}

func (e *Engine) restored(ev world.Restored) {
	if g := e.grants[ev.Grant]; g != nil {
		e.prove(g.job, g.Step)
		e.timed(g.job, g.Step, &g.job.Progress[g.Step].Restore, ev.Took, g.Restore)
	}
}

// prove notes that a step's task has shown that it can checkpoint.
func (e *Engine) prove(r *record, i int) {
	if !r.Progress[i].Proved && r.Spec.Steps[i].Interrupt == job.Checkpoint {
		r.Progress[i].Proved = true
		e.book.Review(r.ID)
		e.touch(r)
	}
}

// interrupted takes note of the work of a task that has made way. That counts only if it can checkpoint, and had
// the time to.
func (e *Engine) interrupted(g *grant, result job.Result) {
	// One that saves by itself, and did not this time, has only its last save.
	if result.Killed || !result.Saved && g.Saved > g.Tasks[0].Worked {
		return
	}
	if result.Saved {
		e.prove(g.job, g.Step)
	}
	g.Saved = max(g.Saved, e.workOf(g, result.Ran))
	// Work that is kept is no wait. Work that is lost is, so a task that is always killed runs out of patience.
	step := &g.job.steps[g.Step]
	step.since = min(e.now, step.since.Add(g.Saved-g.Tasks[0].Worked))
}
