package runner

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/runner/proc"
	"charter/internal/runner/settle"
	"charter/internal/unit"
)

// The notes of an attempt that may checkpoint: files whose existence or time is all that they say.
const (
	noteFinished = "finished" // the task's: it has done all its work, whatever signal it got
	noteRestored = "restored" // the task's: it has gone on from a checkpoint
	noteClock    = "clock"    // the keeper's: it reads the file system's clock
)

// coarsestTick is the longest for which any file system gives all changes the same time.
const coarsestTick = 2 * time.Second

// restorePatience is how long, beyond the time for a restore, a task's failure is put down to its checkpoint.
const restorePatience = time.Minute

// checkpoint is where an attempt saves its state, and what it says of it. Each start has a new one.
type checkpoint struct {
	area    settle.Area
	notes   string // a folder
	resumed bool

	toldRestored bool
	doubtUntil   time.Time
	saves        int            // that it has made by itself
	settled      settle.Version // the last of those
	signalled    time.Time      // by the file system's clock; zero until a save is asked for
}

// openCheckpoint makes a task's folder if it has none, clears the notes of the keeper's last start, and has
// the task's saves watched.
func (e *execution) openCheckpoint(a *attempt) error {
	files := e.keeper.files
	c := &checkpoint{
		area:       settle.Area{Folder: e.order.Saves[a.task.Index], Dir: e.order.Dir, Path: e.order.SavePath},
		notes:      files.notes(e.keeper.name),
		resumed:    a.task.Resumed,
		doubtUntil: time.Now().Add(e.order.Restore.Std() + restorePatience),
	}
	var err error
	if c.area.Folder != "" {
		err = os.MkdirAll(c.area.Folder, privateDir)
	} else {
		c.area.Folder = files.checkpoint(e.order.Job, e.order.Step, a.task.Index)
		err = makeDirs(files.checkpoints(), c.area.Folder)
	}
	if err = errors.Join(err, os.RemoveAll(c.notes), makeDirs(c.notes)); err != nil {
		return err
	}
	given := c.area.Look()
	if a.checkpoint == nil && len(given) > 0 { // a rank that never writes is still part of every save
		e.reportSave(a, Settled, Save{Version: given.Version()})
	}
	a.checkpoint = c
	go e.watchSaves(a, c, settle.NewWatch(given, a.ran()))
	return nil
}

func (c *checkpoint) note(name string) string { return filepath.Join(c.notes, name) }

func (c *checkpoint) variables() []string {
	variables := []string{envCheckpoint + "=" + c.area.Folder, envFinished + "=" + c.note(noteFinished), envRestored + "=" + c.note(noteRestored)}
	if c.resumed {
		variables = append(variables, envResumed+"=1")
	}
	return variables
}

func (c *checkpoint) says(name string) bool {
	_, err := os.Lstat(c.note(name))
	return err == nil
}

// noticeRestore reports, once, that a resumed attempt has said that it restored its state.
func (e *execution) noticeRestore(a *attempt) {
	if c := a.checkpoint; c != nil && c.resumed && !c.toldRestored && c.says(noteRestored) {
		c.toldRestored = true
		took := time.Since(a.started)
		if at, err := proc.ChangeTime(c.note(noteRestored)); err == nil && at.After(a.started) {
			took = min(took, at.Sub(a.started))
		}
		if a.started.After(a.began) { // a restart costs it just what it has turned out to take
			a.restore = took
		}
		e.report(Report{Kind: Restored, Task: a.task.Index, Save: Save{Took: max(unit.FromDuration(took), unit.Millisecond)}})
	}
}

// lastSave describes what an attempt has left. Its checkpoint is suspect if it has failed soon after resuming,
// with no sign that it had gone on from there.
func (a *attempt) lastSave(r job.Result) Save {
	c := a.checkpoint
	if c == nil || r.Outcome == job.Succeeded {
		return Save{}
	}
	unproved := c.resumed && !c.toldRestored && c.saves == 0 && time.Now().Before(c.doubtUntil)
	return Save{Version: c.area.Look().Version(), Suspect: unproved && r.Outcome == job.Errored}
}

// expectSave is called just before the signal. File times are coarse, and may come from another
// machine's clock, so it waits for that clock to tick: all that was written earlier is then older.
func (c *checkpoint) expectSave() error {
	before, err := c.readClock()
	for began, at := time.Now(), before; err == nil && time.Since(began) <= coarsestTick; time.Sleep(time.Millisecond) {
		if at, err = c.readClock(); at.After(before) {
			c.signalled = at
			return nil
		}
	}
	return errors.Join(errors.New("file times do not advance"), err)
}

func (c *checkpoint) readClock() (time.Time, error) {
	if err := os.WriteFile(c.note(noteClock), []byte{'\n'}, privateFile); err != nil {
		return time.Time{}, err
	}
	return proc.ChangeTime(c.note(noteClock))
}

func (c *checkpoint) savedOnSignal(files settle.Files) bool {
	return !c.signalled.IsZero() && files.ChangedSince(c.signalled)
}

// inMidSave reports whether a program whose saves do settle has begun another.
func (c *checkpoint) inMidSave(files settle.Files) bool {
	return c.saves > 0 && files.Version() != c.settled
}

// discardCheckpoints deletes the folders of a part's tasks that are done on every rank. It is for when
// the server has stored that: until then, a reboot could lose the result and have the task resumed.
func (r *runner) discardCheckpoints(p *part) {
	if !p.Checkpoint || p.Key.Rank != 0 {
		return
	}
	for _, task := range p.Tasks {
		if !r.doneOnEveryRank(p, task.Index) {
			continue
		}
		r.deletions.Go(func() {
			if err := os.RemoveAll(r.files.checkpoint(p.Job, p.Step, task.Index)); err != nil {
				r.log.Warn("cannot delete a checkpoint", "job", p.Job, "error", err)
			}
		})
	}
}

func (r *runner) doneOnEveryRank(p *part, index int) bool {
	done := func(report Report) bool { return report.Task == index && report.Result.Outcome == job.Succeeded }
	for rank := range p.Ranks {
		if peer := r.parts[Key{p.Key.Grant, rank}]; peer == nil || !slices.ContainsFunc(peer.reports, done) {
			return false
		}
	}
	return true
}
