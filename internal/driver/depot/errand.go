package depot

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"charter/internal/runner"
	"charter/internal/runner/proc"
)

const (
	longestSetup = 2 * time.Hour
	setupLogTail = 256 << 10 // what a task that fails for its set-up gets of the log
	errandPoll   = 20 * time.Millisecond
	recordSuffix = ".ended"

	// clockTick is the longest for which a local file system gives all changes the same time.
	clockTick = 10 * time.Millisecond
)

// errand is a set-up, as the process "charter runner errand" is given it. That outlives the link. It inherits
// the job's turn, which is a locked file, and stops if that is removed.
type errand struct {
	Order runner.Order
	Dir   string // the job's
	Name  string // of its files there
	What  string // for people
	Boot  string
}

// setupRecord says how a set-up has ended. It holds for one boot, since what that wrote was not synced.
type setupRecord struct {
	Boot         string
	Began, Ended time.Time    // by the file system's clock
	Veto         *runner.Veto // nil if it has succeeded
}

func (e errand) recordPath() string { return filepath.Join(e.Dir, e.Name+recordSuffix) }

// readSetupRecord returns the zero record for one that is missing or torn.
func readSetupRecord(path string) (record setupRecord) {
	text, _ := os.ReadFile(path)
	_ = json.Unmarshal(text, &record)
	return record
}

func turnPath(dir string) string { return filepath.Join(dir, "setup.lock") }

// takeTurn waits until none of a job's set-ups runs, since they share its folder.
func takeTurn(ctx context.Context, dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	turn, err := os.OpenFile(turnPath(dir), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := awaitLock(ctx, turn); err != nil {
		turn.Close()
		return nil, err
	}
	return turn, nil
}

func awaitLock(ctx context.Context, file *os.File) error {
	for {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(errandPoll):
		}
	}
}

// stopErrand returns once none of a job's set-ups runs.
func stopErrand(dir string) error {
	turn, err := os.OpenFile(turnPath(dir), os.O_RDWR, 0)
	if err != nil {
		return nil // then none has been begun
	}
	defer turn.Close()
	if err := unlessMissing(os.Remove(turn.Name())); err != nil {
		return err
	}
	return awaitLock(context.Background(), turn)
}

// run returns once the errand has its record. If ctx ends first, the errand goes on.
func (e errand) run(ctx context.Context, turn *os.File) error {
	var request bytes.Buffer
	if err := gob.NewEncoder(&request).Encode(e); err != nil {
		return err
	}
	cmd, err := proc.Detached("runner", "errand")
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = &request, &complaint, []*os.File{turn}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
		}
		return nil
	}
}

// doErrand is the process.
func doErrand() error {
	const turn = 3
	syscall.CloseOnExec(turn)
	outliveTheLink()
	var e errand
	if err := gob.NewDecoder(os.Stdin).Decode(&e); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(e.Dir, e.Name+".log"), os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	record := setupRecord{Boot: e.Boot, Began: changeTime(log.Name())}

	ctx, stop := context.WithTimeout(context.Background(), longestSetup)
	defer stop()
	go func() {
		for !changeTime(turnPath(e.Dir)).IsZero() {
			time.Sleep(errandPoll)
		}
		stop()
	}()
	if failure := runner.RunErrand(ctx, e.Order, e.Name, log, slog.New(slog.NewTextHandler(log, nil))); failure != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			failure = fmt.Errorf("it had not ended after %v", longestSetup)
		}
		record.Veto = veto(e.What, failure, log)
	}
	if err := log.Chmod(0o600); err != nil { // which reads the clock
		return err
	}
	record.Ended = changeTime(log.Name())
	time.Sleep(clockTick) // so that all that tasks write is later
	text, _ := json.Marshal(record)
	return os.WriteFile(e.recordPath(), text, 0o600)
}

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
