package bench

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/internal/format"
	"charter/internal/format/history"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/price"
	"charter/internal/sim"
	"charter/internal/site"
	"charter/internal/unit"
)

var spotData = flag.String("spot", "", "for the benchmarks of markets, a folder with histories in 2010, 2016 and 2023")

// marketsOf returns the markets of one year's history.
func marketsOf(b *testing.B, year string) []history.Market {
	b.Helper()
	if *spotData == "" {
		b.Skip("name the histories with -spot")
	}
	files, err := filepath.Glob(filepath.Join(*spotData, year, "*"))
	must(b, err)
	h, err := history.Load(files, history.Options{})
	must(b, err)
	return h.Markets
}

// spotCase is a job of one task that can save, run some times in turn on one type of machine.
type spotCase struct {
	zones         []history.Market
	start         unit.Time // in their history
	jobs          int
	work, window  unit.Duration // with no window, the job has no deadline and there is only spot
	save          unit.Duration
	onDemand, bid unit.Money
	blind         bool
}

// jobsApart is the time from one job of a case to the next.
const jobsApart = 3 * unit.Day

// watched is a market policy that keeps the stance in which each job began.
type watched struct {
	plan.Market
	first *[]plan.Stance
}

func (w watched) Choose(s *plan.Stance) plan.Choice {
	if n := len(*w.first); n == 0 || (*w.first)[n-1].Began != s.Began {
		*w.first = append(*w.first, *s)
	}
	return w.Market.Choose(s)
}

// replay runs a case in the simulator, and returns how each job began and ended. Times count from its start.
func (c spotCase) replay(b *testing.B, dir string, policies plan.Policies) (began []plan.Stance, ended []sim.JobResult) {
	b.Helper()
	write := func(name, form string, args ...any) string {
		path := filepath.Join(dir, name)
		must(b, os.WriteFile(path, fmt.Appendf(nil, form, args...), 0o666))
		return path
	}
	markets, jobs := "spot", "id,submit,duration,deadline,budget,interrupt\n"
	if c.window > 0 {
		markets += ", on-demand"
	}
	for i := range c.jobs {
		submit, deadline := jobsApart.Times(i), ""
		if c.window > 0 {
			deadline = fmt.Sprint(int64((submit + c.window) / unit.Second))
		}
		jobs += fmt.Sprintf("j%d,%d,%d,%s,100000,checkpoint\n", i, submit/unit.Second, c.work/unit.Second, deadline)
	}
	write("catalog.csv", "InstanceType,vCPUs,MemoryGiB,Price\nnode,8,32,%s\n", strings.TrimPrefix(c.onDemand.String(), "$"))
	write("spot.csv", "time,type,zone,available,price\n0,node,zone,1,0.01\n")
	s, err := site.Load(write("site.yaml", `
pools:
  cloud:
    catalog: catalog.csv
    markets: [%s]
    boot: 90s
    billing: {unit: 1s, minimum: 0s}
    spot: {trace: spot.csv, visible: %t, notice: 120s}
save: %v
restore: %[3]v
margin: 0s
`, markets, !c.blind, c.save), site.Options{Simulated: true})
	must(b, err)
	spot := s.Clouds[0].Spot
	spot.Trace, spot.MaxPrice = c.trace(), c.bid
	w, err := format.ReadWorkload(write("workload.csv", "%s", jobs), "")
	must(b, err)
	policies.Market = watched{policies.Market, &began}
	ended = sim.Replay(w, s, policies, nil).Jobs
	return began, ended
}

// trace returns the history of a case's zones, with its start as time zero.
func (c spotCase) trace() (trace []price.Series) {
	for i, z := range c.zones {
		points := slices.Clone(z.Points)
		for k := range points {
			points[k].At -= c.start
		}
		trace = append(trace, price.Series{Type: "node", Zone: fmt.Sprint("zone-", i), Points: points})
	}
	return trace
}

func withMarket(b *testing.B, name string) plan.Policies {
	b.Helper()
	policies, err := policy.Choose(map[string]string{"market": name})
	must(b, err)
	return policies
}

// v100Price is that of the machines of 2023, on demand.
const v100Price = 3_060_000

// v100Cases returns cases on the history of 2023: for each zone, and each region with all its zones, so many
// jobs in turn from each of some times.
func v100Cases(b *testing.B, jobs int) (cases []spotCase) {
	b.Helper()
	const work, firstStart = 48 * unit.Hour, 180 * unit.Hour
	var places [][]history.Market
	regions := map[string][]history.Market{}
	for _, m := range marketsOf(b, "2023") {
		region := m.Zone[:len(m.Zone)-1]
		places, regions[region] = append(places, []history.Market{m}), append(regions[region], m)
	}
	for _, zones := range slices.AppendSeq(places, maps.Values(regions)) {
		for at := zones[0].Points[0].At.Add(firstStart); at.Add(jobsApart.Times(jobs)) < zones[0].End; at = at.Add(jobsApart.Times(jobs)) {
			for _, window := range []unit.Duration{54 * unit.Hour, 68 * unit.Hour} {
				cases = append(cases, spotCase{zones: zones, start: at, jobs: jobs, work: work, window: window, onDemand: v100Price})
			}
		}
	}
	return cases
}

// BenchmarkBlind sets forecast beside uniform-progress where availability is not published, for a site's first job
// and for twelve in turn. The same jobs with availability published show what blindness costs.
func BenchmarkBlind(b *testing.B) {
	for _, kind := range []struct {
		name  string
		jobs  int
		blind bool
	}{{"first-job", 1, true}, {"in-turn", 12, true}, {"visible", 12, false}} {
		for _, save := range []unit.Duration{unit.Minute, 5 * unit.Minute} {
			b.Run(fmt.Sprintf("%s/save=%v", kind.name, save), func(b *testing.B) {
				cases := v100Cases(b, kind.jobs)
				for i := range cases {
					cases[i].blind, cases[i].save = kind.blind, save
				}
				for b.Loop() {
					for _, name := range []string{"forecast", "uniform-progress"} {
						b.ReportMetric(100*meanCost(b, cases, withMarket(b, name)), "%-"+name)
					}
				}
			})
		}
	}
}

// meanCost returns the mean cost of some cases' jobs, as a share of that on demand.
func meanCost(b *testing.B, cases []spotCase, policies plan.Policies) float64 {
	b.Helper()
	dir, sum, jobs := b.TempDir(), 0.0, 0.0
	for _, c := range cases {
		_, ended := c.replay(b, dir, policies)
		for _, j := range ended {
			if j.State != job.Done || j.Finish > j.DoneBy {
				b.Fatalf("a job in %s did not keep its promise: %+v", c.zones[0].Zone, j)
			}
			sum, jobs = sum+float64(j.Cost)/float64(price.Tariff{Hourly: c.onDemand}.For(c.work)), jobs+1
		}
	}
	return sum / jobs
}
