package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newCalendarCommand() *cobra.Command {
	var query api.CalendarQuery
	cmd := &cobra.Command{
		Use:   "calendar",
		Short: "Show who has what, and when",
		Long: `Show who has what, and when: a timeline, then the list of bookings. Booked times
are bounds. Work moves forward when a task ends early, but never past its promise.`,
		Example: `  charter calendar --to 'Fri 18:00'`,
		Args:    cobra.NoArgs,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, _ []string) (err error) {
			now := time.Now()
			if query.From, err = momentFlag(cmd, "from", now); err != nil {
				return err
			}
			if query.To, err = momentFlag(cmd, "to", now); err != nil {
				return err
			}
			from := orElse(query.From, now)
			if !query.To.IsZero() && !query.To.After(from) {
				return usagef("--to: %s is not after the start, %s", fullMoment(query.To), fullMoment(from))
			}
			calendar, err := server.Calendar(cmd.Context(), query)
			if err != nil {
				return err
			}
			list, err := server.Hosts(cmd.Context())
			if err != nil {
				return err
			}
			return present(cmd, calendar, func(w io.Writer) {
				lanes := lanesOf(calendar.Bookings, list.Hosts)
				if len(lanes) == 0 {
					fmt.Fprintln(w, "nothing is booked")
					return
				}
				newTimeline(lanes, from, query.To, terminalWidth()).write(w)
				writeBookings(w, calendar)
			})
		}),
	}
	cmd.Flags().String("from", "", "begin at `TIME` (default now)")
	cmd.Flags().String("to", "", "end at `TIME` (default the end of the last booking)")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 0, "show at most `N` bookings")
	addJSONFlag(cmd)
	return cmd
}

func writeBookings(w io.Writer, calendar *api.Calendar) {
	if len(calendar.Bookings) == 0 {
		return
	}
	list := newTable("JOB", "STATE", "START", "END", "WHERE", "TASKS", "EACH NEEDS", "NAME")
	for _, b := range calendar.Bookings {
		list.add(fmt.Sprint(b.Job), b.State, moment(b.Start), momentOr(b.End, "no end"),
			cmp.Or(firstFew(b.Hosts), b.Pool), bookedTasks(b), taskNeeds(b.Need, b.Nodes), clip(b.Name, 32))
	}
	fmt.Fprintln(w)
	list.write(w)
	if calendar.Truncated {
		fmt.Fprintln(w, "there are more bookings; raise --limit, or narrow --from and --to")
	}
}

// bookedTasks gives "100, 8 at a time", or for a piece of one task what makes it so.
func bookedTasks(b api.Booking) string {
	switch {
	case b.Cut != "":
		return because("a piece", describePiece(b.Piece))
	case b.Tasks > b.Width:
		return fmt.Sprintf("%d, %d at a time", b.Tasks, b.Width)
	}
	return because(fmt.Sprint(b.Tasks), describePiece(b.Piece))
}
