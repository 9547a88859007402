package runner

import (
	"os"
	"sync"
	"syscall"
	"time"

	"charter/internal/job"
	"charter/internal/runner/proc"
	"charter/internal/unit"
)

// execution is a keeper's run of one part.
//
// The keeper's forking thread starts each task and blocks until it ends, so that a short task wakes
// nothing else. All that depends on time is left to a second goroutine, in watch.go.
type execution struct {
	keeper  *keeper
	token   string
	order   Order // as first given
	command *command
	wake    chan struct{} // has the watcher look at once

	mu       sync.Mutex
	journal  *journal
	tree     proc.Tree
	wish     Wish
	closed   bool     // no more tasks start, even if the clock is set back
	current  *attempt // nil between tasks
	untold   bool     // the journal has grown since the last nudge
	watchful bool     // the watcher will look soon without being woken

	pauseConfirmed bool // Frozen has been reported since the last order
	halts          int  // the number of the last save that needs no more stopping
}

func newExecution(k *keeper, a assignment) *execution {
	e := &execution{
		keeper:  k,
		token:   a.Token,
		order:   a.Order,
		command: newCommand(a.Order, a.Token),
		wake:    make(chan struct{}, 1),
		tree:    proc.Tree{Session: os.Getpid(), Seen: proc.Now()},
		wish:    a.Order.Wish,
	}
	if !k.adopts {
		e.tree.Marker = marker(a.Token)
	}
	return e
}

// amend applies a repeated order.
func (e *execution) amend(wish Wish) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wish, e.pauseConfirmed = e.wish.then(wish), false
	poke(e.wake)
}

// run runs the part's tasks and records its release.
func (e *execution) run() (err error) {
	if e.journal, err = openJournal(e.keeper.files.journal(e.order.Key), 0); err != nil {
		return err
	}
	defer e.journal.close()
	e.confine()
	e.watchful = true
	done := make(chan struct{})
	defer close(done)
	go e.watch(done)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.addSighting()
	for i, task := range e.order.Tasks {
		// A pause is meant for the task that runs, or is about to: those after it are given back.
		if !e.mayStart() || e.closed || i > 0 && e.wish.Pause != 0 {
			break
		}
		a := &attempt{task: task, last: i == len(e.order.Tasks)-1, began: time.Now()}
		result := e.attempt(a)
		e.report(Report{Kind: Ended, Task: task.Index, Result: result, Save: a.lastSave(result)})
		if result.Outcome == job.OutOfMemory {
			e.confine() // so that what this task left charged does not starve the next
		}
	}
	e.report(Report{Kind: Released})
	e.saveOrWait()
	return nil
}

func (e *execution) mayStart() bool { return !e.wish.ending() && now() <= e.order.StartBy }

func (e *execution) confine() {
	if err := e.keeper.cell.Limit(e.order.Size); err != nil {
		e.keeper.log.Warn("cannot limit CPU and memory", "job", e.order.Job, "error", err)
	}
}

// attempt runs one task. It is called with the lock held, and lets go of it while the task runs.
func (e *execution) attempt(a *attempt) job.Result {
	a.started, e.halts = a.began, e.wish.Save.Number
	e.report(Report{Kind: Began, Task: a.task.Index, At: unit.FromTime(a.began)})
	if waited := e.saveOrWait(); waited && !e.mayStart() {
		return a.failure(ExitCannotRun, "the runner could not write to its folder in time; is the disk full?")
	}
	if !e.watchful {
		e.watchful = true
		poke(e.wake)
	}
	if err := e.start(a); err != nil {
		return a.failure(e.command.explain(err))
	}
	defer e.placeLogs(a, (*logFile).finish)
	for used := (usage{}); ; {
		result := e.attend(a, &used)
		if !e.halt(a, result) {
			if result.Outcome == job.Interrupted && e.wish.Stop && a.ending.save != 0 { // while it was halted
				result.Outcome = job.Stopped
			}
			return result
		}
		a.restart(e.order.Restore)
		if err := e.start(a); err != nil {
			return a.failure(e.command.explain(err))
		}
	}
}

// attend waits for the processes that have been started for a task, and judges it as if they were its last.
func (e *execution) attend(a *attempt, used *usage) job.Result {
	e.current = a
	e.addSighting()
	_ = e.journal.save() // the next save tries again

	e.mu.Unlock()
	e.await(a, used)
	e.order.Container.engine().removeAll(e.token, e.keeper.log)
	e.mu.Lock()

	e.current = nil
	e.thaw(a) // it may have been killed while frozen, and the cell serves the next
	e.noticeRestore(a)
	// Reading the count costs a little, and a kill is all but impossible in a task that went well with no limit.
	starved := (used.status != 0 || e.order.Size.Memory > 0) && e.keeper.cell.RanOutOfMemory()
	return a.result(*used, starved, e.order.Size.Memory)
}

func (e *execution) start(a *attempt) (err error) {
	files := []uintptr{e.keeper.stdin.Fd()}
	for _, log := range e.keeper.logs {
		fd, err := log.open()
		if err != nil {
			return err
		}
		files = append(files, fd)
	}
	if e.order.Checkpoint {
		if err := e.openCheckpoint(a); err != nil {
			return err
		}
	}
	attr := &syscall.SysProcAttr{Setpgid: true}
	e.keeper.cell.Admit(attr)
	a.pid, err = e.command.start(a.task, a.checkpoint, files, attr)
	return err
}

// await returns when the task's main process and all that it left behind have ended.
func (e *execution) await(a *attempt, used *usage) {
	for {
		exit, _ := proc.Reap(true) // there is a child until the main process is reaped
		used.add(exit)
		if exit.PID == a.pid {
			used.status = exit.Status
			a.exited.Store(true)
			break
		}
	}
	for pause := time.Millisecond; e.endLeftovers(a, used); pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
	}
}

// endLeftovers reports whether any process remains after the main one, and sees that it is being ended.
func (e *execution) endLeftovers(a *attempt, used *usage) bool {
	exit, remain := proc.Reap(false)
	for ; exit.PID > 0; exit, remain = proc.Reap(false) {
		used.add(exit)
	}
	if !remain && e.keeper.adopts {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !remain {
		if members, err := e.tree.Members(); err == nil && len(members) == 0 {
			return false
		}
	}
	if a.ending == nil {
		e.end(a, "", "", e.order.Grace)
		poke(e.wake)
	}
	return true
}

// placeLogs applies place to each of the task's logs and the path where it belongs.
func (e *execution) placeLogs(a *attempt, place func(log *logFile, path func() string) error) {
	for i, log := range e.keeper.logs {
		path := func() string {
			return LogPath(string(e.keeper.files), e.order.Job, e.order.Step, a.task.Index, a.task.Attempt, e.order.Key.Rank, streams[i])
		}
		if err := place(log, path); err != nil {
			e.keeper.log.Error("cannot keep a task's output", "job", e.order.Job, "error", err)
		}
	}
}

func (e *execution) report(report Report) {
	e.journal.add(entry{Report: report})
	e.untold = true
}

func (e *execution) addSighting() {
	e.journal.add(entry{Sighting: sighting{Session: e.tree.Session, At: proc.Now()}})
}

// saveOrWait saves the journal, waiting out a full disk so that no result is lost and nothing starts
// unrecorded. It reports whether it had to wait. No task runs meanwhile.
func (e *execution) saveOrWait() (waited bool) {
	for err := e.journal.save(); err != nil && !e.abandoned(); err = e.journal.save() {
		if !waited {
			e.keeper.log.Error("cannot write a journal; trying until it works", "error", err)
		}
		waited = true
		e.mu.Unlock()
		time.Sleep(slowestLook)
		e.mu.Lock()
	}
	return waited
}

// abandoned reports whether the journal has been deleted, as happens with the home. Then nobody can
// ever stop the part or learn of its end.
func (e *execution) abandoned() bool {
	info, err := e.journal.file.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0
}
