package cli

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"charter/internal/chart"
	"charter/internal/format/history"
	"charter/internal/job"
	"charter/internal/policy"
	"charter/internal/policy/checkpoint"
	"charter/internal/unit"
)

// mostCharts is how many markets are drawn. More are only listed.
const mostCharts = 12

type pricesOptions struct {
	machine, zone, from, to, svg string
	tick                         unit.Duration
	task                         checkpoint.Task // with no start, and a bid of zero for each market's own
}

func newPricesCommand() *cobra.Command {
	o := pricesOptions{task: checkpoint.Task{Work: unit.Day, Save: 5 * unit.Minute, Restore: 5 * unit.Minute}}
	cmd := &cobra.Command{
		Use:   "prices FILE...",
		Short: "Show the history of spot markets, and where each policy would save",
		Long: `Show the prices and availability in files of spot history, with a moving average and its
Bollinger bands, and how one task would have fared there under each checkpoint policy.

The task starts at --from, or else halfway through. A TIME is a date in UTC, or the
time since the history began, such as 7d.`,
		Example: `  charter prices examples/spot.csv
  charter prices history.json --zone us-east-1a --max-price 0.32 --time 3d --svg prices.svg`,
		Args: cobra.MinimumNArgs(1),
		RunE: o.run,
	}
	cmd.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveDefault)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.machine, "type", "*", "show only the machine types that match this `PATTERN`")
	flags.StringVar(&o.zone, "zone", "*", "show only the zones that match this `PATTERN`")
	flags.StringVar(&o.from, "from", "", "show the history from this `TIME`")
	flags.StringVar(&o.to, "to", "", "show the history up to this `TIME`")
	flags.Func("max-price", "the task's bid, in `DOLLARS` an hour (default: one that mostly holds while it runs)", into(&o.task.Bid, job.ParseMaxPrice))
	flags.Func("time", "the `DURATION` of its work (default 1d)", into(&o.task.Work, unit.ParseDuration))
	flags.Func("save", "the `DURATION` of a save (default 5m)", into(&o.task.Save, unit.ParseDuration))
	flags.Func("restore", "the `DURATION` of a restore (default 5m)", into(&o.task.Restore, unit.ParseDuration))
	flags.Func("notice", "the `DURATION` of the warning before a reclaim (default 0s)", into(&o.task.Notice, unit.ParseDuration))
	flags.Func("tick", fmt.Sprintf("the `DURATION` between prices that have no times (default %v)", history.DefaultTick), into(&o.tick, history.ParseTick))
	flags.StringVar(&o.svg, "svg", "", "also draw it in this `FILE`")
	addJSONFlag(cmd)
	return cmd
}

// into returns a flag's function, which stores what parse reads.
func into[T any](value *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*value, err = parse(text)
		return err
	}
}

func (o *pricesOptions) run(cmd *cobra.Command, paths []string) error {
	if min(o.task.Work, o.task.Save) < unit.Second {
		return usagef("--time and --save must each be 1s or more")
	}
	h, err := history.Load(paths, history.Options{Tick: o.tick})
	if err != nil {
		return usage(err)
	}
	for _, note := range h.Notes {
		cmd.PrintErrln(printable(note))
	}
	if err := o.choose(h); err != nil {
		return usage(err)
	}
	charts, err := o.charts(h)
	if err != nil {
		return usage(err)
	}
	drawn := slices.DeleteFunc(slices.Clone(charts), func(c *chart.Chart) bool { return c.Window.Length() == 0 || len(charts) > mostCharts })
	if err := o.writeSVG(drawn, len(charts), paths); err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), marketReports(charts))
	}
	return present(cmd, nil, func(w io.Writer) { writeMarkets(w, charts, drawn) })
}

// choose keeps the markets that the flags name.
func (o *pricesOptions) choose(h *history.History) error {
	matches := func(pattern, name string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matched || pattern == "*" || pattern == name
	}
	first, all := h.Markets[0], len(h.Markets)
	if h.Keep(func(m history.Market) bool { return matches(o.machine, m.Type) && matches(o.zone, m.Zone) }); len(h.Markets) == 0 {
		return fmt.Errorf("no market matches --type %q and --zone %q; the files have %s, such as %s", o.machine, o.zone, count(all, "market"), first.Name())
	}
	return nil
}

// window returns the part of the history that the flags name.
func (o *pricesOptions) window(h *history.History) (window unit.Span, err error) {
	if window = h.Span; o.from != "" {
		if window.Start, err = h.Moment(o.from); err != nil {
			return window, fmt.Errorf("--from: %w", err)
		}
	}
	if o.to != "" {
		if window.End, err = h.Moment(o.to); err != nil {
			return window, fmt.Errorf("--to: %w", err)
		}
	}
	return window, nil
}

// charts returns one for each market that has some history in the window.
func (o *pricesOptions) charts(h *history.History) (charts []*chart.Chart, err error) {
	window, err := o.window(h)
	if err != nil {
		return nil, err
	}
	for _, m := range h.Markets {
		own := unit.Span{Start: max(window.Start, m.Points[0].At), End: min(window.End, m.End)}
		if own.Length() < 0 {
			continue
		}
		c := &chart.Chart{Title: clip(m.Name(), 80), Market: m, Clock: h.Clock, Window: own, Task: o.task}
		if c.Task.Start = own.Start; o.from == "" {
			c.Task.Start = history.Halfway(own)
		}
		if c.Task.Bid == 0 {
			c.Task.Bid = tellingBid(c)
		}
		if c.Lanes, err = lanesOn(c); err != nil {
			return nil, err
		}
		c.Summary, c.TaskText = describeMarket(c), describeTask(c)
		charts = append(charts, c)
	}
	if charts == nil {
		return nil, fmt.Errorf("nothing is between --from and --to; the history runs from %s", describeSpan(h.Clock, h.Span))
	}
	return charts, nil
}

// tellingBid returns a bid at which the policies differ. Where only the price can take a machine, it must do so now and then.
func tellingBid(c *chart.Chart) unit.Money {
	if c.Market.Probed {
		return justAbove(summarize(c).High)
	}
	early := unit.Span{Start: c.Task.Start, End: min(c.Window.End, c.Task.Start.Add(2*c.Task.Work))}
	return justAbove(chart.Percentile(c.Market.Series, early, 90))
}

// justAbove returns the next price of three digits.
func justAbove(price unit.Money) unit.Money {
	step := unit.Money(1)
	for price/step >= 1000 {
		step *= 10
	}
	return (price/step + 1) * step
}

// lanesOn tries the chart's task under each checkpoint policy.
func lanesOn(c *chart.Chart) (lanes []chart.Lane, err error) {
	for _, name := range policy.Names()["checkpoint"] {
		chosen, err := policy.Choose(map[string]string{"checkpoint": name})
		if err != nil {
			return nil, err
		}
		lanes = append(lanes, chart.Lane{Policy: name, Course: checkpoint.Walk(c.Market.Series, c.Window.End, chosen.Checkpoint, c.Task)})
	}
	return lanes, nil
}

func (o *pricesOptions) writeSVG(drawn []*chart.Chart, markets int, inputs []string) error {
	switch {
	case o.svg == "":
		return nil
	case markets > mostCharts:
		return usagef("--svg draws up to %d markets, and there are %d; choose with --type and --zone", mostCharts, markets)
	case len(drawn) == 0:
		return usagef("--svg has nothing to draw: the history is of a single moment")
	}
	if i := slices.IndexFunc(inputs, func(input string) bool { return sameFile(input, o.svg) }); i >= 0 {
		return usagef("--svg would overwrite %s; name another file", inputs[i])
	}
	return os.WriteFile(o.svg, chart.SVG(drawn), 0o666)
}
