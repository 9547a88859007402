package runner

import (
	"cmp"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"charter/internal/job"
	"charter/internal/unit"
)

// ending is how charter is ending an attempt. There is at most one, and so at most one signal: some
// programs abandon their save at the second. Later orders can only bring the KILL forward.
type ending struct {
	outcome job.Outcome // empty if the main process ended by itself, and only its leftovers are ended
	detail  string
	signal  syscall.Signal
	save    int           // the number of the save that it is for, if it is for one
	at      time.Time     // of the signal
	ran     time.Duration // until then
	killAt  time.Time
	killed  bool // some process was still there then
}

func (n *ending) killWithin(d unit.Duration) {
	if at := time.Now().Add(d.Std()); at.Before(n.killAt) {
		n.killAt = at
	}
}

// explains reports whether an exit code is the mere effect of charter's signals.
func (n *ending) explains(code int) bool {
	return code == ExitSignalled+int(n.signal) || n.killed && code == ExitSignalled+int(syscall.SIGKILL)
}

// enforceEnd sends the signal and KILL when they are due. It returns how long it can wait.
func (e *execution) enforceEnd(a *attempt) time.Duration {
	untilCurfew := e.enforceCurfew(a)
	if a.ending == nil {
		limit := e.wish.Limits[a.task.Index].Std()
		switch left := limit - a.ran(); {
		case e.wish.Stop:
			e.end(a, job.Stopped, "", e.order.Grace)
		case e.wish.Interrupt:
			e.end(a, job.Interrupted, "", e.wish.Notice)
		case e.saveIsDue(a) && (limit == 0 || left > 0):
			e.end(a, job.Interrupted, "", e.wish.Save.Notice)
			a.ending.save, e.halts = e.wish.Save.Number, e.wish.Save.Number
		case limit == 0:
			return untilCurfew
		case left > 0:
			return min(left, untilCurfew)
		default:
			e.end(a, job.OutOfTime, fmt.Sprintf("ran past its time limit of %v", limit), e.order.Grace)
		}
	}
	if e.wish.Interrupt {
		a.ending.killWithin(e.wish.Notice)
	}
	if e.wish.Stop && a.ending.outcome == job.Interrupted {
		a.ending.outcome = job.Stopped
		a.ending.killWithin(e.order.Grace)
	}
	return min(e.enforceKill(a.ending), untilCurfew)
}

// enforceCurfew ends a task whose booked time is running out. It returns how long it can wait.
func (e *execution) enforceCurfew(a *attempt) time.Duration {
	curfew := e.wish.Curfew
	if curfew.At == 0 {
		return slowestLook
	}
	left := curfew.At.Sub(now())
	if left > curfew.Notice {
		return min(left-curfew.Notice, unit.FromDuration(slowestLook)).Std()
	}
	if a.ending == nil {
		e.end(a, curfew.Outcome, "reached the end of its booked time", left)
	}
	a.ending.killWithin(left)
	return slowestLook
}

func (e *execution) enforceKill(n *ending) time.Duration {
	overdue := time.Since(n.killAt)
	if overdue < 0 {
		return -overdue
	}
	found, err := e.tree.Kill()
	if err != nil {
		e.keeper.log.Error("cannot kill a task", "job", e.order.Job, "error", err)
	}
	n.killed = n.killed || found > 0
	return max(fastestLook, overdue)
}

// end signals every process of a task, which then has some time to leave. The main process alone would
// not do: it is often a shell, which passes nothing on.
func (e *execution) end(a *attempt, outcome job.Outcome, detail string, patience unit.Duration) {
	a.ending = &ending{signal: syscall.SIGTERM, at: time.Now(), ran: a.ran(), killAt: time.Now().Add(patience.Std())}
	if outcome == job.Interrupted && a.checkpoint != nil && !e.wish.Kill {
		if err := a.checkpoint.expectSave(); err != nil {
			e.keeper.log.Error("cannot tell whether a task saves", "job", e.order.Job, "error", err)
		}
	}
	if !a.exited.Load() {
		a.ending.outcome, a.ending.detail = outcome, detail
		a.ending.signal = cmp.Or(unix.SignalNum("SIG"+e.order.Signal), syscall.SIGTERM)
	}
	if e.wish.Kill {
		return
	}
	// CONT wakes those that are stopped, so that they can act on the signal.
	if _, err := e.tree.Signal(a.pid, a.ending.signal, syscall.SIGCONT); err != nil {
		e.keeper.log.Error("cannot signal all of a task", "job", e.order.Job, "error", err)
	}
}
