//go:build e2e

package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"charter/api"
	"charter/e2e/rig"
	"charter/internal/unit"
)

// Both pools have a market that closes for good after 7 s. Only one gives notice.
const (
	closing  = "time,type,zone,available,price\n0,small,north,1,900\n7,small,north,0,\n"
	spotPool = `
  %[1]s:
    catalog: %[2]s/catalog.csv
    driver: local
    boot: 0.5s
    stop: 0.5s
    billing: {unit: 0.1s, minimum: 1s}
    spot: {trace: %[2]s/trace.csv, start: %[3]q, notice: %[4]s, visible: true}`
	spotSite = "start: 1s\nstop: 0.5s\ngrace: 1s\nsave: 1s\nrestore: 0.5s\npolicy: {market: greedy}\npools:"

	// It counts to 90 in 9 s and more, saves only when it is signalled, and logs where each start went on from.
	counter = `mkdir -p $0; n=$(cat $0/n 2>/dev/null || echo 0); echo $n >> $0.starts
trap 'echo $n > $0/n; exit' TERM
while [ $n -lt 90 ]; do sleep 0.1; n=$((n+1)); done
echo $n >> $0.done`
)

func TestAReclaimedTaskFallsBackOnDemandInTime(t *testing.T) {
	binary, dir := rig.Build(t), t.TempDir()
	zero := time.Now().Format(time.RFC3339Nano)
	site := spotSite + fmt.Sprintf(spotPool, "warned", dir, zero, "3s") + fmt.Sprintf(spotPool, "sudden", dir, zero, "0s")
	tr := trial{T: t, Rig: rig.New(t, binary, site), caps: map[int64]unit.Money{}}
	tr.Dir = dir
	tr.must(os.WriteFile(filepath.Join(dir, "catalog.csv"), []byte(catalog), 0o600))
	tr.must(os.WriteFile(filepath.Join(dir, "trace.csv"), []byte(closing), 0o600))

	ids := map[string]int64{}
	for _, pool := range []string{"warned", "sudden"} {
		var answer api.Answer
		tr.run(&answer, "submit", "--pool", pool, "--time", "15s", "--deadline", "+45s", "--budget", "60",
			"--interrupt", "checkpoint", "--trust-checkpoint", "--checkpoint-dir", pool, "--", "sh", "-c", counter, pool)
		if answer.Spot == nil {
			t.Fatalf("it would not use spot machines: %+v", answer)
		}
		ids[pool], tr.caps[answer.ID] = answer.ID, money(*answer.AtMost)
	}
	if raised := tr.finish(); raised > 0 {
		t.Errorf("%d budgets had to be raised", raised)
	}

	bills := tr.checkCaps()
	for pool, first := range map[string]string{"warned": "interrupted", "sudden": "reclaimed"} {
		var job api.JobDetail
		var machines []api.Machine
		tr.run(&job, "show", fmt.Sprint(ids[pool]))
		tr.run(&machines, "spend", fmt.Sprint(job.ID), "--by", "machine")
		if job.State != api.Done || job.Finished.After(job.DoneBy) || job.Risk != "" || money(job.Cost) != bills[job.ID] {
			t.Errorf("%s: billed %v for %+v", pool, bills[job.ID], job.Job)
		}
		if a := job.Attempts; len(a) != 2 || a[0].Outcome != first || a[0].Saved != (pool == "warned") {
			t.Errorf("%s: the attempts are %+v", pool, a)
		}
		if m := machines; len(m) < 2 || m[0].Market != "spot" || m[0].Hourly > 1000 || m[len(m)-1].Market != "on-demand" {
			t.Errorf("%s: the machines are %+v", pool, m)
		}
		if done := tr.words(pool + ".done"); !slices.Equal(done, []string{"90"}) {
			t.Errorf("%s: it counted to %q", pool, done)
		}
	}
	if starts := tr.words("warned.starts"); starts[len(starts)-1] == "0" {
		t.Errorf("the notice saved nothing: it went on from %q", starts)
	}
}
