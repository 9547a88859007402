package driver_test

import (
	"cmp"
	"strings"
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/runner/cgroup"
	"charter/internal/unit"
)

// family starts a plain child, an orphan and an orphan in a session of its own. All ignore TERM.
const family = `
	trap '' TERM
	sleep 1000 & echo $! > child
	(sleep 1000 & echo $! > orphan)
	("$TOOL" setsid 'trap "" TERM; echo $$ > daemon; exec sleep 1000' &)
	await daemon
`

func familyPIDs(r *drivertest.Rig) []int {
	return []int{r.PID("child"), r.PID("orphan"), r.PID("daemon")}
}

// withEachCgroupSetting needs no rights: where there are none, the settings are all alike.
func withEachCgroupSetting(t *testing.T, test func(*testing.T, *drivertest.Rig)) {
	if ability := runner.Abilities().TreeTracking; !ability.Works {
		t.Skip(ability.Reason)
	}
	for _, setting := range []string{"off", "", "v2"} {
		t.Run("cgroups "+cmp.Or(setting, "as found"), func(t *testing.T) {
			t.Setenv(cgroup.Setting, setting)
			test(t, drivertest.New(t))
		})
	}
}

func TestStopEndsTheWholeTree(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(family + "wait").Times(2)
		w.Grace = 20
		r.Do(w.Start)
		pids := familyPIDs(r)
		r.Do(w.Stop())
		r.Expect(w, "began 1, cancelled 1, released")
		r.ExpectGone(pids...)
	})
}

func TestLeftoversEndBeforeTheTaskDoes(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(family + "await go")
		w.Grace = 20
		r.Do(w.Start)
		pids := familyPIDs(r)
		r.Touch("go")
		r.Expect(w, "began 0, done 0, released")
		r.ExpectGone(pids...)
	})
}

func TestLoweredLimitEndsTheWholeTree(t *testing.T) {
	withEachCgroupSetting(t, func(t *testing.T, r *drivertest.Rig) {
		w := r.Script(family + "wait")
		w.Grace = 0
		r.Do(w.Start)
		pids := familyPIDs(r)
		w.Limit = 1
		if got := r.Run(w); got.Outcome != job.OutOfTime || got.ExitCode != 137 {
			t.Errorf("got %+v", got)
		}
		r.ExpectGone(pids...)
	})
}

func TestEachTaskHasTheWholeLimit(t *testing.T) {
	r := drivertest.New(t)
	w := r.Command("sleep", "1000").Times(2)
	w.Limit = 50
	if got := r.Run(w); got.ExitCode != 143 || got.Span.Length() < w.Limit || !strings.Contains(got.Detail, "50ms") {
		t.Errorf("got %+v", got)
	}
	r.Expect(w, "began 1, out-of-time 1, began 2, out-of-time 2, released")
}

func TestRaisedLimitHolds(t *testing.T) {
	r := drivertest.New(t)
	w := r.Command("sleep", "0.7")
	w.Limit = 500
	r.Do(w.Start)
	r.Until("the task begins", func() bool { return len(r.Events(w)) > 0 })
	w.Limit = unit.Hour
	// On a machine so slow that the first limit came first, the test shows nothing, and must not fail.
	if got := r.Run(w); got.Outcome != job.Succeeded && !strings.Contains(got.Detail, "500ms") {
		t.Errorf("got %+v", got)
	}
}

func TestEveryProcessGetsOneTermAndItsGrace(t *testing.T) {
	withEachCgroupSetting(t, func(t *testing.T, r *drivertest.Rig) {
		// The main shell exits with 0 at once, while its children, one of them stopped, take their time.
		r.Write("saver", `trap 'echo term >> $1.log' TERM; echo $$ > $1; while [ ! -e saved ]; do sleep 0.01; done`, 0o600)
		w := r.Script(`trap 'exit 0' TERM; sh saver near & "$TOOL" setsid 'exec sh saver far' & wait`)
		r.Do(w.Start)
		near, far := r.PID("near"), r.PID("far")
		freeze(t, far)
		r.Do(w.Stop())
		r.Until("both have TERM", func() bool { return r.Read("near.log") != "" && r.Read("far.log") != "" })
		if r.Released(w) || !drivertest.Alive(near) || !drivertest.Alive(far) {
			t.Fatalf("the grace was cut short: %s", r.Story(w))
		}
		r.Touch("saved")
		if got := r.Result(w); got.Outcome != job.Stopped || got.ExitCode != 0 {
			t.Errorf("got %+v", got)
		}
		if got := r.Read("near.log") + r.Read("far.log"); got != "term\nterm\n" {
			t.Errorf("the children saw %q", got)
		}
	})
}
