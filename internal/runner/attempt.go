package runner

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"charter/internal/job"
	"charter/internal/runner/proc"
	"charter/internal/unit"
)

// ExitCannotRun is the exit code of a task that could not be started, as a shell gives it.
const ExitCannotRun = 126

// ExitSignalled plus a signal's number is that of a task which has died of the signal.
const ExitSignalled = 128

const exitNotFound = 127

// attempt is a task that a keeper is running.
type attempt struct {
	task    job.Task
	last    bool // of its part
	began   time.Time
	pid     int        // of the main process, and of the process group
	sampled unit.Bytes // the most memory that the watcher has seen in use

	exited atomic.Bool // the main process has; set without the lock, which the watcher may hold for long

	checkpoint *checkpoint // nil unless the task may checkpoint
	pause      *pause      // nil unless it is in one
	ending     *ending     // nil until it is told to leave

	// A save may stop an attempt and start it again.
	started time.Time     // last
	before  time.Duration // what it had run by then
	paused  time.Duration // since then, in pauses that have ended
	restore time.Duration // how long after that start its time stands still
	safe    time.Duration // what it had run at its last save
}

// usage is what the kernel tells of an attempt's processes as they are reaped.
type usage struct {
	status  syscall.WaitStatus // of the main process
	cpu     time.Duration
	peak    unit.Bytes
	touched unit.Bytes
}

func (u *usage) add(exit proc.Exit) {
	u.cpu += exit.CPU
	u.peak = max(u.peak, exit.Peak)
	u.touched += exit.Touched
}

// span ends by the monotonic clock, so that its length is right whatever the wall clock did.
func (a *attempt) span() unit.Span {
	return unit.FromTime(a.began).For(unit.FromDuration(time.Since(a.began)))
}

// ran returns the time that counts against the limit.
func (a *attempt) ran() time.Duration {
	until := time.Now()
	if a.pause != nil {
		until = a.pause.began
	}
	return a.before + max(0, until.Sub(a.started)-a.paused-a.restore)
}

// failure is the result of a task that could not be started.
func (a *attempt) failure(code int, detail string) job.Result {
	return job.Result{Outcome: job.Errored, ExitCode: code, Detail: detail, Span: a.span()}
}

// result judges a task that ran. Starved says that the kernel killed one of its processes for memory.
func (a *attempt) result(used usage, starved bool, limit unit.Bytes) job.Result {
	r := job.Result{
		Outcome:    job.Errored,
		ExitCode:   used.status.ExitStatus(),
		Span:       a.span(),
		CPUTime:    unit.FromDuration(used.cpu.Round(time.Millisecond)),
		PeakMemory: a.peakMemory(used),
	}
	if used.status.Signaled() {
		signal := used.status.Signal()
		r.ExitCode = ExitSignalled + int(signal)
		r.Detail = fmt.Sprintf("died of signal %d (%s)", signal, unix.SignalName(signal))
	}
	switch imposed := a.imposed(r.ExitCode); {
	case imposed == job.Interrupted:
		r.Outcome, r.Detail, r.Ran = imposed, "", unit.FromDuration(a.ending.ran)
		r.Killed = a.ending.killed || starved
		if c := a.checkpoint; c != nil {
			files := c.area.Look()
			r.Saved = c.savedOnSignal(files)
			r.Killed = r.Killed || !r.Saved && a.ending.explains(r.ExitCode) && c.inMidSave(files)
		}
	case imposed != "":
		r.Outcome, r.Detail = imposed, a.ending.detail
	case starved && limit > 0:
		r.Outcome, r.Detail = job.OutOfMemory, "needed more than its memory limit of "+humanize.IBytes(uint64(limit))
	case starved:
		r.Outcome, r.Detail = job.OutOfMemory, "the machine ran out of memory"
	case r.ExitCode == 0:
		r.Outcome = job.Succeeded
	}
	return r
}

// imposed returns the outcome that holds whatever the exit code, if there is one: many programs exit
// with 0 on TERM. A task that says it has finished is believed, unless charter's signal ended its main
// process, such as a shell that had more to run.
func (a *attempt) imposed(code int) job.Outcome {
	if a.ending == nil {
		return ""
	}
	finished := a.checkpoint != nil && a.checkpoint.says(noteFinished) && !a.ending.explains(code)
	if a.ending.outcome == job.Interrupted && finished {
		return ""
	}
	return a.ending.outcome
}

func (a *attempt) peakMemory(used usage) unit.Bytes {
	switch {
	case used.peak > proc.InheritedPeak():
		return max(used.peak, a.sampled)
	case a.sampled > 0:
		return a.sampled
	default: // smaller than the keeper, and over before the watcher looked
		return min(used.peak, used.touched)
	}
}
