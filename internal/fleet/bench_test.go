package fleet

import (
	"fmt"
	"testing"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// bigCloud has as many types as a real one: families of three shapes, each in nine sizes.
func bigCloud(machines int) site.Cloud {
	r, cloud := diceOf(1), cloudOf(machines, 2*minute)
	for family := range 150 {
		gib := 2 << (family % 3)
		each := unit.Money(30_000 + 4_000*gib + r.IntN(30_000))
		for _, cpus := range []int{2, 4, 8, 16, 32, 48, 64, 96, 192} {
			name := fmt.Sprintf("f%03d.%03d", family, cpus)
			cloud.Types = append(cloud.Types, typeOf(name, size(cpus, cpus*gib), each*unit.Money(cpus), unit.Second))
		}
	}
	return cloud
}

func splitAndMerge(tasks int) []job.Step {
	return []job.Step{stepOf(1, 5*minute), stepOf(tasks, 10*minute, 0), stepOf(1, 5*minute, 1)}
}

// layered returns a graph of ten levels, in which each task waits for two of the level before.
func layered(tasks int) []job.Step {
	r, width := diceOf(2), tasks/10
	steps := make([]job.Step, tasks)
	for i := range steps {
		steps[i] = stepOf(1, minute+r.upTo(9*minute))
		if before := (i/width - 1) * width; before >= 0 {
			steps[i].After = []int{before + r.IntN(width/2), before + width/2 + r.IntN(width/2)}
		}
	}
	return steps
}

// BenchmarkPlanning times a quote, and then a search and a shift a third of the way through its plan.
func BenchmarkPlanning(b *testing.B) {
	hosts := site.Group{Hosts: 2000, Size: size(2, 4), Shared: true}
	for _, c := range []struct {
		name  string
		site  *site.Site
		steps []job.Step
		due   unit.Duration
	}{
		{"array=1000", siteOf(bigCloud(1000)), splitAndMerge(1000), 4 * hour},
		{"array=100000", siteOf(bigCloud(1000)), splitAndMerge(100_000), 4 * hour},
		{"array=100000,hosts", siteOf(bigCloud(1000), hosts), splitAndMerge(100_000), 3 * hour},
		{"graph=300", siteOf(bigCloud(100)), layered(300), 2 * hour},
		{"graph=3000", siteOf(bigCloud(1000)), layered(3000), 2 * hour},
		{"graph=30000", siteOf(bigCloud(1000)), layered(30_000), 2 * hour},
		{"graph=30000,hosts", siteOf(bigCloud(1000), hosts), layered(30_000), 2 * hour},
	} {
		quote := demandOf(c.site, job.Cheapest, c.steps...)
		quote.Due = unit.Time(c.due)
		s, _ := Search(quote)
		again := advanced(quote, s, s.Finish/3)
		again.Effort = 3
		b.Run(c.name+"/quote", func(b *testing.B) { measure(b, Search, quote) })
		b.Run(c.name+"/again", func(b *testing.B) { measure(b, Search, again) })
		b.Run(c.name+"/shift", func(b *testing.B) { measure(b, Shift, again) })
	}
}

func measure(b *testing.B, planner func(*plan.Demand) (plan.Solution, bool), d *plan.Demand) {
	b.ReportAllocs()
	for b.Loop() {
		s, found := planner(d)
		if !found {
			b.Fatal("no plan was found")
		}
		b.ReportMetric(float64(s.Cost)/float64(unit.Dollar), "dollars")
		b.ReportMetric(float64(len(s.Rentals)), "rentals")
		b.ReportMetric(float64(len(s.Segments)), "segments")
	}
}
