package runner

import (
	"time"

	"charter/internal/job"
	"charter/internal/runner/settle"
	"charter/internal/unit"
)

const (
	// A task's saves are looked at this often, or so that looking takes a twentieth of the time.
	saveLook      = 400 * time.Millisecond
	saveLookShare = 20

	// haltPatience is how long after its notice a task that has halted waits for a server to copy its save.
	haltPatience = time.Minute
)

// watchSaves reports each save that a task makes by itself, until its present processes are told to leave.
// It has a goroutine of its own, so that a slow file system delays no time limit.
func (e *execution) watchSaves(a *attempt, c *checkpoint, watch *settle.Watch) {
	ran := func() time.Duration {
		e.mu.Lock()
		defer e.mu.Unlock()
		return a.ran()
	}
	for pause, live := saveLook, true; live; {
		time.Sleep(pause)
		began, from := time.Now(), ran()
		files := c.area.Look()
		save, settled := watch.See(files, from, ran())
		pause = max(saveLook, saveLookShare*time.Since(began))

		e.mu.Lock()
		if live = e.current == a && a.checkpoint == c && a.ending == nil; live && settled {
			c.settled, c.saves = save.Version, c.saves+1
			e.reportSave(a, Settled, Save{Version: save.Version, Ran: unit.FromDuration(save.Ran)})
			poke(e.wake)
		}
		e.mu.Unlock()
	}
}

func (e *execution) reportSave(a *attempt, kind Kind, save Save) {
	a.safe = max(a.safe, save.Ran.Std())
	e.report(Report{Kind: kind, Task: a.task.Index, At: unit.FromTime(time.Now().Add(save.Ran.Std() - a.ran())), Save: save})
}

// saveIsDue reports whether a task is to be stopped for a save.
func (e *execution) saveIsDue(a *attempt) bool {
	return e.wish.Save.Number > e.halts && e.wish.Pause == 0 && a.checkpoint != nil
}

// halt is for a task whose processes have all ended. If that was for a save, it waits until the save has been
// copied, and reports whether the task is to start again. One that had to be killed is not: what it left may be torn.
func (e *execution) halt(a *attempt, result job.Result) (again bool) {
	n := a.ending
	if n == nil || n.save == 0 || result.Outcome != job.Interrupted || result.Killed || e.overdue() {
		return false
	}
	save := Save{Number: n.save, Took: unit.FromDuration(time.Since(n.at))}
	if result.Saved {
		save.Version, save.Ran = a.checkpoint.area.Look().Version(), max(result.Ran, unit.Millisecond)
	}
	e.reportSave(a, Halted, save)
	e.saveOrWait()
	poke(e.wake)
	for giveUp := n.killAt.Add(haltPatience); e.wish.Save.Copied < n.save && time.Now().Before(giveUp) && !e.overdue(); {
		e.mu.Unlock()
		time.Sleep(fastestLook)
		e.mu.Lock()
	}
	return !e.overdue()
}

// overdue reports whether a task would be told to leave as soon as it had started.
func (e *execution) overdue() bool {
	curfew := e.wish.Curfew
	return e.wish.ending() || curfew.At != 0 && curfew.At.Sub(now()) <= curfew.Notice
}

// restart readies an attempt to go on from its last save. Its time limit goes back to that too.
func (a *attempt) restart(restore unit.Duration) {
	a.task.Resumed, a.ending = true, nil
	a.started, a.before, a.paused, a.restore = time.Now(), a.safe, 0, restore.Std()
	a.exited.Store(false)
}
