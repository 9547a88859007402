package driver_test

import (
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/world"
)

// tickers has a child, and an orphan in a session of its own, fork and write for as long as they can run.
const tickers = `ticker() { echo "while [ ! -e go ]; do sh -c 'echo >> $1$CHARTER_RANK'; done"; }
	sh -c "$(ticker near)" & ("$TOOL" setsid "$(ticker far)" &)
	await near$CHARTER_RANK; await far$CHARTER_RANK` + stay

// pause orders a Freeze along with other effects, and waits for its own confirmation.
func pause(r *drivertest.Rig, w *drivertest.Work, from unit.Time, before ...world.Effect) {
	r.T.Helper()
	confirmations := func() (n int) {
		for _, event := range r.Events(w) {
			if event == (world.Frozen{Grant: w.Grant.ID, Pause: from}) {
				n++
			}
		}
		return n
	}
	known := confirmations()
	r.Do(append(before, w.Freeze(from))...)
	r.Until("the pause is confirmed", func() bool { return confirmations() > known })
}

// expectStill checks that the files do not grow while another task runs.
func expectStill(r *drivertest.Rig, files ...string) {
	r.T.Helper()
	sizes := make([]int, len(files))
	for i, file := range files {
		sizes[i] = len(r.Read(file))
	}
	r.Run(r.Command("sleep", "0.05"))
	for i, file := range files {
		if size := len(r.Read(file)); size != sizes[i] {
			r.T.Errorf("%s grew from %d to %d bytes in a pause", file, sizes[i], size)
		}
	}
}

func awaitTicks(r *drivertest.Rig, files ...string) {
	r.T.Helper()
	for _, file := range files {
		size := len(r.Read(file))
		r.Until(file+" grows", func() bool { return len(r.Read(file)) > size })
	}
}

func TestPauseHoldsTheWholeTree(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(tickers)
		begin(r, w)
		for _, from := range []unit.Time{1, 2} {
			pause(r, w, from)
			expectStill(r, "near", "far")
			pause(r, w, from)
			r.Do(w.Thaw(), w.Thaw())
			awaitTicks(r, "near", "far")
		}
		r.Touch("go")
		r.Expect(w, "began 0, frozen 1, frozen 2, done 0, released")
	})
}

func TestPausedTimeDoesNotCount(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(":" + stay)
	begin(r, w)
	pause(r, w, 1)
	paused := r.Run(r.Command("sleep", "0.2")).Span.Length()
	r.Do(w.Thaw(), w.MakeWay())
	if got := r.Result(w); got.Ran > got.Span.Length()-paused+2 { // each length is rounded
		t.Errorf("after a pause of %v, got %+v", paused, got)
	}
}

func TestFrozenTaskIsThawedToBeStopped(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(`trap 'exit 9' TERM` + stay)
		begin(r, w)
		pause(r, w, 1)
		r.Do(w.Stop())
		expectVerdict(r, w, "cancelled 9, saved false, killed false")
	})
}

func TestTaskKilledWhileFrozenLeavesItsKeeperFit(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(`echo $$ > pid; exec sleep 1000`).Times(2)
		pid := begin(r, w)
		pause(r, w, 1)
		r.Kill(pid)
		r.Expect(w, "began 1, frozen 1, failed 1, released")
		next := r.Command("true")
		r.Do(next.Start)
		r.Expect(next, "began 0, done 0, released")
	})
}

func TestPauseOutlastsTheServerAndTheRunner(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(tickers)
		begin(r, w)
		pause(r, w, 1)
		r.Close()
		r.Kill(r.Runner())
		r.Open()
		pause(r, w, 1, w.Start)
		expectStill(r, "near", "far")
		restart(r, w.Start) // the server stored the end of the pause, and died before its Thaw
		awaitTicks(r, "near", "far")
	})
}

func TestFrozenTaskOfAKilledKeeperIsEnded(t *testing.T) {
	withEachCgroupSetting(t, func(_ *testing.T, r *drivertest.Rig) {
		w := r.Script(`echo $PPID > keeper` + stay)
		pid := begin(r, w)
		pause(r, w, 1)
		r.Kill(r.PID("keeper"))
		r.Expect(w, "began 0, frozen 1, lost 0, released")
		r.ExpectGone(pid)
	})
}

func TestPauseEndsWithNoServerOnceNothingElseRuns(t *testing.T) {
	r := drivertest.New(t)
	w, urgent := r.Script(tickers), r.Script(`echo $$ > urgent; await urgent-done`)
	begin(r, w)
	pause(r, w, 1, urgent.Start)
	r.PID("urgent")
	r.Close()
	r.Touch("urgent-done")
	awaitTicks(r, "near", "far")
}

func TestPauseEndsWithNoRunner(t *testing.T) {
	t.Parallel() // the keeper waits for a runner first
	r := drivertest.New(t)
	w := r.Script(":" + stay)
	pid := begin(r, w)
	pause(r, w, 1)
	urgent := r.Script(`echo $$ > urgent; await never`) // so that the runner does not end the pause itself
	r.Do(urgent.Start)
	r.PID("urgent")
	r.Close()
	r.Kill(r.Runner())
	r.Touch("go")
	r.Until("the task ends", func() bool { return !drivertest.Alive(pid) })
	r.Open()
	if got := r.Run(w); got.Outcome != job.Succeeded {
		t.Errorf("got %+v", got)
	}
}

func TestRanksAreFrozenTogether(t *testing.T) {
	r := drivertest.New(t)
	w := onThreeHosts(r.Script(`[ $CHARTER_RANK = 1 ] && exit; ` + tickers))
	r.Do(w.Start)
	r.PID("pid0")
	r.PID("pid2")
	pause(r, w, 1)
	expectStill(r, "near0", "far0", "near2", "far2")
	pause(r, w, 1)
	r.Do(w.Thaw())
	r.Touch("go")
	r.Expect(w, "began 0, frozen 1, done 0, released")
}
