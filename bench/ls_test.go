package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"charter/e2e/rig"
	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/server"
	"charter/internal/store"
	"charter/internal/unit"
	"charter/internal/world"
)

// BenchmarkLs runs charter ls with a million finished jobs stored, against the same with none. The target
// is 2, with the server under 200 MB. The cold case includes starting the server.
func BenchmarkLs(b *testing.B) {
	const jobs = 1_000_000
	binary := rig.Build(b)
	full, empty := rig.New(b, binary, twoSlots), rig.New(b, binary, twoSlots)
	storeFinishedJobs(b, full, jobs)
	listing, err := full.Run("ls")
	if must(b, err); !strings.Contains(listing, fmt.Sprint(jobs)) {
		b.Fatalf("the last job is not listed:\n%s", listing)
	}
	must(b, commands(empty, "ls")())

	b.Run("warm", func(b *testing.B) {
		compare(b, commands(full, "ls"), commands(empty, "ls"))
		reportPeakMemory(b, full)
	})
	b.Run("cold", func(b *testing.B) {
		compare(b, commands(full, "serve --stop", "ls"), commands(empty, "serve --stop", "ls"))
	})
}

// commands returns a function that runs charter with each line of arguments in turn.
func commands(r rig.Rig, lines ...string) func() error {
	return func() error {
		for _, line := range lines {
			if _, err := r.Run(strings.Fields(line)...); err != nil {
				return err
			}
		}
		return nil
	}
}

// storeFinishedJobs writes what a server would have, had it run that many jobs.
func storeFinishedJobs(b *testing.B, r rig.Rig, jobs job.ID) {
	const perCommit = 10_000
	site, _, err := server.LoadSite(r.Home, "")
	must(b, err)
	db, err := store.Open(b.Context(), r.Home.Store(), site)
	must(b, err)
	defer db.Close()

	spec := &job.Spec{Dir: "/", Steps: []job.Step{{Command: []string{"true"}, Nodes: 1, Need: unit.Resources{CPUs: unit.CPU}}}}
	var records world.Records
	first := unit.FromTime(time.Now()).Add(-unit.Duration(jobs) * unit.Second)
	for id := job.ID(1); id <= jobs; id++ {
		ran := first.Add(unit.Duration(id-1) * unit.Second).For(unit.Second)
		records.Jobs = append(records.Jobs, world.JobRecord{NewSpec: true, Job: &job.Job{
			ID: id, Key: fmt.Sprintf("%036d", id), Spec: spec,
			State: job.Done, Submitted: ran.Start, Finished: ran.End, Progress: []job.Progress{{Drawn: 1, Done: 1}},
		}})
		records.Attempts = append(records.Attempts, world.Attempt{
			Job: id, Task: job.Task{Attempt: 1}, Hosts: ranges.Of(0), Result: job.Result{Outcome: job.Succeeded, Span: ran},
		})
		if records.LastJob = id; id%perCommit == 0 || id == jobs {
			must(b, db.Commit(b.Context(), db.Encode(records, nil)))
			records = world.Records{}
		}
	}
}

// reportPeakMemory reports the most that the server has had resident, where /proc tells it.
func reportPeakMemory(b *testing.B, r rig.Rig) {
	pid, err := r.ServerPID()
	must(b, err)
	process, err := procfs.NewProc(pid)
	if err != nil {
		b.Log("the server's memory is unknown:", err)
		return
	}
	status, err := process.NewStatus()
	must(b, err)
	b.ReportMetric(float64(status.VmHWM)/1e6, "server-MB")
}
