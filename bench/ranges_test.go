package bench

import (
	"slices"
	"testing"

	"charter/internal/expect"
	"charter/internal/format/history"
	"charter/internal/job"
	"charter/internal/sim"
	"charter/internal/unit"
)

// tally counts how often a kind of range held.
type tally struct{ asked, given, finishes, costs float64 }

func (t *tally) add(e expect.Expectation, given bool, j sim.JobResult) {
	count := func(n *float64, holds bool) {
		if given && holds {
			*n++
		}
	}
	t.asked++
	count(&t.given, true)
	count(&t.finishes, e.Finish.Holds(j.Finish))
	count(&t.costs, e.Cost.Holds(j.Cost))
}

func (t *tally) report(b *testing.B, name string) {
	b.ReportMetric(100*t.given/t.asked, "%-given-"+name)
	b.ReportMetric(100*t.finishes/t.given, "%-finish-"+name)
	b.ReportMetric(100*t.costs/t.given, "%-cost-"+name)
}

// BenchmarkRanges works out each range as a job begins, from the history up to then, and reports how often the
// simulator's finish and cost fall within it. The target for expect.Range is 70 to 90%.
func BenchmarkRanges(b *testing.B) {
	for _, year := range []string{"2010", "2016", "2023"} {
		b.Run(year, func(b *testing.B) { judgeRanges(b, rangeCases(marketsOf(b, year))) })
	}
	b.Run("blind", func(b *testing.B) {
		cases := v100Cases(b, 12)
		for i := range cases {
			cases[i].blind, cases[i].save = true, 5*unit.Minute
		}
		judgeRanges(b, cases)
	})
}

func judgeRanges(b *testing.B, cases []spotCase) {
	b.Helper()
	var replayed, bollinger, spotAlone tally
	dir, policies := b.TempDir(), withMarket(b, "forecast")
	var slowest float64
	for b.Loop() {
		for _, c := range cases {
			began, ended := c.replay(b, dir, policies)
			for i, j := range ended {
				if j.State != job.Done || j.Finish > c.zones[0].End-c.start {
					continue // the history ends first
				}
				start := b.Elapsed()
				e, given := expect.Range(&began[i], policies)
				slowest = max(slowest, (b.Elapsed() - start).Seconds())
				replayed.add(e, given, j)
				e, given = expect.Bollinger(&began[i])
				if bollinger.add(e, given, j); c.window == 0 {
					spotAlone.add(e, given, j)
				}
			}
		}
	}
	b.ReportMetric(replayed.asked/float64(b.N), "jobs")
	b.ReportMetric(1000*slowest, "slowest-ms")
	replayed.report(b, "range")
	bollinger.report(b, "bollinger")
	if spotAlone.asked > 0 {
		spotAlone.report(b, "bollinger-spot-alone")
	}
}

// rangeCases returns jobs of four kinds in turn, spread evenly over some markets' history after its first ten days.
// On demand a machine costs three times the last week's median price. Where only prices tell when machines went,
// the bid is just above what the price was for four fifths of that week.
func rangeCases(markets []history.Market) (cases []spotCase) {
	const total, before, after = 240, 10 * unit.Day, 5 * unit.Day
	kinds := []struct{ work, window unit.Duration }{{8, 16}, {24, 36}, {48, 60}, {24, 0}}
	each := total / len(markets)
	for _, m := range markets {
		first := m.Points[0].At.Add(before)
		for k := range each {
			kind, start := kinds[k%len(kinds)], first.Add(((m.End.Sub(first) - after) / unit.Duration(each)).Times(k))
			week := pricesBefore(m, start)
			c := spotCase{
				zones: []history.Market{m}, start: start, jobs: 1, work: kind.work * unit.Hour, window: kind.window * unit.Hour,
				save: 5 * unit.Minute, onDemand: 3 * week[len(week)/2],
			}
			if !m.Probed {
				c.bid = week[len(week)*4/5] + 1
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// pricesBefore returns a market's price at each hour of a week, sorted.
func pricesBefore(m history.Market, at unit.Time) (prices []unit.Money) {
	for back := unit.Duration(0); back < 7*unit.Day; back += unit.Hour {
		prices = append(prices, m.At(at.Add(-back)).Price)
	}
	slices.Sort(prices)
	return prices
}
