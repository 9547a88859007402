//go:build e2e

package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"charter/api"
	"charter/e2e/rig"
	"charter/internal/provider/local"
	"charter/internal/unit"
)

var (
	seedFlag = flag.Uint64("seed", 0, "the seed of the jobs and the kills; 0 for a fresh one")
	length   = flag.Duration("length", 30*time.Second, "how long the server is under fire")
)

// A second of a CPU costs about a dollar, so that every slip shows in the bill.
const (
	catalog = "InstanceType,vCPUs,MemoryGiB,Price\nsmall,1,2,3600\nlarge,2,4,6500\n"
	site    = `
start: 1s
stop: 0.5s
grace: 0s
pools:
  sky: {catalog: %s, driver: local, max_machines: 40, boot: 0.5s, stop: 0.5s, billing: {unit: 0.1s, minimum: 1s}}
`
	// The first attempt at a third of the tasks fails, and no budget allows for that.
	task = `sleep 0.5; test $CHARTER_ATTEMPT != 1 -o $((CHARTER_TASK % 3)) != 0 && echo $CHARTER_JOB.$CHARTER_TASK >> done`

	// longOutage outlasts the funding of any machine.
	longOutage = 7 * time.Second
)

type trial struct {
	*testing.T
	rig.Rig
	random *rand.Rand
	caps   map[int64]unit.Money // as they were printed, by job
	tasks  int
}

func TestTheCapHoldsWhileTheServerIsKilled(t *testing.T) {
	seed, dir := cmp.Or(*seedFlag, rand.Uint64()), t.TempDir()
	t.Logf("-seed %d", seed)
	prices := filepath.Join(dir, "catalog.csv")
	tr := trial{T: t, Rig: rig.New(t, rig.Build(t), fmt.Sprintf(site, prices)), random: rand.New(rand.NewPCG(seed, 0)), caps: map[int64]unit.Money{}}
	tr.Dir = dir
	tr.must(os.WriteFile(prices, []byte(catalog), 0o600))

	kills := 0
	for start := time.Now(); time.Since(start) < *length || kills < 20; kills++ {
		if kills%3 == 0 {
			tr.submit()
		}
		tr.run(new([]api.Job), "ls") // which starts the next server
		time.Sleep(time.Duration(tr.random.IntN(1500)) * time.Millisecond)
		if tr.must(tr.KillServer()); kills%20 == 10 {
			time.Sleep(longOutage)
		}
		tr.checkCaps()
	}
	raised := tr.finish()
	tr.audit()
	t.Logf("%d kills, %d jobs, %d budgets raised", kills, len(tr.caps), raised)
}

func (tr *trial) must(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatal(err)
	}
}

// run decodes what a command prints, even if that is a refusal.
func (tr *trial) run(into any, command string, args ...string) {
	tr.Helper()
	output, err := tr.Rig.Run(append([]string{command, "--json"}, args...)...)
	if notJSON := json.Unmarshal([]byte(output), into); notJSON != nil {
		tr.must(errors.Join(err, notJSON))
	}
}

func money(dollars float64) unit.Money { return unit.Money(math.Round(dollars * float64(unit.Dollar))) }

// submit books a job with the least budget that is accepted.
func (tr *trial) submit() {
	tasks := 2 + tr.random.IntN(5)
	flags := []string{"--array", fmt.Sprint("1-", tasks), "--time", "2s", "--retries", "100", "--budget", "0.01"}
	if tr.random.IntN(2) == 0 {
		flags = append(flags, "--deadline", "+20s")
	}
	for range 5 {
		var answer api.Answer
		if tr.run(&answer, "submit", slices.Concat(flags, []string{"--", "sh", "-c", task})...); answer.Accepted {
			tr.caps[answer.ID], tr.tasks = money(*answer.AtMost), tr.tasks+tasks
			return
		}
		if len(answer.Offers) == 0 {
			tr.Fatalf("refused with no offer: %s", answer.Reason)
		}
		flags = append(flags, answer.Offers[0].Flags...)
	}
	tr.Fatalf("no offer was accepted: %q", flags)
}

// records returns the machines as the provider has them.
func (tr *trial) records() []local.Record {
	records, err := local.Records(tr.Home.Rehearsal())
	if !errors.Is(err, os.ErrNotExist) {
		tr.must(err)
	}
	return records
}

// checkCaps checks what each job would be billed if no server ever came back, and returns that.
func (tr *trial) checkCaps() map[int64]unit.Money {
	tr.Helper()
	bills := map[int64]unit.Money{}
	for _, r := range tr.records() {
		bills[int64(r.Job)] += r.Bill
	}
	for id, bill := range bills {
		if bill > tr.caps[id] {
			tr.Fatalf("job %d is billed %v, and its cap is %v", id, bill, tr.caps[id])
		}
	}
	return bills
}

// finish gives each job the budget that it says it needs, until all are done. It returns how often it did.
func (tr *trial) finish() (raised int) {
	tr.must(rig.Eventually(func() error {
		var unfinished []api.Job
		tr.run(&unfinished, "ls", "--state", "waiting,running")
		for _, listed := range unfinished {
			var job api.JobDetail
			if tr.run(&job, "show", fmt.Sprint(listed.ID)); job.NeedsBudget > 0 {
				tr.checkCaps()
				var answer api.Answer
				tr.run(&answer, "extend", fmt.Sprint(job.ID), "--budget", fmt.Sprint(job.NeedsBudget))
				tr.caps[job.ID], raised = money(*answer.AtMost), raised+1
			}
		}
		var machines []api.Host
		if tr.run(&machines, "hosts"); len(unfinished)+len(machines) > 0 {
			return fmt.Errorf("%d jobs are unfinished, and %d machines are left", len(unfinished), len(machines))
		}
		return nil
	}))
	return raised
}

// words returns what tasks have written to a file.
func (tr *trial) words(name string) []string {
	tr.Helper()
	text, err := os.ReadFile(filepath.Join(tr.Dir, name))
	tr.must(err)
	return strings.Fields(string(text))
}

func (tr *trial) audit() {
	bills, records := tr.checkCaps(), tr.records()
	var jobs []api.Job
	tr.run(&jobs, "ls", "--all")
	for _, job := range jobs {
		if job.State != api.Done || money(job.Cost) != bills[job.ID] {
			tr.Errorf("job %d is %s at a cost of %v, and is billed %v", job.ID, job.State, job.Cost, bills[job.ID])
		}
	}
	var spend []api.JobSpend
	tr.run(&spend, "spend")
	for _, row := range spend {
		if money(row.Spent) != bills[row.Job] || row.Held != 0 {
			tr.Errorf("the ledger has %+v, and the bill is %v", row, bills[row.Job])
		}
	}
	var machines []api.Machine
	tr.run(&machines, "spend", "--by", "machine")
	if len(spend) != len(tr.caps) || len(machines) != len(records) {
		tr.Errorf("the ledger has %d machines of %d jobs, and the provider %d of %d", len(machines), len(spend), len(records), len(tr.caps))
	}
	endings := map[string]int{}
	for _, r := range records {
		if endings[string(r.Ending)]++; r.Life.End.Std().After(time.Now()) {
			tr.Errorf("machine %d is left running", r.ID)
		}
	}
	tr.Logf("machines: %v", endings)

	done := tr.words("done")
	if distinct := slices.Compact(slices.Sorted(slices.Values(done))); len(done) != tr.tasks || len(distinct) != tr.tasks {
		tr.Errorf("of %d tasks, %d were done, %d times in all", tr.tasks, len(distinct), len(done))
	}
}
