package runner

import (
	"time"

	"charter/internal/runner/proc"
)

// The watcher looks often while tasks are young, and less as one ages.
const (
	// fastestLook is also how long reports are held, so that those of short tasks travel together.
	fastestLook = 20 * time.Millisecond
	// slowestLook bounds how late a jump of the wall clock is noticed, which no timer follows.
	slowestLook = time.Second
)

func (e *execution) watch(done <-chan struct{}) {
	timer := time.NewTimer(fastestLook)
	defer timer.Stop()
	for {
		select {
		case <-done:
			return
		case <-e.wake:
		case <-timer.C:
		}
		next, news := e.look()
		if news {
			e.keeper.nudge()
		}
		timer.Reset(next)
	}
}

// look does what is due for the running task. It returns when to look again, and whether the runner
// has news to read.
func (e *execution) look() (next time.Duration, news bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	next = fastestLook
	if a := e.current; a != nil {
		age := time.Since(a.began)
		if age >= fastestLook {
			e.placeLogs(a, (*logFile).publish)
			a.sampled = max(a.sampled, e.keeper.cell.Resident(), proc.PeakSoFar(a.pid))
			e.wish.Stop = e.wish.Stop || e.abandoned()
		}
		e.noticeRestore(a)
		// The pause comes last, since a task that has just been signalled must be thawed.
		next = min(max(fastestLook, age/4), slowestLook, e.enforceStartBy(a), e.enforceEnd(a), e.enforcePause(a))
		_ = e.journal.save() // the next save tries again
	}
	e.watchful = next <= fastestLook
	news, e.untold = e.untold, false
	return next, news
}

// enforceStartBy closes the grant if the tasks after a may no longer start. It returns how long it can wait.
func (e *execution) enforceStartBy(a *attempt) time.Duration {
	if a.last || e.closed {
		return slowestLook
	}
	if left := e.order.StartBy.Sub(now()); left >= 0 {
		return (left + 1).Std()
	}
	e.closed = true
	e.report(Report{Kind: Closed, Task: a.task.Index})
	return slowestLook
}
