package runner

import (
	"slices"
	"syscall"
	"time"

	"charter/internal/runner/proc"
)

// unattendedPause is how long a keeper with no runner leaves its task frozen. A server that lives
// replaces its runner well within that.
const unattendedPause = 5 * time.Second

// pause is a time for which an attempt is frozen, or being frozen.
type pause struct {
	began   time.Time
	stopped []proc.Process // those that got STOP in the last round, where there is no freezer
}

// enforcePause freezes or thaws a task to match the wish. It returns how long it can wait.
func (e *execution) enforcePause(a *attempt) time.Duration {
	if e.wish.Pause == 0 || a.ending != nil {
		e.thaw(a)
		return slowestLook
	}
	if a.pause == nil {
		a.pause = &pause{began: time.Now()}
	} else if e.pauseConfirmed {
		return slowestLook
	}
	frozen, err := e.freeze(a)
	if err != nil {
		e.keeper.log.Error("cannot freeze a task", "job", e.order.Job, "error", err)
		return slowestLook
	}
	if e.pauseConfirmed = frozen; !frozen {
		return min(max(time.Millisecond, time.Since(a.pause.began)/4), slowestLook)
	}
	e.report(Report{Kind: Frozen, At: e.wish.Pause})
	return slowestLook
}

// freeze takes a task a step towards being frozen, and reports whether it is.
func (e *execution) freeze(a *attempt) (bool, error) {
	if e.keeper.cell.HasFreezer() {
		return e.keeper.cell.Freeze()
	}
	// A process may fork before its STOP arrives, so it takes a round that finds nothing new or awake.
	before := a.pause.stopped
	members, err := e.tree.Signal(a.pid, syscall.SIGSTOP)
	a.pause.stopped = members
	return slices.Equal(members, before) && !slices.ContainsFunc(members, func(p proc.Process) bool { return p.Awake }), err
}

// thaw ends a task's pause, if it is in one.
func (e *execution) thaw(a *attempt) {
	if a.pause == nil {
		return
	}
	a.paused += time.Since(a.pause.began)
	a.pause = nil
	var err error
	if e.keeper.cell.HasFreezer() {
		err = e.keeper.cell.Thaw()
	} else {
		_, err = e.tree.Signal(a.pid, syscall.SIGCONT)
	}
	if err != nil {
		e.keeper.log.Error("cannot thaw a task", "job", e.order.Job, "error", err)
	}
}

// dropPause has the task thawed, until an order says otherwise.
func (e *execution) dropPause() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wish.Pause = 0
	poke(e.wake)
}

// thawIfAlone sees that a task does not stay frozen with nobody left to thaw it.
func (k *keeper) thawIfAlone() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.runner == nil && k.latest != nil {
		k.latest.dropPause()
	}
}

// thawIfIdle is for a runner with no server. Nothing new can start then, so once only frozen tasks
// are left, they have nobody to make way for.
func (r *runner) thawIfIdle() {
	for _, k := range r.keepers {
		if k.part != nil && k.part.unpaused {
			return
		}
	}
	for _, k := range r.keepers {
		if k.part != nil && k.link != nil {
			k.part.unpaused = true
			k.link.Send(assignment{Token: k.part.Token, Thaw: true})
		}
	}
}
