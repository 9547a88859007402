package driver

import (
	"context"
	"slices"
	"sync"
	"time"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/runner/settle"
	"charter/internal/unit"
	"charter/internal/world"
)

// Between copies of what a task saves by itself there is a rest. It keeps the copying to a tenth of the time,
// and grows to a twentieth of what the task has run.
const (
	restPerCopy = 9
	ranPerRest  = 20
	longestRest = 5 * time.Minute
)

// trail is what one rank has reported of a task's saves. A repeated report changes nothing.
type trail struct {
	began bool
	save  runner.Report // of the latest
	halt  runner.Save   // the latest
	end   runner.Report // with no Kind until it has ended
}

func (t *trail) note(report runner.Report) {
	switch report.Kind {
	case runner.Began:
		t.began = true
	case runner.Ended:
		t.end = report
	case runner.Settled:
		t.save = report
	case runner.Halted:
		if t.halt = report.Save; t.halt.Ran > 0 {
			t.save = report
		}
	}
}

// saver sees that the saves of one task that runs are copied and reported, one at a time. All that it knows
// comes of the runners' reports, so a new server's does as the last would have done.
type saver struct {
	*Driver
	grant  *grant
	task   job.Task
	trails []trail // by rank

	ctx     context.Context // of its copies
	cancel  context.CancelFunc
	copies  sync.WaitGroup
	copying bool

	tried   []runner.Report // by rank, the saves of the last copy
	rested  time.Time       // when the next may begin, unless a Save waits
	retry   time.Time       // likewise after a fault, even if one does
	lagging time.Time       // since when only some ranks have had a new save
	alarm   *time.Timer
	fresh   world.Saved // the last copy, if the task saved by itself and no Save has been answered since
	freshAt unit.Time

	closing   sync.Mutex
	closed    bool
	fallsBack bool
}

// saverOf returns nil for a task that makes no saves, or whose end an earlier server has stored.
func (d *Driver) saverOf(g *grant, index int) *saver {
	if task := g.task(index); g.savers[index] == nil && task != nil && g.parts[0].terms.Checkpoint {
		s := &saver{Driver: d, grant: g, task: *task, trails: make([]trail, len(g.parts)), tried: make([]runner.Report, len(g.parts))}
		s.ctx, s.cancel = context.WithCancel(d.open)
		g.savers[index] = s
	}
	return g.savers[index]
}

// noteSaves takes in a part's reports as they arrive.
func (d *Driver) noteSaves(p *part, reports []runner.Report) {
	for _, report := range reports {
		if !slices.Contains([]runner.Kind{runner.Began, runner.Settled, runner.Halted, runner.Ended}, report.Kind) {
			continue
		}
		if s := d.saverOf(p.grant, report.Task); s != nil && !s.over() {
			if s.trails[p.terms.Key.Rank].note(report); s.over() { // no Save is meant for the grant's next task
				s.goOn()
				s.grant.answered = max(s.grant.asked.Number, s.grant.wish.Save.Number)
			}
		}
	}
}

// tendSaves does what is due for the task of a grant that runs.
func (g *grant) tendSaves() {
	for _, s := range g.savers {
		s.tend()
	}
}

func (s *saver) every(holds func(trail) bool) bool {
	return !slices.ContainsFunc(s.trails, func(t trail) bool { return !holds(t) })
}

func (s *saver) over() bool { return s.every(func(t trail) bool { return t.end.Kind != "" }) }

// begun reports whether all ranks have, and the engine has been told.
func (s *saver) begun() bool {
	if p := s.grant.parts[0]; len(s.trails) == 1 {
		return !p.collects() || p.running != nil && p.running.Index == s.task.Index
	}
	return s.grant.told.began && s.every(func(t trail) bool { return t.began })
}

func (s *saver) tend() {
	g := s.grant
	if s.over() || s.ctx.Err() != nil || !s.begun() {
		return
	}
	// The last server may have had only some of the ranks stopped.
	for _, t := range s.trails {
		s.stopFor(t.halt.Number)
	}
	whole := s.every(func(t trail) bool { return t.end.Kind == "" })
	switch stop := g.wish.Save.Number; {
	case g.ending():
	case !whole && slices.ContainsFunc(s.trails, func(t trail) bool { return t.end.Result.Outcome == job.Interrupted }):
		g.wish.Interrupt, g.wish.Notice = true, g.notice() // one rank could not start again, so none may
		s.order(g)
	case s.copying:
	case !whole && max(stop, g.asked.Number) > g.answered:
		s.answer(world.Saved{Number: max(stop, g.asked.Number), Failed: true})
	case stop > g.answered && s.every(func(t trail) bool { return t.halt.Number == stop }):
		s.copyHalted(stop)
	case stop > g.answered || !whole:
	case s.copyIfDue():
	case g.asked.Number > g.answered && s.fresh.Ran > 0 && s.now().Sub(s.freshAt) <= g.notice():
		s.fresh.Number = g.asked.Number
		s.answer(s.fresh)
	case g.asked.Number > g.answered:
		s.stopFor(g.asked.Number)
	}
}

// notice returns how long a task that is stopped for a save has to leave.
func (g *grant) notice() unit.Duration {
	if g.asked.Number == 0 {
		return g.parts[0].terms.Grace
	}
	return g.asked.Notice
}

func (s *saver) stopFor(number int) {
	if g := s.grant; number > max(g.wish.Save.Number, g.answered) {
		g.wish.Save.Number, g.wish.Save.Notice = number, g.notice()
		s.order(g)
	}
}

// goOn lets the ranks that have halted start again.
func (s *saver) goOn() {
	if wish := &s.grant.wish.Save; wish.Copied < wish.Number {
		wish.Copied = wish.Number
		s.order(s.grant)
	}
}

func (s *saver) answer(saved world.Saved) {
	s.goOn()
	saved.Grant, saved.Task = s.grant.id, s.task.Index
	s.grant.answered, s.fresh = saved.Number, world.Saved{}
	s.report(saved)
}

// latest returns the ranks' latest saves, and the earliest of those that are new since the last copy.
func (s *saver) latest() (versions []settle.Version, earliest runner.Report, news int) {
	for rank, t := range s.trails {
		versions = append(versions, t.save.Save.Version)
		if save := t.save.Save; save.Ran > 0 && save != s.tried[rank].Save {
			if news++; news == 1 || save.Ran < earliest.Save.Ran {
				earliest = t.save
			}
		}
	}
	return versions, earliest, news
}

// copyHalted answers a Save for which all ranks have halted.
func (s *saver) copyHalted(number int) {
	saved := world.Saved{Number: number, Failed: true}
	for _, t := range s.trails {
		saved.Took, saved.Failed = max(saved.Took, t.halt.Took), saved.Failed && t.halt.Ran == 0
	}
	versions, earliest, news := s.latest()
	if saved.Failed || news == 0 {
		s.answer(world.Saved{Number: number, Took: saved.Took, Failed: true})
		return
	}
	began := time.Now()
	captured := sync.OnceFunc(func() {
		saved.Took += unit.FromDuration(time.Since(began))
		s.goOn()
	})
	s.copy(versions, earliest.Save.Ran, captured, func(err error) {
		captured()
		if saved.Failed = err != nil; err == nil {
			saved.Ran = earliest.Save.Ran
		}
		s.answer(saved)
	})
}

// copyIfDue copies what the task has saved by itself. Ranks that have not saved get time to, lest the copy
// have one's new save beside another's old.
func (s *saver) copyIfDue() bool {
	versions, earliest, news := s.latest()
	if news == 0 {
		return false
	}
	if s.lagging.IsZero() {
		s.lagging = time.Now()
	}
	wait := time.Until(s.retry)
	if s.grant.asked.Number <= s.grant.answered {
		wait = max(wait, time.Until(s.rested))
	}
	if news < len(s.trails) {
		wait = max(wait, settle.LongQuiet-time.Since(s.lagging))
	}
	if wait > 0 {
		s.tendIn(wait)
		return false
	}
	began, ran := time.Now(), earliest.Save.Ran
	s.copy(versions, ran, func() {}, func(err error) {
		rest := restPerCopy * time.Since(began)
		if err == nil {
			rest = max(rest, min(ran.Std()/ranPerRest, longestRest))
			s.fresh, s.freshAt = world.Saved{Grant: s.grant.id, Task: s.task.Index, Ran: ran}, earliest.At
			s.report(s.fresh)
		}
		s.rested = time.Now().Add(rest)
	})
	return true
}

func (s *saver) tendIn(d time.Duration) {
	if s.alarm != nil {
		s.alarm.Stop()
	}
	s.alarm = time.AfterFunc(d, func() { s.locked(s.tend) })
}

// copy copies the ranks' latest saves. Both functions are called with the lock held.
func (s *saver) copy(versions []settle.Version, ran unit.Duration, captured func(), done func(error)) {
	trails := slices.Clone(s.trails)
	finish := func(err error) {
		if s.copying = false; s.ctx.Err() != nil {
			return
		}
		if done(err); err != nil && !depot.Moved(err) {
			s.config.Log.Warn("cannot copy a checkpoint; trying again", "job", s.grant.parts[0].terms.Job, "error", err)
			s.retry = time.Now().Add(lookInterval)
		} else {
			for rank, t := range trails {
				s.tried[rank] = t.save
			}
			s.lagging = time.Time{}
		}
		s.tend()
	}
	if !s.grant.parts[0].saves { // they are on the server's machine, and stay there
		finish(nil)
		return
	}
	c, err := s.newCopying(s.grant, s.task, versions, ran, true)
	if err != nil { // the host's next line will repeat the reports
		return
	}
	s.copying = true
	s.copies.Add(1)
	s.running.Go(func() {
		defer s.copies.Done()
		err := c.run(s.ctx, func() { s.locked(captured) })
		s.locked(func() { finish(err) })
	})
}
