package fleet_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"charter/internal/format/workloadcsv"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/policy/fleet"
	"charter/internal/sim"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

var update = flag.Bool("update", false, "rewrite the log of each scenario")

// scenario is a file of testdata: a comment that works the case out, then site.yaml with its tables,
// jobs.csv, and the log that must come of them.
type scenario struct {
	*txtar.Archive
	site     *site.Site
	workload *workload.Workload
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, archive *txtar.Archive) scenario {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, must(txtar.FS(archive))); err != nil {
		t.Fatal(err)
	}
	siteFile, jobs := filepath.Join(dir, "site.yaml"), must(os.ReadFile(filepath.Join(dir, "jobs.csv")))
	s := must(site.Parse(siteFile, must(os.ReadFile(siteFile)), site.Options{Simulated: true}))
	return scenario{archive, s, must(workloadcsv.Read("jobs.csv", string(jobs)))}
}

// replay runs the scenario. instead, unless nil, takes the place of the site's fleet policy.
func (sc scenario) replay(instead plan.Fleet) *sim.Result {
	policies := must(policy.Choose(sc.site.Policy))
	policies.Fleet = cmp.Or(instead, policies.Fleet)
	return sim.Replay(sc.workload, sc.site, policies, nil)
}

// describe gives each machine's life and what started on it when, and then the outcome.
func describe(r *sim.Result) string {
	var log strings.Builder
	seconds := func(at unit.Time) float64 { return float64(at) / float64(unit.Second) }
	tell := func(host int) {
		for _, run := range r.Runs {
			if run.Hosts.Has(host) {
				fmt.Fprintf(&log, " %s@%g", r.Workload.Jobs[run.Job].Spec.Steps[run.Step].Name, seconds(run.Span.Start))
			}
		}
		log.WriteString("\n")
	}
	for host := range r.Site.Hosts {
		log.WriteString("own:")
		tell(host)
	}
	for _, m := range r.Rented {
		fmt.Fprintf(&log, "%s %g-%g:", m.Type, seconds(m.Life.Start), seconds(m.Life.End))
		tell(len(r.Site.Hosts) + int(m.ID) - 1)
	}
	j := r.Jobs[0]
	fmt.Fprintf(&log, "%s at %g for %v, with %d overrides\n", cmp.Or(string(j.State), j.Reason), seconds(j.Finish), j.Cost, r.Overrides)
	return log.String()
}

func TestScenarios(t *testing.T) {
	for _, file := range must(filepath.Glob("testdata/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			sc := load(t, must(txtar.ParseFile(file)))
			switch got, log := describe(sc.replay(nil)), &sc.Files[len(sc.Files)-1].Data; {
			case *update:
				*log = []byte(got)
				if err := os.WriteFile(file, txtar.Format(sc.Archive), 0o666); err != nil {
					t.Fatal(err)
				}
			case got != string(*log):
				t.Errorf("got\n%swant\n%s", got, *log)
			}
		})
	}
}

func TestEachRuleIsNeeded(t *testing.T) {
	later := func(a, b sim.JobResult) bool { return a.Finish > b.Finish }
	dearer := func(a, b sim.JobResult) bool { return a.Cost > b.Cost }
	for name, c := range map[string]struct {
		without plan.Fleet
		worse   func(a, b sim.JobResult) bool
	}{
		"budget-aware-bursting":    {fleet.BudgetAware{Without: fleet.Bursting}, later},
		"budget-aware-releasing":   {fleet.BudgetAware{Without: fleet.Releasing}, dearer},
		"budget-aware-growing":     {fleet.BudgetAware{Without: fleet.Growing}, later},
		"budget-aware-pacing":      {fleet.BudgetAware{Without: fleet.Pacing}, dearer},
		"budget-aware-awaiting":    {fleet.BudgetAware{Without: fleet.Awaiting}, dearer},
		"capacity-aware-matching":  {fleet.CapacityAware{Without: fleet.Matching}, later},
		"capacity-aware-choosing":  {fleet.CapacityAware{Without: fleet.Choosing}, later},
		"capacity-aware-replacing": {fleet.CapacityAware{Without: fleet.Replacing}, later},
	} {
		sc := load(t, must(txtar.ParseFile("testdata/"+name+".txtar")))
		if with, without := sc.replay(nil), sc.replay(c.without); !c.worse(without.Jobs[0], with.Jobs[0]) {
			t.Errorf("%s:\n%swithout the rule:\n%s", name, describe(with), describe(without))
		}
	}
}

// forgetful loses its memo at every call, as a server does that restarts.
type forgetful struct{ plan.Steering }

func (p forgetful) Steer(d *plan.Demand) plan.Moves {
	fresh := *d
	fresh.Memo = nil
	return p.Steering.Steer(&fresh)
}

func TestALostMemoCostsNoPromise(t *testing.T) {
	for _, file := range must(filepath.Glob("testdata/*.txtar")) {
		sc := load(t, must(txtar.ParseFile(file)))
		r := sc.replay(forgetful{must(policy.Choose(sc.site.Policy)).Fleet.(plan.Steering)})
		if s := r.Summary(); s.Done != 1 || s.Late != 0 || r.Jobs[0].Cost > sc.workload.Jobs[0].Spec.Budget {
			t.Errorf("%s:\n%s", file, describe(r))
		}
	}
}

// BenchmarkArray gives each baseline's time for a large array as a multiple of the default policy's.
func BenchmarkArray(b *testing.B) {
	sc := load(b, txtar.Parse([]byte(`-- site.yaml --
pools: {sky: {catalog: types.csv, boot: 90s, max_machines: 50, billing: {unit: 1s, minimum: 1m}}}
-- types.csv --
InstanceType,vCPUs,MemoryGiB,Price
elm,8,32,0.4
oak,16,64,0.8
-- jobs.csv --
id,array,duration,actual,deadline,budget
scan,1-100000,60,47,30000,150
`)))
	var standard float64
	for _, name := range []string{"planned", "fixed", "dpds", "budget-aware", "capacity-aware"} {
		b.Run(name, func(b *testing.B) {
			var s sim.Summary
			for b.Loop() {
				s = sc.replay(must(policy.Choose(map[string]string{"fleet": name})).Fleet).Summary()
			}
			took := b.Elapsed().Seconds() / float64(b.N)
			standard = cmp.Or(standard, took)
			b.ReportMetric(took/standard, "x-planned")
			b.ReportMetric(float64(s.Overrides), "overrides")
		})
	}
}
