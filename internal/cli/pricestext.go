package cli

import (
	"cmp"
	"fmt"
	"io"

	"charter/internal/chart"
	"charter/internal/format/history"
	"charter/internal/unit"
)

// writeMarkets prints the charts that are drawn, and a list of the markets unless one chart shows them all.
func writeMarkets(w io.Writer, all, drawn []*chart.Chart) {
	for _, c := range drawn {
		c.WriteText(w, min(terminalWidth(), 160))
		fmt.Fprintln(w)
		writeLanes(w, c)
		fmt.Fprintln(w)
	}
	if len(drawn) > 0 {
		fmt.Fprint(w, chart.TextKey)
	}
	if len(all) == 1 && len(drawn) == 1 {
		return
	}
	if len(drawn) > 0 {
		fmt.Fprintln(w)
	}
	list := newTable("TYPE", "ZONE", "LOW", "MEAN", "HIGH", "AVAILABLE", "HISTORY")
	for _, c := range all {
		sum := summarize(c)
		cells := []string{c.Market.Type, c.Market.Zone, "", "", "", "", describeSpan(c.Clock, c.Window)}
		if c.Market.Priced {
			cells[2], cells[3], cells[4] = hourly(sum.Low), hourly(sum.Mean), hourly(sum.High)
		}
		if c.Market.Probed {
			cells[5] = percent(sum.Up)
		}
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		list.add(cells...)
	}
	if list.write(w); len(all) > mostCharts {
		fmt.Fprintf(w, "\n%d markets; to see charts, choose up to %d with --type and --zone\n", len(all), mostCharts)
	}
}

func writeLanes(w io.Writer, c *chart.Chart) {
	lanes := newTable("POLICY", "TAKES", "SAVES", "RECLAIMS", "WORK LOST")
	for _, lane := range c.Lanes {
		lanes.add(lane.Policy, c.Outcome(lane), fmt.Sprint(len(lane.Saves)), fmt.Sprint(len(lane.Reclaims)), chart.Length(lane.Lost()))
	}
	lanes.write(w)
}

func summarize(c *chart.Chart) chart.Summary {
	return chart.Summarize(c.Market.Series, c.Window, c.Task.Bid)
}

func describeMarket(c *chart.Chart) []string {
	sum, lines := summarize(c), []string{describeSpan(c.Clock, c.Window)}
	open := fmt.Sprintf("available %s of the time, with %s", percent(sum.Open), count(sum.Reclaims, "reclaim"))
	if !c.Market.Priced {
		return append(lines, "no prices; "+open)
	}
	prices := fmt.Sprintf("%s to %s an hour, %s on average", hourly(sum.Low), hourly(sum.High), hourly(sum.Mean))
	if c.Market.Probed {
		prices += fmt.Sprintf("; available %s of the time", percent(sum.Up))
	}
	return append(lines, prices, fmt.Sprintf("at a bid of %v: %s", c.Task.Bid, open))
}

func describeTask(c *chart.Chart) string {
	text := fmt.Sprintf("%v of work from %s; a save takes %v, a restore %v", c.Task.Work, c.Clock.Format(c.Task.Start), c.Task.Save, c.Task.Restore)
	if c.Task.Notice > 0 {
		text += fmt.Sprintf(", notice is %v", c.Task.Notice)
	}
	return text
}

func describeSpan(clock history.Clock, span unit.Span) string {
	text := clock.Format(span.Start)
	if span.Length() > 0 {
		text += " to " + clock.Format(span.End)
	}
	if clock == history.Dates {
		text += " UTC"
	}
	return text
}

// hourly gives a price to the hundredth of a cent, as clouds publish it.
func hourly(price unit.Money) string { return ((price + 50) / 100 * 100).String() }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
