package sim

import (
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// execution is one grant on its hosts. Each of its methods that the agenda calls does what is due, and
// names the next:
//
//	stage → begin → watch ⟲ → stage (for its next task) or release
type execution struct {
	plan.Grant // Tasks[0] is the one that runs, or is next
	hosts      *hosts
	spec       *job.Spec
	skew       unit.Duration // of the clock by which its end was last given
	journal    []world.Event
	fewEvents  [3]world.Event // is room for most journals

	next   func(*execution)
	wake   unit.Time // entries in the agenda for any other time are void
	closed bool      // no other task will start
	phase  Phase
	row    int // for the scene's use
	attempt

	cut   job.Result // how the attempt is to end before its time, if it is
	cutAt unit.Time
}

// attempt is the try at a task that is under way. A pause moves its times on.
type attempt struct {
	alive        bool
	began, since unit.Time // as it really did, and as its limit counts
	works        unit.Time // when it has restored
	exit         unit.Time // when it would end by itself
	code         int
	frozenAt     unit.Time
	signalled    bool
	saving       world.Saved // the save that is under way, if it has a number
	savedAt      unit.Time   // when that ends
	kept         unit.Time   // for the scene's use
	saves        int         // that have been ordered
}

func (x *execution) step() *job.Step { return &x.spec.Steps[x.Step] }

func (x *execution) task() taskID { return taskID{x.Job, x.Step, x.Tasks[0].Index} }

func (x *execution) then(at unit.Time, next func(*execution)) {
	if x.next, x.wake = next, at; at != unit.Never {
		x.hosts.agenda.Push(at, x)
	}
}

func (x *execution) enter(phase Phase) {
	if phase != x.phase {
		x.hosts.scene.enters(x, phase)
		x.phase = phase
	}
}

func (x *execution) report(event world.Event) {
	x.journal = append(x.journal, event)
	x.hosts.scene.report(x, event)
}

func (x *execution) stage() {
	h := x.hosts
	if len(x.Tasks) == 0 || x.closed || h.now.Add(h.skew) > x.StartBy {
		x.leave()
	} else if took := h.fetch(x); took > 0 {
		x.enter(Staging)
		x.then(h.now.Add(took), (*execution).begin)
	} else {
		x.begin()
	}
}

func (x *execution) leave() {
	x.enter("")
	if lag := x.hosts.scene.lag(x.hosts.site.Stop); lag > 0 {
		x.then(x.hosts.now.Add(lag), (*execution).release)
		return
	}
	x.wake = unit.Never
	x.release()
}

func (x *execution) release() { x.report(world.Released{Grant: x.ID}) }

// vanish ends the grant at once, since one of its machines is gone.
func (x *execution) vanish(why ledger.Ending) {
	result := job.Result{Outcome: job.Lost, ExitCode: -1}
	if why == ledger.Reclaimed {
		result.Outcome = job.Reclaimed
	}
	if x.closed = true; x.alive {
		x.finish(result)
	}
	x.enter("")
	x.wake = unit.Never
	x.release()
}

func (x *execution) begin() {
	h, task := x.hosts, x.Tasks[0]
	if x.closed {
		x.leave()
		return
	}
	if start := x.spec.Start.Add(-h.skew); x.Stage > 0 && h.now < start {
		x.enter("")
		x.then(start, (*execution).begin)
		return
	}
	length, code := h.scene.fate(&x.Grant, task)
	x.attempt = attempt{alive: true, began: h.now, since: h.now, works: h.now, code: code}
	if task.Worked > 0 {
		x.works = h.now.Add(h.site.Restore + h.useDisks(x))
	}
	x.exit = x.works.Add(x.Speed.Scale(max(0, length-task.Worked)))
	h.scene.began(x)
	x.report(world.Began{Grant: x.ID, Task: task.Index, At: h.now.Add(h.skew)})
	x.watch()
}

// review makes the attempt that is under way take note of a change.
func (x *execution) review() {
	if x.alive {
		x.then(x.hosts.now, (*execution).watch)
	}
}

// watch ends the attempt, or waits for the next thing that can happen to it.
func (x *execution) watch() {
	h := x.hosts
	if x.saving.Number != 0 && x.savedAt <= h.now {
		h.scene.saved(x, x.saving)
		x.report(x.saving)
		x.saving.Number = 0
	}
	end, result := x.ending()
	switch {
	case x.signalled || x.phase == Paused || x.saving.Number != 0:
	case h.now < x.works:
		x.enter(Restoring)
	default:
		x.enter(Running)
	}
	if end <= h.now {
		x.finish(result)
		return
	}
	if h.now < x.works {
		end = min(end, x.works)
	}
	if x.saving.Number != 0 {
		end = min(end, x.savedAt)
	}
	if closing := x.StartBy.Add(-h.skew); len(x.Tasks) > 1 && closing > h.now {
		end = min(end, closing)
	} else if len(x.Tasks) > 1 {
		x.Tasks = x.Tasks[:1]
		x.report(world.Closed{Grant: x.ID, Last: x.Tasks[0].Index})
	}
	x.then(end, (*execution).watch)
}

// ending returns when and how the attempt will end, if nothing else is done to it.
func (x *execution) ending() (unit.Time, job.Result) {
	end, result := x.exit, job.Result{Outcome: job.Succeeded, ExitCode: x.code}
	if x.code != 0 {
		result.Outcome = job.Errored
	}
	if limit := x.Limit(x.step(), x.Tasks[0]); limit > 0 && x.since.Add(limit) < end {
		end, result = x.since.Add(limit), job.Result{Outcome: job.OutOfTime, ExitCode: -1}
	}
	if x.cutAt < end || x.signalled || x.phase == Paused {
		end, result = x.cutAt, x.cut
	}
	if curfew := x.Span.End.Add(-x.skew); x.Curfew != 0 && curfew < end {
		if end, result = curfew, (job.Result{Outcome: job.OutOfTime, ExitCode: -1}); x.step().Interrupt.MayRunAgain() {
			result.Outcome, result.Killed = job.Interrupted, true
		}
	}
	return end, result
}

func (x *execution) finish(result job.Result) {
	h := x.hosts
	result.Span = unit.Span{Start: x.began.Add(h.skew), End: h.now.Add(h.skew)}
	if result.Saved && h.site.Bandwidth > 0 {
		h.checkpoints[x.task()] = x.Hosts
	}
	x.enter("")
	h.scene.ended(x, result)
	x.report(world.Ended{Grant: x.ID, Task: x.Tasks[0].Index, Result: result})
	x.Tasks, x.attempt = x.Tasks[1:], attempt{}
	x.stage()
}

func (x *execution) cutShort(why job.Outcome, at unit.Time) {
	if x.closed = true; x.alive && (at < x.cutAt || x.cut.Outcome == job.Interrupted) {
		x.cut, x.cutAt = job.Result{Outcome: why, ExitCode: -1}, min(at, x.cutAt)
		x.review()
	}
	if x.phase == Staging {
		x.leave()
	}
}

func (x *execution) interrupt(order world.Interrupt) {
	h := x.hosts
	if !x.alive {
		x.cutShort(job.Interrupted, h.now)
	}
	if x.closed {
		return
	}
	result, took := job.Result{Outcome: job.Interrupted, Ran: h.now.Sub(x.since), Killed: order.Kill}, unit.Duration(0)
	if x.saving.Number != 0 && !order.Kill {
		took, result.Killed = x.savedAt.Sub(h.now), true // that save tells of itself
	} else if !order.Kill && x.step().Interrupt != job.Checkpoint {
		took = h.scene.lag(order.Notice)
	} else if saves, delay := h.scene.saves(&x.Grant); saves && !order.Kill && h.now > x.works {
		x.enter(Saving)
		took = h.site.Save + h.useDisks(x) + delay
		result.Saved, result.Killed = took <= order.Notice, took > order.Notice
	}
	x.closed, x.signalled, x.cut, x.cutAt = true, true, result, h.now.Add(min(took, order.Notice))
	x.review()
}

// save has the task save and go on. Its work and its time limit stand still meanwhile.
func (x *execution) save(order world.Save) {
	h := x.hosts
	if !x.alive || x.closed || order.Number <= x.saves {
		return
	}
	saves, delay := h.scene.saves(&x.Grant)
	saved := world.Saved{Grant: x.ID, Task: x.Tasks[0].Index, Number: order.Number, Ran: h.now.Sub(x.since), Failed: !saves || h.now <= x.works}
	if x.saves = order.Number; saved.Failed {
		x.report(saved)
		return
	}
	saved.Took = h.site.Save + h.useDisks(x) + delay
	x.saving, x.savedAt, x.since, x.exit = saved, h.now.Add(saved.Took), x.since.Add(saved.Took), x.exit.Add(saved.Took)
	x.enter(Saving)
	x.review()
}

func (x *execution) freeze(pause unit.Time) {
	if !x.alive {
		x.closed = true
		return
	}
	if x.phase != Paused {
		x.frozenAt = x.hosts.now
		x.enter(Paused)
		x.review()
	}
	x.hosts.scene.report(x, world.Frozen{Grant: x.ID, Pause: pause})
}

func (x *execution) thaw() {
	if x.phase == Paused {
		slept := x.hosts.now.Sub(x.frozenAt)
		x.since, x.exit = x.since.Add(slept), x.exit.Add(slept)
		x.enter(Running)
		x.review()
	}
}
