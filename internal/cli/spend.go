package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newSpendCommand() *cobra.Command {
	var by string
	cmd := &cobra.Command{
		Use:   "spend [JOB]",
		Short: "Show the money that is spent and held for rented machines",
		Long: `Show the ledger, or one job's part of it. SPENT has been run up so far. HELD is what
machines that are not gone may yet cost before their funding ends.`,
		Example: `  charter spend --by month
  charter spend 41 --by machine`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeOnce(completeJobs()),
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) (err error) {
			var id int64
			if len(args) > 0 {
				if id, err = parseJobID(args[0]); err != nil {
					return err
				}
			}
			switch by {
			case "job":
				return spendByJob(cmd, server, id)
			case "machine":
				return spendByMachine(cmd, server, id)
			case "month":
				return spendByMonth(cmd, server, id)
			}
			return usagef("--by: unknown value %.40q; use one of job, machine, month", by)
		}),
	}
	cmd.Flags().StringVar(&by, "by", "job", "give a line to each `job|machine|month`")
	completeFlag(cmd, "by", completeWords("job", "machine", "month"))
	addJSONFlag(cmd)
	return cmd
}

func spendByJob(cmd *cobra.Command, server *client.Client, id int64) error {
	spend, err := server.Spend(cmd.Context(), api.SpendQuery{Job: id})
	if err != nil {
		return err
	}
	return presentCharges(cmd, spend.Jobs, []string{"JOB", "NAME", "MACHINES", "BUDGET"}, func(j api.JobSpend) ([]string, api.Charge) {
		return []string{fmt.Sprint(j.Job), clip(cmp.Or(j.Name, "-"), 32), fmt.Sprint(j.Machines), exactDollars(j.Budget)}, j.Charge
	})
}

func spendByMachine(cmd *cobra.Command, server *client.Client, id int64) error {
	list, err := server.Machines(cmd.Context(), id)
	if err != nil {
		return err
	}
	header := []string{"MACHINE", "JOB", "TYPE", "MARKET", "AN HOUR", "STATE", "LAUNCHED", "END"}
	return presentCharges(cmd, list.Machines, header, func(m api.Machine) ([]string, api.Charge) {
		return []string{m.Name, fmt.Sprint(m.Job), m.Type, marketOf(&m), dollars(m.Hourly), because(cmp.Or(m.Ending, m.State), m.Detail),
			momentOr(m.Launched, "-"), momentOr(m.End, "-")}, m.Charge
	})
}

// monthSpend is the money of one month in the user's zone.
type monthSpend struct {
	Month string `json:"month"`
	api.Charge
}

func spendByMonth(cmd *cobra.Command, server *client.Client, id int64) error {
	whole, err := server.Spend(cmd.Context(), api.SpendQuery{Job: id})
	if err != nil {
		return err
	}
	now := time.Now()
	spend, err := server.Spend(cmd.Context(), api.SpendQuery{Job: id, Cuts: monthStarts(orElse(whole.Since, now).Local(), now)})
	if err != nil {
		return err
	}
	months := []monthSpend{}
	for _, period := range spend.Periods {
		months = append(months, monthSpend{period.Start.Local().Format("2006-01"), period.Charge})
	}
	return presentCharges(cmd, months, []string{"MONTH"}, func(m monthSpend) ([]string, api.Charge) { return []string{m.Month}, m.Charge })
}

// monthStarts returns when each month begins in the zone of first, from the month before it to the one after last.
// Those two allow for clocks that differ.
func monthStarts(first, last time.Time) (starts []time.Time) {
	for month := first.Month() - 1; len(starts) == 0 || !starts[len(starts)-1].After(last); month++ {
		start := time.Date(first.Year(), month, 1, 0, 0, 0, 0, first.Location())
		if start.Day() != 1 { // the clocks went forward at midnight
			_, start = start.ZoneBounds()
		}
		starts = append(starts, start)
	}
	return starts
}

// presentCharges prints a line for each row, and the totals. A rehearsal's money has a total of its own.
func presentCharges[Row any](cmd *cobra.Command, rows []Row, header []string, describe func(Row) ([]string, api.Charge)) error {
	return present(cmd, rows, func(w io.Writer) {
		if len(rows) == 0 {
			fmt.Fprintln(w, "nothing has been rented")
			return
		}
		list := newTable(slices.Concat(header, []string{"SPENT", "HELD", ""})...)
		add := func(cells []string, c api.Charge) {
			list.add(append(cells, dollars(c.Spent), dollars(c.Held), pretendedIf(c.Pretended, ""))...)
		}
		totals := map[bool]api.Charge{}
		for _, row := range rows {
			cells, c := describe(row)
			add(cells, c)
			totals[c.Pretended] = api.Charge{Spent: totals[c.Pretended].Spent + c.Spent, Held: totals[c.Pretended].Held + c.Held, Pretended: c.Pretended}
		}
		for _, pretended := range []bool{false, true} {
			if total, some := totals[pretended]; some && len(rows) > 1 {
				add(append([]string{"total"}, make([]string, len(header)-1)...), total)
			}
		}
		list.write(w)
	})
}
