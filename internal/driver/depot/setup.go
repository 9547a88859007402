package depot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/cargo"
	"charter/internal/runner"
	"charter/internal/runner/proc"
)

// Setup is what must be done once on a host before a step's tasks can run there.
type Setup struct {
	Order  runner.Order // as for a task; only its job, folder, environment and container count
	Script string       // may be empty if there is a container, whose image is then only fetched
}

// Readiness is the answer to a Setup.
type Readiness struct {
	Engine      runner.Engine // for the order's container
	Took        time.Duration // zero if it had been begun before
	Veto        *runner.Veto  // nil unless it failed
	SetupFailed bool          // the veto is for that, so another host may fare better
}

// SetUp does a set-up, unless it has been done.
func (c *Client) SetUp(ctx context.Context, setup Setup) (Readiness, error) {
	return call[Readiness](ctx, c, "SetUp", setup)
}

// SetUp serves [Client.SetUp].
func (s *Service) SetUp(setup Setup, r *Readiness) error {
	return s.depot.inWorkplace(setup.Order.Job, func(w *workplace) (err error) {
		order, what, image := setup.Order, "the set-up", ""
		order.Command = []string{"/bin/sh", "-c", setup.Script}
		if c := order.Container; c != nil {
			if c.Engine, err = runner.FindEngine(w.ctx, c.Image); err != nil {
				r.Veto = &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: fmt.Sprintf("the host cannot run containers: %v; name a --pool whose hosts can", err)}
				return w.ctx.Err()
			}
			if r.Engine, image = c.Engine, c.Image; setup.Script == "" {
				if order.Command, what = c.Engine.Fetch(image), "fetching the image"; order.Command == nil {
					return nil
				}
				order.Container = nil
			}
		}
		name := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q", w.home, w.id, image, setup.Script))
		return w.runOnce(errand{Order: order, Dir: jobDir(w.home, w.id), Name: fmt.Sprintf("setup-%x", name[:12]), What: what}, r)
	})
}

// runOnce has an errand done, or waits for the one that an earlier link began.
func (w *workplace) runOnce(e errand, r *Readiness) (err error) {
	if e.Boot, err = proc.BootID(); err != nil {
		return err
	}
	turn, err := takeTurn(w.ctx, e.Dir)
	if err != nil {
		return err
	}
	defer turn.Close()
	record := readSetupRecord(e.recordPath())
	if record.Boot != e.Boot {
		if full := w.lacksRoom(); full != "" { // the host's fault, unlike a disk that the set-up fills
			return errors.New(full)
		}
		began := time.Now()
		if err := e.run(w.ctx, turn); err != nil && LacksRoom(err) {
			r.Veto, r.SetupFailed = &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: e.What + " has used up the room on the disk"}, true
			return nil
		} else if err != nil {
			return err
		}
		record, r.Took = readSetupRecord(e.recordPath()), time.Since(began)
	}
	if r.Veto = record.Veto; r.Veto == nil {
		return nil
	}
	r.SetupFailed = true
	return os.Remove(e.recordPath()) // so that a retry runs it again
}

// madeBySetup returns a test for the files that a set-up wrote, or nil if there was none. Each host has
// its own of those, which may name its paths, so they are no part of a checkpoint.
func (w *workplace) madeBySetup(folder *cargo.Folder) func(cargo.Entry) bool {
	dir := jobDir(w.home, w.id)
	entries, _ := os.ReadDir(dir)
	var records []setupRecord
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == recordSuffix {
			records = append(records, readSetupRecord(filepath.Join(dir, entry.Name())))
		}
	}
	if len(records) == 0 {
		return nil
	}
	return func(e cargo.Entry) bool {
		changed := changeTime(filepath.Join(folder.Path(), e.Path))
		during := func(r setupRecord) bool { return !changed.Before(r.Began) && !changed.After(r.Ended) }
		return e.Kind != cargo.Dir && slices.ContainsFunc(records, during)
	}
}

// changeTime returns the zero time for a file that is gone.
func changeTime(path string) time.Time {
	at, _ := proc.ChangeTime(path)
	return at
}
