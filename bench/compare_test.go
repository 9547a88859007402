package bench

import (
	"slices"
	"testing"
	"time"
)

const twoSlots = "pools:\n  lab: {cpus: 2, memory: 1G, gpus: 0}\n"

// compare is compareMeasures for the time that work and its baseline take on the clock.
func compare(b *testing.B, work, baseline func() error) {
	timed := func(run func() error) func() float64 {
		return func() float64 {
			start := time.Now()
			must(b, run())
			return time.Since(start).Seconds() * 1000
		}
	}
	compareMeasures(b, timed(work), timed(baseline))
}

// compareMeasures takes two measures, in milliseconds, in turns. It reports the median of each, and of their ratios.
func compareMeasures(b *testing.B, work, baseline func() float64) {
	var ours, theirs, ratios []float64
	for b.Loop() {
		their, our := baseline(), work()
		ours, theirs, ratios = append(ours, our), append(theirs, their), append(ratios, our/their)
	}
	b.ReportMetric(0, "ns/op") // it would be the sum of both
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(theirs), "baseline-ms")
	b.ReportMetric(median(ratios), "x-baseline")
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
