package depot

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/cargo"
	"charter/internal/runner"
	"charter/internal/runner/proc"
)

const (
	longestSetup = 2 * time.Hour
	setupLogTail = 256 << 10 // what a task that fails for its set-up gets of the log
)

// Setup is what must be done once on a host before a step's tasks can run there.
type Setup struct {
	Order  runner.Order // as for a task; only its job, folder, environment and container count
	Script string       // may be empty if there is a container, whose image is then only fetched
}

// Readiness is the answer to a Setup.
type Readiness struct {
	Engine runner.Engine // for the order's container
	Took   time.Duration // zero if it had been done before
	Veto   *runner.Veto  // nil unless it failed

	// Why it failed, where another host may fare better.
	SetupFailed, NoEngine bool
}

// setupRecord says that a set-up has succeeded. It holds for one boot, since what that wrote was not synced.
type setupRecord struct {
	Boot         string
	Began, Ended time.Time // by the file system's clock
}

// SetUp does a set-up, unless it has been done.
func (c *Client) SetUp(ctx context.Context, setup Setup) (Readiness, error) {
	return call[Readiness](ctx, c, "SetUp", setup)
}

// SetUp serves [Client.SetUp].
func (s *Service) SetUp(setup Setup, r *Readiness) error {
	return s.depot.inWorkplace(setup.Order.Job, func(w *workplace) (err error) {
		w.setting.Lock()
		defer w.setting.Unlock()
		order, what, image := setup.Order, "the set-up", ""
		order.Command = []string{"/bin/sh", "-c", setup.Script}
		if c := order.Container; c != nil {
			if c.Engine, err = runner.FindEngine(w.ctx, c.Image); err != nil {
				r.Veto = &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: fmt.Sprintf("the host cannot run containers: %v", err)}
				r.NoEngine = true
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
		return w.runOnce(order, fmt.Sprintf("setup-%x", name[:12]), what, r)
	})
}

func (w *workplace) runOnce(order runner.Order, name, what string, r *Readiness) error {
	boot, err := proc.BootID()
	path := filepath.Join(jobDir(w.home, w.id), name)
	if err != nil || readSetupRecord(path+".done").Boot == boot {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(path+".log", os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	record, began := setupRecord{Boot: boot, Began: changeTime(log.Name())}, time.Now()

	ctx, cancel := context.WithTimeout(w.ctx, longestSetup)
	defer cancel()
	failure := runner.RunErrand(ctx, order, name, log, w.log)
	r.Took = time.Since(began)
	switch {
	case w.ctx.Err() != nil:
		return w.ctx.Err()
	case failure != nil:
		if full := w.lacksRoom(); full != "" { // the host's fault, then
			return errors.New(full)
		}
		if ctx.Err() != nil {
			failure = fmt.Errorf("it had not ended after %v", longestSetup)
		}
		r.Veto, r.SetupFailed = veto(what, failure, log), true
		return nil
	}
	if err := log.Chmod(0o600); err != nil { // which reads the clock
		return err
	}
	record.Ended = changeTime(log.Name())
	time.Sleep(clockTick) // so that all that tasks write is later
	text, _ := json.Marshal(record)
	return os.WriteFile(path+".done", text, 0o600)
}

// clockTick is the longest for which a local file system gives all changes the same time.
const clockTick = 10 * time.Millisecond

func veto(what string, failure error, log *os.File) *runner.Veto {
	v := &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: fmt.Sprintf("%s failed: %v", what, failure)}
	if exit, ok := errors.AsType[*exec.ExitError](failure); ok && exit.Exited() {
		v.ExitCode = exit.ExitCode()
	}
	if size, err := log.Seek(0, io.SeekEnd); err == nil {
		v.Log, _ = io.ReadAll(io.NewSectionReader(log, max(0, size-setupLogTail), setupLogTail))
	}
	return v
}

// readSetupRecord returns the zero record for one that is missing or torn.
func readSetupRecord(path string) (record setupRecord) {
	text, _ := os.ReadFile(path)
	_ = json.Unmarshal(text, &record)
	return record
}

// madeBySetup returns a test for the files that a set-up wrote, or nil if there was none. Each host has
// its own of those, which may name its paths, so they are no part of a checkpoint.
func (w *workplace) madeBySetup(folder *cargo.Folder) func(cargo.Entry) bool {
	dir := jobDir(w.home, w.id)
	entries, _ := os.ReadDir(dir)
	var records []setupRecord
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".done" {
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
