package server_test

import (
	"runtime/debug"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"charter/api"
	"charter/internal/store"
)

// BenchmarkList sets the default listing of a store with a million finished jobs beside that of a store
// with none, and of one with just the 20 that the listing shows. Each has 20 jobs that wait.
func BenchmarkList(b *testing.B) {
	finished := []int{0, 20, 1_000_000}
	rigs, took := make([]*rig, len(finished)), make([]time.Duration, len(finished))
	for i, n := range finished {
		rigs[i] = newRig(b)
		rigs[i].storeFinishedJobs(n)
		for range 20 {
			rigs[i].submit(rigs[i].parked())
		}
	}
	debug.FreeOSMemory()
	for b.Loop() {
		for i, r := range rigs {
			began := time.Now()
			listed := r.list(api.ListQuery{})
			took[i] += time.Since(began)
			equal(b, len(listed), 20+min(finished[i], 20))
		}
	}
	b.ReportMetric(float64(took[2])/float64(b.N), "ns/op")
	b.ReportMetric(float64(took[2])/float64(took[0]), "million/none")
	b.ReportMetric(float64(took[2])/float64(took[1]), "million/twenty")
	if self, err := procfs.Self(); err == nil { // macOS has no /proc
		status, err := self.NewStatus()
		check(b, err)
		b.ReportMetric(float64(status.VmRSS)/1e6, "MB-in-all")
	}
}

// storeFinishedJobs runs the first job of a store, and copies its rows until there are n.
func (r *rig) storeFinishedJobs(n int) {
	if n == 0 {
		return
	}
	r.wait(r.submit(r.script("true")))
	r.stop()
	db, err := store.Connect(r.config.Home.Store(), 1)
	check(r.t, err)
	const copies = `WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?1) `
	for _, statement := range []string{
		copies + `INSERT INTO jobs SELECT n, name, state, finished + n, status, plan FROM copies, jobs WHERE id = 1`,
		copies + `INSERT INTO specs SELECT n, spec, environment, printf('%036d', n), request, answer FROM copies, specs WHERE job = 1`,
		copies + `INSERT INTO attempts SELECT n, n, step, task, attempt, retried, hosts, outcome, result FROM copies, attempts WHERE sequence = 1`,
		`UPDATE counters SET last_job = ?1`,
	} {
		_, err := db.Exec(statement, n)
		check(r.t, err)
	}
	check(r.t, db.Close())
	r.start()
}
