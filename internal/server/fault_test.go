package server_test

import (
	"testing"

	"charter/api"
	"charter/internal/store"
)

// breakStore makes each commit fail at its last statement, until mend is called or the test ends.
func (r *rig) breakStore() (mend func()) {
	db, err := store.Connect(r.config.Home.Store(), 1)
	check(r.t, err)
	exec := func(statement string) {
		_, err := db.Exec(statement)
		check(r.t, err)
	}
	exec(`CREATE TRIGGER broken BEFORE UPDATE ON counters BEGIN SELECT raise(FAIL, 'disk is full'); END`)
	mend = func() { exec(`DROP TRIGGER IF EXISTS broken`) }
	r.t.Cleanup(func() {
		mend()
		db.Close()
	})
	return mend
}

func TestASubmitThatCannotBeStoredFailsAndRunsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	acknowledged := r.submit(r.parked())
	mend := r.breakStore()
	request := r.script("echo ran >> runs")
	_, err := r.SubmitOnce(r.ctx, "key", request)
	expectError(t, err, api.Unavailable, "", "disk is full")
	contains(t, r.status().Fault, "disk is full")
	equal(t, r.allJobs(), []int64{acknowledged})

	mend()
	equal(t, r.wait(r.accepted(r.SubmitOnce(r.ctx, "key", request)).ID).State, api.Done)
	equal(t, r.read("runs"), "ran\n")
	equal(t, r.job(acknowledged).State, api.Waiting)
	equal(t, r.status().Fault, "")
}

func TestAnEndThatCannotBeStoredIsKeptUntilItCan(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bystander := r.run("echo bystander >> runs; await later")
	ending := r.run("await go; echo ending >> runs")
	request := r.script("echo dependent >> runs")
	request.After = []int64{ending}
	dependent := r.submit(request)

	mend := r.breakStore()
	r.touch("go")
	r.until("the end is tried", func() bool { return r.read("runs") == "bystander\nending\n" && r.status().Fault != "" })
	equal(t, r.list(api.ListQuery{States: []api.State{api.Running}}), []int64{ending, bystander})

	mend()
	r.touch("later")
	for _, id := range []int64{bystander, ending, dependent} {
		job := r.wait(id)
		equal(t, []any{job.State, len(job.Attempts)}, []any{api.Done, 1})
	}
	equal(t, r.read("runs"), "bystander\nending\ndependent\n")
}

// A task that fills the disk must not be safe from a cancel.
func TestAStopNeedsNoRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.run("await never")
	mend := r.breakStore()
	_, err := r.Cancel(r.ctx, id)
	expectError(t, err, api.Unavailable, "", "disk is full")
	r.awaitFile("stopped")

	mend()
	equal(t, r.wait(id).Attempts[0].Outcome, "cancelled")
}
