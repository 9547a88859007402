package driver_test

import (
	"strings"
	"testing"
	"time"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/runner"
	"charter/internal/unit"
	"charter/internal/world"
)

func now() unit.Time { return unit.FromTime(time.Now()) }

func TestTasksRunInTurn(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $CHARTER_TASK >> ran; [ $CHARTER_TASK != 2 ]`).Times(3)
	r.Do(w.Start)
	r.Expect(w, "began 1, done 1, began 2, failed 2, began 3, done 3, released")
	if got := r.Read("ran"); got != "1\n2\n3\n" {
		t.Errorf("ran %q", got)
	}
}

func TestLateGrantStartsNothing(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo ran > ran`)
	w.Grant.StartBy = now() - 1
	r.Do(w.Start)
	r.Expect(w, "released")
	if r.Read("ran") != "" {
		t.Error("the task ran")
	}
}

func TestGrantClosesWhileALongTaskRuns(t *testing.T) {
	r := drivertest.New(t)
	for window := 100 * unit.Millisecond; ; window *= 2 {
		w := r.Script(`await go`).Times(3)
		w.Grant.StartBy = now().Add(window)
		r.Do(w.Start)
		r.Until("the grant closes", func() bool { return strings.Contains(r.Story(w), "closed") || r.Released(w) })
		if r.Story(w) == "released" {
			continue // the machine was too slow to start it in time
		}
		r.Touch("go")
		r.Expect(w, "began 1, closed 1, done 1, released")
		return
	}
}

func TestRepeatedStartReplaysAndStartsNothing(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo ran >> ran`)
	r.Run(w)
	r.Do(w.Start)
	r.Until("the reports come again", func() bool { return len(r.Events(w)) == 6 })
	r.Expect(w, "began 0, done 0, released")
	if got := r.Read("ran"); got != "ran\n" {
		t.Errorf("ran %q", got)
	}
}

func TestStopBeforeStart(t *testing.T) {
	r := drivertest.New(t)
	stopped, unknown := r.Command("true"), r.Command("true")
	r.Do(stopped.Start, stopped.Stop(), unknown.Stop(), world.Forget{Grant: 99})
	r.Expect(stopped, "released")
	r.Do(unknown.Start)
	r.Expect(unknown, "began 0, done 0, released")
}

func TestKeepersAreReused(t *testing.T) {
	r := drivertest.New(t)
	r.Run(r.Script(`echo $PPID > first`))
	r.Run(r.Script(`echo $PPID > second`))
	if r.PID("first") != r.PID("second") {
		t.Error("the second grant had a new keeper")
	}
}

func onThreeHosts(w *drivertest.Work) *drivertest.Work {
	w.Nodes, w.Grant.Hosts, w.Grant.GPUs = 3, ranges.Of(0, 1, 2), [][]int{{0}, {1}, {0, 1}}
	return w
}

func TestRanksRunTogether(t *testing.T) {
	r := drivertest.New(t)
	w := onThreeHosts(r.Script(`: > up$CHARTER_RANK; await up0; await up1; await up2
		"$TOOL" spin 30; echo $CHARTER_HOSTS $CUDA_VISIBLE_DEVICES`))
	if got := r.Run(w); got.Outcome != job.Succeeded || got.CPUTime < 90*unit.Millisecond || len(r.Events(w)) != 3 {
		t.Errorf("got %+v", r.Events(w))
	}
	for rank, want := range []string{"a,b,c 0\n", "a,b,c 3\n", "a,b,c 4,5\n"} {
		if got := r.Output(w, 0, rank, runner.Stdout); got != want {
			t.Errorf("rank %d logged %q, want %q", rank, got, want)
		}
	}
}

func TestRanksFailTogether(t *testing.T) {
	r := drivertest.New(t)
	w := onThreeHosts(r.Script(`echo $$ > pid$CHARTER_RANK; [ $CHARTER_RANK = 1 ] || exec sleep 1000; await go; exit 7`))
	r.Do(w.Start)
	pids := []int{r.PID("pid0"), r.PID("pid2")}
	r.Touch("go")
	first := r.Result(w)
	if first.Outcome != job.Errored || first.ExitCode != 7 || !strings.Contains(first.Detail, "rank 1") || len(r.Events(w)) != 3 {
		t.Errorf("got %+v", r.Events(w))
	}
	r.ExpectGone(pids...)

	r.Close()
	r.Open()
	if again := r.Run(w); again != first {
		t.Errorf("a new server heard %+v, and the old one %+v", again, first)
	}
}

func TestRanksAreCancelledTogether(t *testing.T) {
	r := drivertest.New(t)
	w := onThreeHosts(r.Script(`echo $$ > pid$CHARTER_RANK; exec sleep 1000`))
	r.Do(w.Start)
	pids := []int{r.PID("pid0"), r.PID("pid1"), r.PID("pid2")}
	r.Do(w.Stop())
	r.Expect(w, "began 0, cancelled 0, released")
	r.ExpectGone(pids...)
}

func TestRankThatMissesItsStartStopsTheOthers(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $$ > pid; exec sleep 1000`)
	r.Do(w.Start)
	pid := r.PID("pid")
	r.Close()
	r.Open()
	onThreeHosts(w).Grant.StartBy = now() - 1 // as if only rank 0 had been reached
	if got := r.Run(w); got.Outcome != job.Lost || !strings.Contains(got.Detail, "rank 1 did not start") {
		t.Errorf("got %+v", got)
	}
	r.ExpectGone(pid)
}
