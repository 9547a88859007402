//go:build e2e

package interrupt

import (
	"strings"
	"testing"
	"time"

	"charter/e2e/rig"
)

const (
	// The long job has slack to start again after the urgent one, but not half way through its time.
	long   = "--time 10m --deadline +14m --grace 30s --interrupt "
	urgent = "--time 1m --deadline +115s" // little more than a save and its own slot, so the signal comes soon
	midway = "--time 1m --at +6m"
)

// countsOnCheckpoints reports whether the long job would be split for a reservation.
func (t trial) countsOnCheckpoints() bool { return t.ask("quote", midway, "true").Accepted }

// awaitWorkWorthSaving waits out the time that is booked for a start, in which no work is counted on.
func (t trial) awaitWorkWorthSaving(id int64) {
	const start = 2 * time.Second
	t.until("the task is past its start", func() bool {
		began := t.job(id).Running[0].Began
		return !began.IsZero() && time.Since(began) > start
	})
}

func TestLongTaskMakesWayForAnUrgentOne(t *testing.T) {
	binary := rig.Build(t)
	for name, c := range map[string]struct {
		flags, mode   string
		killServer    bool
		before, after bool // whether its checkpoints are counted on
		first         string
	}{
		"trusted":               {flags: " --trust-checkpoint", mode: "saves", before: true, after: true, first: "interrupted and saved"},
		"proved by its save":    {mode: "saves", after: true, first: "interrupted and saved"},
		"false claim":           {mode: "pretends", first: "interrupted"},
		"server killed in save": {mode: "saves", killServer: true, after: true, first: "interrupted and saved"},
	} {
		t.Run(name, func(test *testing.T) {
			t := newTrial(test, binary)
			longJob := t.submit(long+"checkpoint"+c.flags, t.longTask(c.mode)...)
			t.await("waiting")
			t.awaitWorkWorthSaving(longJob)
			if got := t.countsOnCheckpoints(); got != c.before {
				t.Errorf("before a save, checkpoints count: %t", got)
			}

			urgentJob := t.submit(urgent, "true")
			t.await("signalled")
			if c.killServer {
				t.must(t.KillServer())
				t.job(longJob) // starts another, which gives the order again
			}
			t.touch("save")
			t.expectKept(urgentJob, "done")
			t.until("the long task runs again", func() bool { return strings.HasSuffix(t.read("waiting"), "2\n") })
			if got := t.countsOnCheckpoints(); got != c.after {
				t.Errorf("after the interruption, checkpoints count: %t", got)
			}

			t.touch("go")
			t.expectKept(longJob, c.first, "done")
			t.expectUnspoilt()
		})
	}
}

func TestPauseOutlastsTheServer(test *testing.T) {
	t := newTrial(test, rig.Build(test))
	longJob := t.submit(long+"pause", t.longTask("saves")...)
	t.await("waiting")
	urgentJob := t.submit(urgent, "sh", "-c", "echo > urgent; while [ ! -e urgent-done ]; do sleep 0.02; done")
	t.await("urgent")
	progress := t.read("waiting")

	t.must(t.KillServer())
	if running := t.job(longJob).Running; len(running) != 1 || running[0].State != "paused" {
		t.Errorf("the new server has %+v", running)
	}
	t.touch("go")
	if t.read("waiting") != progress || strings.Count(t.read("output"), "\n") != 500 {
		t.Error("the task ran in its pause")
	}

	t.touch("urgent-done")
	t.expectKept(urgentJob, "done")
	t.expectKept(longJob, "done")
	t.expectUnspoilt()
}
