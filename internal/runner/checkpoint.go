package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/runner/proc"
)

// The notes of an attempt that may checkpoint: files whose existence or time is all that they say.
const (
	noteFinished = "finished" // the task's: it has done all its work, whatever signal it got
	noteRestored = "restored" // the task's: it has gone on from a checkpoint
	noteClock    = "clock"    // the keeper's: it reads the file system's clock
)

// coarsestTick is the longest for which any file system gives all changes the same time.
const coarsestTick = 2 * time.Second

// checkpoint is where an attempt saves its state, and what it says of it.
type checkpoint struct {
	folder  string
	notes   string // a folder
	resumed bool

	toldRestored bool
	signalled    time.Time // by the file system's clock; zero until a save is asked for
}

// newCheckpoint makes a task's folder if it has none, and clears the notes of the keeper's last attempt.
func (e *execution) newCheckpoint(task job.Task) (*checkpoint, error) {
	files := e.keeper.files
	c := &checkpoint{
		folder:  files.checkpoint(e.order.Job, e.order.Step, task.Index),
		notes:   files.notes(e.keeper.name),
		resumed: task.Resumed,
	}
	if err := os.RemoveAll(c.notes); err != nil {
		return nil, err
	}
	if own := e.order.Saves[task.Index]; own != "" {
		c.folder = own
		return c, errors.Join(os.MkdirAll(own, privateDir), makeDirs(c.notes))
	}
	return c, makeDirs(files.checkpoints(), c.folder, c.notes)
}

func (c *checkpoint) note(name string) string { return filepath.Join(c.notes, name) }

func (c *checkpoint) variables() []string {
	variables := []string{envCheckpoint + "=" + c.folder, envFinished + "=" + c.note(noteFinished), envRestored + "=" + c.note(noteRestored)}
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
		e.report(Report{Kind: Restored})
	}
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

// saved reports whether a file in the folder has changed since the signal.
func (c *checkpoint) saved() (saved bool) {
	if c.signalled.IsZero() {
		return false
	}
	_ = filepath.WalkDir(c.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // what cannot be read is no evidence, but the rest may be
		}
		if at, err := proc.ChangeTime(path); err == nil && !at.Before(c.signalled) {
			saved = true
			return fs.SkipAll
		}
		return nil
	})
	return saved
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
