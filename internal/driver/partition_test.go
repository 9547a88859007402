package driver_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/runner"
	"charter/internal/runner/proc"
	"charter/internal/unit"
	"charter/internal/world"
)

// endUnseen runs a task on x to its end while the link is cut, and waits for the runner to leave.
func endUnseen(r *drivertest.Rig) *drivertest.Work {
	w := r.Away(`echo $$ > $SYNC/pid; await go; echo result | tee out`, x)
	w.Outputs = []string{"out"}
	r.Do(w.Start)
	r.PID("pid")
	r.Cut(x)
	r.Touch("go")
	r.Until("the runner leaves", func() bool { return !drivertest.Alive(r.RunnerOf(x)) })
	return w
}

func TestATaskThatEndsInAPartitionReportsAfterIt(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := endUnseen(r)
	r.Until("the host is reported", func() bool { return len(r.HostEvents()) > 0 })
	r.Mend()
	r.Expect(w, "began 0, done 0, released")
	expect(t, "outputs and log", r.Outputs(w)+" "+stdout(r, w), "out=result result\n")
	expect(t, "news of hosts", fmt.Sprint(r.HostEvents()), "[{3 false no route to host} {3 true }]")
}

func TestABlipIsNotReported(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	r.Run(r.Away(`true`, x))
	r.Cut(x)
	w := r.Away(`true`, x)
	r.Do(w.Start)
	r.Mend()
	r.Expect(w, "began 0, done 0, released")
	expect(t, "news of hosts", len(r.HostEvents()), 0)
}

func TestAfterARebootOnlyOutputsThatWereSyncedCount(t *testing.T) {
	boot, err := proc.BootID()
	must(t, err)
	for synced, want := range map[bool]job.Outcome{true: job.Succeeded, false: job.Lost} {
		r := drivertest.NewWithHosts(t, nil)
		w := endUnseen(r)
		path := filepath.Join(r.HomeOf(x), "runner", "journals", "1.0")
		journal, err := os.ReadFile(path)
		must(t, err)
		text := strings.ReplaceAll(string(journal), boot, "an earlier boot")
		if !synced {
			text = strings.ReplaceAll(text, `{"secured":true}`, "")
		}
		must(t, os.WriteFile(path, []byte(text), 0o600))
		r.Mend()
		expect(t, "outcome", r.Result(w).Outcome, want)
		expect(t, "outputs", r.Outputs(w), "out=result")
	}
}

func TestAHostEndsATaskAtItsBookedEndByItself(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`trap ': > $CHARTER_CHECKPOINT/state' TERM; echo $$ > $SYNC/pid; await never`, x)
	w.Interrupt, w.Grace, w.Grant.Cut = job.Checkpoint, unit.Second, plan.Signal
	r.Do(w.Start)
	pid := r.PID("pid")
	w.Grant.Span = r.Now().For(1500 * unit.Millisecond)
	r.Do(w.Start)
	r.Close()
	r.Until("the task ends", func() bool { return !drivertest.Alive(pid) })
	r.Open()
	r.Do(w.Start)
	expectVerdict(r, w, "interrupted 137, saved true, killed true")
}

func TestAGrantThatNeverLeftIsReleasedWhileItsHostIsAway(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	r.Cut(x)
	r.Do()
	late, stopped := r.Away(`: > $SYNC/ran`, x), r.Away(`: > $SYNC/ran`, x)
	late.Grant.StartBy = r.Now().Add(50 * unit.Millisecond)
	r.Do(late.Start, stopped.Start)
	r.Do(stopped.Stop())
	r.Expect(late, "released")
	r.Expect(stopped, "released")
	r.Mend()
	r.Run(r.Away(`true`, x))
	expect(t, "news of them since", len(r.Events(late))+len(r.Events(stopped)), 2)
}

func TestAGrantThatMayHaveLeftWaitsForItsHost(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo $$ > $SYNC/pid; await never`, x)
	r.Do(w.Start)
	r.PID("pid")
	r.Close()
	r.Cut(x)
	r.Open()
	r.Do(w.Start, w.Stop())
	r.Run(r.Away(`true`, y))
	expect(t, "while the host is away", r.Story(w), "")
	r.Mend()
	r.Expect(w, "began 0, cancelled 0, released")
}

func TestATaskThatWasGivenUpIsKilledBeforeItRunsThereAgain(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`[ $CHARTER_ATTEMPT = 2 ] && { ! kill -0 $(cat $SYNC/pid); exit; }; trap '' TERM; echo $$ > $SYNC/pid; await never`, x)
	r.Do(w.Start)
	r.PID("pid")
	r.Cut(x)
	again := r.Again(w, job.Task{Attempt: 2}, x)
	r.Do(w.Forget(), again.Start)
	r.Mend()
	r.Expect(again, "began 0, done 0, released")
}

func TestAHostThatComesBackDoesNotSpoilTheOutputsOfARerun(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`out=$CHARTER_TASK.txt; [ $CHARTER_TASK$CHARTER_ATTEMPT = 11 ] || { echo whole > $out; exit; }
		echo half > $out; echo $$ > $SYNC/pid; await never`, x).Times(1)
	w.Outputs = []string{"*.txt"}
	r.Do(w.Start)
	r.PID("pid")
	r.Cut(x)
	r.Do(w.Forget())
	r.Run(r.Again(w, job.Task{Index: 1, Attempt: 2}, y))
	r.Close()
	r.Mend()
	r.Open()
	r.Run(r.Again(w, job.Task{Index: 2, Attempt: 1}, x))
	expect(t, "outputs", r.Outputs(w), "1.txt=whole 2.txt=whole")
}

func TestAHostThatCannotStageMisfires(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	first := r.Away(`true`, x)
	r.Run(first)
	w := r.Away(`true`, x)
	must(t, os.WriteFile(filepath.Join(r.HomeOf(x), "work", fmt.Sprint(w.Grant.Job)), nil, 0o600))
	r.Do(w.Start)
	r.Expect(w, "misfired on 3, released")
	if cause := r.Events(w)[0].(world.Misfired).Cause; !strings.Contains(cause, "not a directory") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestATaskIsNotDoneWhileTheServerCannotKeepItsLog(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`echo said`, x)
	obstacle := runner.LogFolder(r.Home, w.Grant.Job)
	must(t, os.MkdirAll(filepath.Dir(obstacle), 0o700))
	must(t, os.WriteFile(obstacle, nil, 0o600))
	r.Do(w.Start)
	r.Until("it begins", func() bool { return r.Story(w) != "" })
	r.Run(r.Away(`sleep 0.2`, x))
	expect(t, "meanwhile", r.Story(w), "began 0")
	must(t, os.Remove(obstacle))
	r.Expect(w, "began 0, done 0, released")
	expect(t, "log", stdout(r, w), "said\n")
}

func TestRandomFaultsLoseNoOutputAndRepeatNoTask(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	r := drivertest.NewWithHosts(t, nil)
	r.Run(r.Away(`true`, x))
	for range 25 {
		w := r.Away(`echo $CHARTER_TASK | tee -a $CHARTER_TASK.txt`, x).Times(1 + random.IntN(9))
		w.Outputs = []string{"*.txt"}
		r.Do(w.Start)
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		switch random.IntN(3) {
		case 0:
			r.Kill(r.RunnerOf(x))
		case 1:
			r.Cut(x)
			r.Mend()
		}
		if random.IntN(2) == 0 {
			r.Close()
			r.Open()
			r.Do(w.Start)
		}
		var story, outputs []string
		for _, task := range w.Grant.Tasks {
			story = append(story, fmt.Sprintf("began %d, done %[1]d", task.Index))
			outputs = append(outputs, fmt.Sprintf("%d.txt=%[1]d", task.Index))
		}
		r.Expect(w, strings.Join(story, ", ")+", released")
		expect(t, "outputs", r.Outputs(w), strings.Join(outputs, " "))
		for _, task := range w.Grant.Tasks {
			expect(t, "log", r.Output(w, task.Index, 0, runner.Stdout), fmt.Sprintln(task.Index))
		}
		r.Do(w.Forget())
	}
}

func TestAHostIsNotUpWhileItsRunnerIsSlowToArrive(t *testing.T) {
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) {
		r.Install("uname", fmt.Sprintf("#!/bin/sh\nuntil [ -e '%s/go' ]; do sleep 0.05; done; PATH=${PATH#*:} exec uname \"$@\"", r.Dir))
	})
	told := func(e world.Event) func() bool {
		return func() bool { return slices.Contains(r.HostEvents(), e) }
	}
	r.Do()
	expect(t, "sure at first", r.Sure(), false)
	r.Until("the driver is sure", r.Sure)
	expect(t, "it is down by then", told(world.Reachable{Host: x, Cause: "still connecting, or installing the runner"})(), true)
	r.Touch("go")
	r.Until("it is up", told(world.Reachable{Host: x, Up: true}))
}

func TestASetupOutlivesTheLinkAndTheServer(t *testing.T) {
	for code, want := range []job.Outcome{job.Succeeded, job.Errored} {
		r := drivertest.NewWithHosts(t, nil)
		w := r.Away(`true`, x)
		w.Setup = fmt.Sprintf("%s; exit %d", slowSetup, code)
		r.Do(w.Start)
		pid := r.PID("setup")
		r.Cut(x)
		r.Mend()
		r.Run(r.Away(`true`, x))
		r.Close()
		r.Touch("go")
		r.Until("the set-up ends", func() bool { return !drivertest.Alive(pid) })
		r.Open()
		expect(t, "outcome", r.Run(w).Outcome, want)
		expect(t, "set-ups", r.Read("setup"), fmt.Sprintln(pid))
	}
}

func TestASetupFromAnEarlierLinkStopsWithItsJob(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`true`, x)
	w.Setup = slowSetup
	r.Do(w.Start)
	pid := r.PID("setup")
	r.Close()
	r.Finish(w.Grant.Job)
	r.Open()
	r.Do()
	r.Until("the set-up and its folder are gone", func() bool { return !drivertest.Alive(pid) && len(remains(r, w, x)) == 0 })
}
