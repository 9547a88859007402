package driver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"charter/internal/driver"
	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/unit"
	"charter/internal/world"
)

const (
	here = drivertest.Here
	x    = drivertest.X
	y    = drivertest.Y
)

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stdout(r *drivertest.Rig, w *drivertest.Work) string {
	return r.Output(w, w.Grant.Tasks[0].Index, 0, runner.Stdout)
}

// remains returns what a host has of a job.
func remains(r *drivertest.Rig, w *drivertest.Work, host int) []string {
	paths, _ := filepath.Glob(filepath.Join(r.HomeOf(host), "*", fmt.Sprint(w.Grant.Job)))
	return paths
}

func TestAFailedTaskGetsItsCargoAndGivesBackItsOutputs(t *testing.T) {
	t.Setenv("HOSTS_OWN", "own")
	t.Setenv("SSH_AUTH_SOCK", "/gone")
	r := drivertest.NewWithHosts(t, nil)
	r.Write("-it's here", "input", 0o600)
	w := r.Away(`mkdir out; cp -- "-it's here" out/copy; : > scratch; echo "$SECRET,$NAMED,$HOSTS_OWN,$SSH_AUTH_SOCK"; echo woe >&2; exit 3`, x)
	w.Spec.Env, w.Spec.Cargo.Env = append(w.Spec.Env, "SECRET=s", "NAMED=n"), []string{"NAMED"}
	w.Outputs = []string{"out"}
	r.Write("-it's here", "edited after the submit", 0o600)

	expect(t, "exit code", r.Run(w).ExitCode, 3)
	expect(t, "outputs", r.Outputs(w), "out/copy=input")
	expect(t, "logs", stdout(r, w)+r.Output(w, 0, 0, runner.Stderr), ",n,own,\nwoe\n")
	expect(t, "the submitter's folder", r.Read("out/copy"), "")

	expect(t, "folders on the host", len(remains(r, w, x)), 2)
	r.Do(w.Forget(), world.Clear{Job: w.Grant.Job})
	r.Until("the host is clean", func() bool { return len(remains(r, w, x)) == 0 })
	expect(t, "the log after that", stdout(r, w), ",n,own,\n")
}

func TestAClearThatWasMissedIsMadeUp(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	done, live := r.Away(`echo`, x), r.Away(`echo`, x)
	r.Run(done)
	r.Run(live)
	r.Cut(x)
	r.Finish(done.Grant.Job)
	r.Do(done.Forget(), world.Clear{Job: done.Grant.Job})
	r.Mend()
	r.Until("the finished job is gone", func() bool { return len(remains(r, done, x)) == 0 })
	expect(t, "folders of the other job", len(remains(r, live, x)), 2)
}

func TestASharedFolderIsUsedInPlace(t *testing.T) {
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Pool.SSH.Shared = []string{filepath.Dir(r.Dir)} })
	w := r.Away(`echo made > file; echo said`, x)
	w.Spec.Cargo.Manifest = ""
	r.Run(w)
	expect(t, "file and log", r.Read("file")+stdout(r, w), "made\nsaid\n")
}

func TestAJobWithoutItsFolderFailsAndSaysWhy(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`true`, x)
	w.Spec.Cargo = nil
	if got := r.Run(w); got.Outcome != job.Errored || !strings.Contains(got.Detail, "does not list it under shared") {
		t.Errorf("got %+v", got)
	}
}

func TestAJobFromAnotherMachineRunsInACopyHereToo(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	r.Write("in", "1", 0o600)
	w := r.Away(`cp in out; echo said`, here)
	w.Spec.Dir, w.Spec.Cargo.Away, w.Outputs = "/no/such/folder", true, []string{"out"}
	r.Run(w)
	expect(t, "outputs", r.Outputs(w), "out=1")
	r.Do(w.Forget(), world.Clear{Job: w.Grant.Job})
	r.Until("only the logs are left", func() bool { return len(remains(r, w, here)) == 1 })
	expect(t, "log", stdout(r, w), "said\n")
}

func TestSetupRunsOnceAHost(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	first := r.Away(`cat made`, x).Times(1)
	first.Setup = `echo once >> "$SYNC/setups"; echo ready > made`
	all := []*drivertest.Work{first}
	for index, host := range []int{x, x, y} {
		all = append(all, r.Again(first, job.Task{Index: index + 2, Attempt: 1}, host))
	}
	r.Do(all[0].Start, all[1].Start, all[3].Start)
	for _, w := range []*drivertest.Work{all[0], all[1], all[3]} {
		r.AwaitRelease(w)
	}
	r.Close()
	r.Open()
	r.Run(all[2])
	for _, w := range all {
		expect(t, "log", stdout(r, w), "ready\n")
	}
	expect(t, "set-ups", r.Read("setups"), "once\nonce\n")
}

func TestAFailedSetupFailsTasksWithItsLogUntilARetry(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`true`, x).Times(1)
	w.Setup = `echo try >> "$SYNC/setups"; echo no such package; [ -e "$SYNC/mended" ] || exit 7`
	for _, w := range []*drivertest.Work{w, r.Again(w, job.Task{Index: 2, Attempt: 1}, x)} {
		got := r.Run(w)
		expect(t, "result", fmt.Sprint(got.Outcome, " ", got.ExitCode, " ", got.Detail), "failed 7 on x, the set-up failed: exit status 7")
		expect(t, "log", r.Output(w, w.Grant.Tasks[0].Index, 0, runner.Stderr), "no such package\n")
	}
	r.Touch("mended")
	expect(t, "retry", r.Run(r.Again(w, job.Task{Index: 1, Attempt: 2, Retried: 1}, x)).Outcome, job.Succeeded)
	expect(t, "set-ups", r.Read("setups"), "try\ntry\n")
}

// slowSetup tells of its process, and ends when the file "go" exists.
const slowSetup = `echo $$ >> "$SYNC/setup"; until [ -e "$SYNC/go" ]; do sleep 0.01; done`

func TestStagingThatOverrunsServesTheNextGrant(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	r.Run(r.Away(`true`, x))
	w := r.Away(`true`, x)
	next := r.Again(w, w.Grant.Tasks[0], x)
	w.Setup, w.Grant.StartBy, w.Grant.Stage = slowSetup, r.Now(), unit.Second
	r.Do(w.Start)
	r.Expect(w, "released")
	r.Do(w.Forget(), next.Start)
	r.PID("setup")
	expect(t, "transfers", fmt.Sprint(r.Traffic.Transfers(w.Grant.Job)[0].What), "setup")
	r.Touch("go")
	r.Expect(next, "began 0, done 0, released")
	expect(t, "set-ups", strings.Count(r.Read("setup"), "\n"), 1)
}

func TestACancelledJobsSetupIsStopped(t *testing.T) {
	for _, host := range []int{here, x} {
		r := drivertest.NewWithHosts(t, nil)
		w := r.Away(`true`, host)
		w.Setup = slowSetup
		r.Do(w.Start)
		pid := r.PID("setup")
		r.Do(w.Stop())
		r.Expect(w, "released")
		r.Do(w.Forget(), world.Clear{Job: w.Grant.Job})
		r.Until("the set-up ends", func() bool { return !drivertest.Alive(pid) })
	}
}

func TestStagingComesBeforeTheJobsStartAndTheTaskDoesNot(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	for _, host := range []int{here, x} {
		w := r.Away(`true`, host)
		w.Spec.Start = r.Now().Add(700 * unit.Millisecond)
		if began := r.Run(w).Span.Start; began < w.Spec.Start {
			t.Errorf("on host %d it began %v early", host, w.Spec.Start.Sub(began))
		}
	}
}

func TestLogsComeWhileATaskRunsAndAreRightAtItsEnd(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo first; await go; : > /dev/stdout; echo FIRST; head -c 5000000 /dev/zero`, x)
	r.Do(w.Start)
	r.Until("the first line is here", func() bool { return stdout(r, w) == "first\n" })
	r.Touch("go")
	r.AwaitRelease(w)
	expect(t, "the log is whole", stdout(r, w) == "FIRST\n"+strings.Repeat("\x00", 5_000_000), true)
}

func TestEveryTaskOfABatchIsCollectedBeforeItsEnd(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo $CHARTER_TASK | tee $CHARTER_TASK.txt`, x).Times(100)
	w.Outputs = []string{"*.txt"}
	r.Do(w.Start)
	r.Until("all have ended", func() bool {
		events := r.Events(w)
		outputs := " " + r.Outputs(w) + " "
		for _, event := range events {
			if e, ok := event.(world.Ended); ok {
				expect(t, "log", r.Output(w, e.Task, 0, runner.Stdout), fmt.Sprintln(e.Task))
				expect(t, "output is here", strings.Contains(outputs, fmt.Sprintf(" %d.txt=%d ", e.Task, e.Task)), true)
			}
		}
		return len(events) == 201
	})
}

func TestALaterStepSeesEarlierOutputsOnAnyHost(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo 1 > one`, here)
	w.Spec.Steps = append(w.Spec.Steps,
		job.Step{Command: []string{"sh", "-c", "cp one two"}, After: []int{0}, Outputs: []string{"two"}},
		job.Step{Command: []string{"sh", "-c", "cat one two > three"}, After: []int{1}, Outputs: []string{"three"}})
	w.Spec.Steps[0].Outputs = []string{"one"}
	for step, host := range []int{here, x, y} {
		next := r.Again(w, w.Grant.Tasks[0], host)
		next.Grant.Step = step
		expect(t, "outcome", r.Run(next).Outcome, job.Succeeded)
	}
	expect(t, "outputs", r.Outputs(w), "one=1 three=1\n1 two=1")
}

func TestACheckpointMovesFromHostToHost(t *testing.T) {
	store := t.TempDir()
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Pool.SSH.Store, r.Skew = store, time.Hour })
	r.Write("state", "", 0o600)
	w := r.Away(`n=$CHARTER_ATTEMPT; echo $(ls $CHARTER_CHECKPOINT) / $(cat state) / $(cat venv)
		trap 'rm -f $CHARTER_CHECKPOINT/*; : > $CHARTER_CHECKPOINT/$n; echo $n >> state; exit' TERM
		echo $$ > $SYNC/pid$n; await never`, x)
	w.Interrupt, w.Setup = job.Checkpoint, `echo set >> $SYNC/setups; wc -l < $SYNC/setups > venv`
	for i, leg := range []struct {
		host int
		sees string
	}{{x, "/ / 1"}, {y, "1 / 1 / 2"}, {here, "2 / 1 2 / 3"}, {x, "3 / 1 2 3 / 1"}} {
		next := r.Again(w, job.Task{Attempt: i + 1, Resumed: i > 0}, leg.host)
		r.Do(next.Start)
		r.PID(fmt.Sprint("pid", i+1))
		r.Do(next.MakeWay())
		expect(t, "saved", r.Result(next).Saved, true)
		expect(t, "what it found", stdout(r, next), leg.sees+"\n")
		r.Do(next.Forget())
	}
	holds := func() int {
		entries, _ := os.ReadDir(filepath.Join(store, "holds"))
		return len(entries)
	}
	expect(t, "holds in the pool's store", holds(), 1)
	r.Do(world.Clear{Job: w.Grant.Job})
	r.Until("the pool's store lets go", func() bool { return holds() == 0 })
}

func TestAResumedTaskLeavesItsNeighboursNewerFilesAlone(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo $CHARTER_ATTEMPT >> state$CHARTER_TASK; echo $(cat state1) / $(cat state2)
		echo $$ > $SYNC/pid$CHARTER_TASK.$CHARTER_ATTEMPT; await never`, x).Times(2)
	w.Interrupt = job.Checkpoint
	run := func(index, attempt, host int) *drivertest.Work {
		next := r.Again(w, job.Task{Index: index, Attempt: attempt, Resumed: attempt > 1}, host)
		r.Do(next.Start)
		r.PID(fmt.Sprintf("pid%d.%d", index, attempt))
		r.Do(next.MakeWay())
		r.AwaitRelease(next)
		return next
	}
	run(1, 1, x)
	run(2, 1, x) // whose checkpoint has the other's state as it is now
	run(1, 2, y)
	expect(t, "states", stdout(r, run(2, 2, y)), "1 2 / 1 2\n")
}

func TestRanksOnSeveralHostsStartAndFailTogether(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo $CHARTER_HOSTS > $SYNC/rank$CHARTER_RANK; [ $CHARTER_RANK = 0 ] && await never; await rank0; exit 5`, x, y)
	w.Setup = `echo $$ > $SYNC/staged`
	r.Cut(y)
	r.Do(w.Start)
	r.PID("staged")
	r.Run(r.Away(`true`, x))
	expect(t, "rank 0 before the other is staged", r.Story(w)+r.Read("rank0"), "")
	r.Mend()
	got := r.Result(w)
	expect(t, "result", fmt.Sprint(got.ExitCode, " ", got.Detail), "5 rank 1 failed first")
	expect(t, "hosts", r.Read("rank0"), "x,y\n")
}

func TestASkewedClockChangesNothing(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Skew = skew })
		w, late := r.Away(`echo > out`, x), r.Away(`true`, x)
		before := r.Now()
		w.Outputs, w.Grant.StartBy, w.Grant.Span = []string{"out"}, before.Add(unit.Minute), before.For(2*unit.Minute)
		late.Grant.StartBy = before.Add(-unit.Second)
		got := r.Run(w)
		outputs, err := r.Store().Merged(w.Grant.Job.OutputsHold())
		must(t, err)
		for _, at := range []unit.Time{got.Span.Start, got.Span.End, unit.FromTime(time.Unix(0, outputs[0].Modified))} {
			if at < before || at > r.Now().Add(unit.Minute) {
				t.Errorf("with a skew of %v, a time is %v after the start", skew, at.Sub(before))
			}
		}
		r.Do(late.Start)
		r.Expect(late, "released")
	}
}

const standInGPUs = `#!/bin/sh
case $1 in
--query-gpu=*) printf '0, GPU-a, Tesla V100\n1, GPU-b, Tesla V100\n';;
*) cat "$(dirname "$0")/apps";;
esac
`

func TestOnlyOthersUseOfAGPUIsReported(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1")
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) {
		r.Site.Pools[0].Size.GPUs = 0
		r.Install("nvidia-smi", standInGPUs)
	})
	w := r.Away(`echo $CUDA_VISIBLE_DEVICES; echo $$ > $SYNC/pid; await never`, x)
	w.Grant.GPUs = [][]int{{0}}
	r.Do(w.Start)
	r.Install("apps", fmt.Sprintf("GPU-a, %d\nGPU-b, %d\n", r.PID("pid"), os.Getpid()))
	r.Cut(x)
	r.Mend()
	r.Until("the other's GPU is reported", func() bool {
		return slices.ContainsFunc(r.HostEvents(), func(e world.Event) bool {
			return fmt.Sprint(e) == fmt.Sprint(world.Occupied{Host: x, GPUs: []int{1}})
		})
	})
	r.Do(w.Stop())
	r.AwaitRelease(w)
	expect(t, "the task's GPU", stdout(r, w), "0\n")
}

func TestOutputsFollowATaskWithACheckpointDir(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo $CHARTER_ATTEMPT >> log; echo $$ > $SYNC/pid; [ $CHARTER_RESUMED ] || await never`, x)
	w.Interrupt, w.CheckpointDir, w.Outputs = job.Checkpoint, "ck", []string{"log"}
	r.Do(w.Start)
	r.PID("pid")
	r.Do(w.MakeWay())
	r.AwaitRelease(w)
	r.Run(r.Again(w, job.Task{Attempt: 2, Resumed: true}, y))
	expect(t, "outputs", r.Outputs(w), "log=1\n2")
}

func TestWhatATaskRemovesOnItsNextHostIsNoOutput(t *testing.T) {
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Skew = time.Hour })
	w := r.Away(`[ $CHARTER_RESUMED ] && exec mv half whole; echo 1 > half; echo $$ > $SYNC/pid; await never`, x)
	w.Interrupt, w.Outputs = job.Checkpoint, []string{"."}
	r.Do(w.Start)
	r.PID("pid")
	r.Do(w.MakeWay())
	r.AwaitRelease(w)
	r.Run(r.Again(w, job.Task{Attempt: 2, Resumed: true}, y))
	expect(t, "outputs", r.Outputs(w), "whole=1")
}

func TestAJobThatIsCopiedUnaskedGivesBackAllThatChanged(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	r.Write("in", "1", 0o600)
	w := r.Away(`cp in model`, here)
	driver.DefaultOutputs(r.Site, w.Spec)
	expect(t, "outputs of a job that runs in place", len(w.Outputs), 0)
	w.Interrupt = job.Checkpoint
	driver.DefaultOutputs(r.Site, w.Spec)
	r.Run(w)
	expect(t, "outputs", r.Outputs(w), "model=1")
}

func TestAFailedSetupIsTheHostsFaultOnlyIfItWorksElsewhere(t *testing.T) {
	for code, want := range []string{"misfired on 3, released", "began 1, failed 1, released"} {
		r := drivertest.NewWithHosts(t, nil)
		w := r.Away(`true`, x).Times(1)
		w.Setup = fmt.Sprintf(`case $PWD in *-x/work/*) echo $$ > $SYNC/failed; exit 1;; esac; %s; exit %d`, slowSetup, code)
		other := r.Again(w, job.Task{Index: 2, Attempt: 1}, y)
		r.Do(w.Start, other.Start)
		r.PID("failed")
		r.Run(r.Away(`true`, x))
		expect(t, "while the other set-up runs", r.Story(w), "")
		r.Touch("go")
		r.Expect(w, want)
		expect(t, "the other's exit code", r.Result(other).ExitCode, code)
	}
}

func TestUnreadableOutputsAreNamedAndTheRestComeBack(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read everything")
	}
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`[ $CHARTER_TASK = 2 ] && exit; mkdir -p o/c; echo a > o/a; echo b > o/b; chmod 0 o/b o/c`, x).Times(1)
	w.Outputs = []string{"o"}
	got := r.Run(w)
	expect(t, "result", fmt.Sprint(got.Outcome, " ", got.Detail), `failed on x, there is no permission to read these outputs: "o/b", "o/c"`)
	expect(t, "outputs", r.Outputs(w), "o/a=a")
	expect(t, "the next task", r.Run(r.Again(w, job.Task{Index: 2, Attempt: 1}, x)).Outcome, job.Succeeded)
	expect(t, "a retry", r.Run(r.Again(w, job.Task{Index: 1, Attempt: 2, Retried: 1}, x)).Detail, got.Detail)
}
