package driver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/unit"
	"charter/internal/world"
)

// stay tells the test that the script has set its traps, and runs until the file "go" exists.
const stay = `; echo $$ > pid$CHARTER_RANK; await go`

func checkpointing(r *drivertest.Rig, script string) *drivertest.Work {
	w := r.Script(script)
	w.Interrupt = job.Checkpoint
	return w
}

// begin starts a grant whose script ends with stay, and returns the id of its process.
func begin(r *drivertest.Rig, w *drivertest.Work) int {
	r.Do(w.Start)
	return r.PID("pid")
}

func awaitText(r *drivertest.Rig, file, text string) {
	r.T.Helper()
	r.Until(fmt.Sprintf("%s holds %q", file, text), func() bool { return r.Read(file) == text })
}

// restart replaces the server and the runner, as after kill -9, and sends the effects.
func restart(r *drivertest.Rig, effects ...world.Effect) {
	r.Close()
	r.Kill(r.Runner())
	r.Open()
	r.Do(effects...)
}

func verdict(r job.Result) string {
	return fmt.Sprintf("%s %d, saved %t, killed %t", r.Outcome, r.ExitCode, r.Saved, r.Killed)
}

func expectVerdict(r *drivertest.Rig, w *drivertest.Work, want string) {
	r.T.Helper()
	got := r.Result(w)
	if verdict(got) != want {
		r.T.Errorf("got  %s\nwant %s\nresult: %+v", verdict(got), want, got)
	}
}

func TestWhatAnExitAfterTheSignalMeans(t *testing.T) {
	const save, finish = `echo 1 > $CHARTER_CHECKPOINT/state`, `: > $CHARTER_FINISHED`
	for name, c := range map[string]struct{ script, want string }{
		"saves":                   {`trap '` + save + `; exit 0' TERM`, "interrupted 0, saved true, killed false"},
		"saves and fails":         {`trap '` + save + `; exit 3' TERM`, "interrupted 3, saved true, killed false"},
		"moves an old file in":    {`touch -t 200001010000 old; mkdir $CHARTER_CHECKPOINT/deep; trap 'mv old $CHARTER_CHECKPOINT/deep; exit 0' TERM`, "interrupted 0, saved true, killed false"},
		"saved only before":       {save + `; trap 'exit 0' TERM`, "interrupted 0, saved false, killed false"},
		"has no handler":          {`:`, "interrupted 143, saved false, killed false"},
		"finishes":                {`trap '` + finish + `; exit 0' TERM`, "done 0, saved false, killed false"},
		"finishes and fails":      {`trap '` + finish + `; exit 3' TERM`, "failed 3, saved false, killed false"},
		"finishes and dies of it": {finish, "interrupted 143, saved false, killed false"},
	} {
		t.Run(name, func(t *testing.T) {
			r := drivertest.New(t)
			w := checkpointing(r, c.script+stay)
			begin(r, w)
			r.Do(w.MakeWay())
			expectVerdict(r, w, c.want)
		})
	}
}

func TestProgramUnderAShellGetsOneSignalAndItsNotice(t *testing.T) {
	withEachCgroupSetting(t, func(t *testing.T, r *drivertest.Rig) {
		r.Write("train", `trap 'echo usr1 >> signals' USR1; trap 'echo term >> signals' TERM; echo $$ > pid
			while [ ! -e go ]; do sleep 0.01; done; echo 1 > $CHARTER_CHECKPOINT/state`, 0o600)
		w := checkpointing(r, `sh train; echo done > after`).Times(2)
		w.Signal = "USR1"
		begin(r, w)
		r.Do(w.MakeWay())
		awaitText(r, "signals", "usr1\n")
		r.Do(w.MakeWay())
		w.Limit = 1
		restart(r, w.Start, w.MakeWay())
		r.Until("the new server hears of the task", func() bool { return r.Story(w) != "" })
		r.Touch("go")

		r.Expect(w, "began 1, interrupted 1, released")
		if got := r.Result(w); !got.Saved || got.Killed || got.Ran <= 0 || got.Ran > got.Span.Length() {
			t.Errorf("got %+v", got)
		}
		if got := r.Read("signals") + r.Read("after"); got != "usr1\n" {
			t.Errorf("the task saw %q", got)
		}
	})
}

func TestTreeIsKilledWhenTheNoticeIsOver(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := checkpointing(r, family+"wait")
		r.Do(w.Start)
		pids := familyPIDs(r)
		r.Do(world.Interrupt{Grant: w.Grant.ID, Notice: 20})
		expectVerdict(r, w, "interrupted 137, saved false, killed true")
		r.ExpectGone(pids...)
	})
}

const countSignals = `trap 'echo term >> signals' TERM`

func TestKillSendsNoSignalFirst(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(countSignals + stay)
	begin(r, w)
	r.Do(world.Interrupt{Grant: w.Grant.ID, Notice: unit.Hour, Kill: true})
	expectVerdict(r, w, "interrupted 137, saved false, killed true")
	if got := r.Read("signals"); got != "" {
		t.Errorf("the task saw %q", got)
	}
}

func TestLaterOrderEndsTheNoticeWithNoSecondSignal(t *testing.T) {
	for want, order := range map[string]world.Effect{
		"interrupted 137, saved false, killed true": world.Interrupt{Grant: 1, Kill: true},
		"cancelled 137, saved false, killed false":  world.Stop{Grant: 1},
	} {
		r := drivertest.New(t)
		w := checkpointing(r, countSignals+stay)
		w.Grace = 100
		begin(r, w)
		r.Do(w.MakeWay())
		awaitText(r, "signals", "term\n")
		r.Do(order)
		expectVerdict(r, w, want)
		if got := r.Read("signals"); got != "term\n" {
			t.Errorf("the task saw %q", got)
		}
	}
}

func TestInterruptBeforeStart(t *testing.T) {
	r := drivertest.New(t)
	w := r.Command("true")
	r.Do(w.Start, w.MakeWay())
	r.Expect(w, "released")
}

func TestCancelAndLimitUseTheTasksOwnSignal(t *testing.T) {
	for _, outcome := range []job.Outcome{job.Stopped, job.OutOfTime} {
		r := drivertest.New(t)
		w := checkpointing(r, `trap 'exit 9' USR2`+stay)
		w.Signal = "USR2"
		begin(r, w)
		if w.Limit = 1; outcome == job.Stopped {
			r.Do(w.Stop())
		} else {
			r.Do(w.Start)
		}
		expectVerdict(r, w, string(outcome)+" 9, saved false, killed false")
	}
}

func TestFolderLastsUntilTheTaskIsDone(t *testing.T) {
	r := drivertest.New(t)
	first := checkpointing(r, `echo "resumed ${CHARTER_RESUMED-no}"; echo 7 > $CHARTER_CHECKPOINT/state
		: > $CHARTER_FINISHED; : > $CHARTER_RESTORED; exit 1`)
	first.Spec.Env = append(first.Spec.Env, "CHARTER_RESUMED=1", "CHARTER_CHECKPOINT=/inherited")
	r.Do(first.Start)
	r.Expect(first, "began 0, failed 0, released")
	r.Do(first.Forget())

	second := checkpointing(r, `echo "resumed $CHARTER_RESUMED at $(cat $CHARTER_CHECKPOINT/state)"
		[ -e $CHARTER_FINISHED -o -e $CHARTER_RESTORED ] && exit 1; : > $CHARTER_RESTORED; await go`)
	second.Grant.Job, second.Grant.Tasks[0] = first.Grant.Job, job.Task{Attempt: 2, Resumed: true}
	r.Do(second.Start)
	r.Until("the restore is reported", func() bool { return r.Story(second) == "began 0, restored" })
	r.Touch("go")
	r.Expect(second, "began 0, restored, done 0, released")
	if got := r.Output(first, 0, 0, runner.Stdout) + r.Output(second, 0, 0, runner.Stdout); got != "resumed no\nresumed 1 at 7\n" {
		t.Errorf("the attempts printed %q", got)
	}

	folder := filepath.Join(r.Home, "checkpoints", "1.0.0")
	if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("before the result is stored, the folder is %v, %v", info, err)
	}
	restart(r) // the server stored the result, and died before its Forget
	r.Until("the folder is deleted", func() bool { _, err := os.Stat(folder); return err != nil })
}

func TestResumedTaskHasWhatIsLeftOfItsLimit(t *testing.T) {
	r := drivertest.New(t)
	w := checkpointing(r, ":"+stay)
	w.Grant.Tasks[0].Worked, w.Grant.Restore, w.Limit = unit.Hour, 5, 2*unit.Hour
	begin(r, w)
	w.Limit = unit.Hour + 10
	if got := r.Run(w); got.Outcome != job.OutOfTime || !strings.Contains(got.Detail, "15ms") {
		t.Errorf("got %+v", got)
	}
}

func TestRankThatLeavesDoesNotCutAnothersNotice(t *testing.T) {
	r := drivertest.New(t)
	// Rank 0 leaves at once, rank 1 finishes and fails, and rank 2 is slow to save.
	w := onThreeHosts(checkpointing(r, `case $CHARTER_RANK in
		1) trap 'sleep 0.1; : > $CHARTER_FINISHED; exit 3' TERM;;
		2) trap 'await save; echo 1 > $CHARTER_CHECKPOINT/state; exit 0' TERM;;
		esac`+stay))
	w.Grace = 0
	r.Do(w.Start)
	pids := []int{r.PID("pid0"), r.PID("pid1"), r.PID("pid2")}
	r.Do(w.MakeWay())
	r.Until("two ranks leave", func() bool { return !drivertest.Alive(pids[0]) && !drivertest.Alive(pids[1]) })
	restart(r, w.Start, w.MakeWay())
	r.Until("the new server hears of the task", func() bool { return r.Story(w) != "" })
	r.Touch("save")
	expectVerdict(r, w, "interrupted 143, saved true, killed false")
}
