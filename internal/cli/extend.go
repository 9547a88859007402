package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newExtendCommand() *cobra.Command {
	var terms api.ExtendRequest
	cmd := &cobra.Command{
		Use:   "extend JOB",
		Short: "Ask for a new time limit, deadline or budget",
		Long: `Ask for a new time limit, deadline or budget, also while the job runs. If that would
break a promise it is refused, with exit code 3, and the old terms stand.

A job that has run out of money goes on once its budget is raised.`,
		Example: `  charter extend 41 --time 6h --deadline 'tomorrow 9am'
  charter extend 41 --budget 60`,
		Args:              oneJob,
		ValidArgsFunction: completeOnce(completeJobs(api.Waiting, api.Running)),
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
			id, err := parseJobID(args[0])
			if err != nil {
				return err
			}
			for _, name := range []string{"time", "budget"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return usagef("--%s: %w", name, errEmptyValue)
				}
			}
			if terms.Deadline, err = momentFlag(cmd, "deadline", time.Now()); err != nil {
				return err
			}
			answer, err := server.Extend(cmd.Context(), id, terms)
			if err != nil {
				return err
			}
			asked := &api.JobRequest{Deadline: terms.Deadline}
			return presentAnswer(cmd, answer, asked, func(w io.Writer) {
				fmt.Fprintf(w, "job %d extended\n", id)
				writeTerms(w, answer, asked)
			})
		}),
	}
	cmd.Flags().StringVar(&terms.Time, "time", "", "let each task run for `DURATION` in all, counted from its start")
	cmd.Flags().String("deadline", "", "be done by `TIME`")
	cmd.Flags().StringVar(&terms.Budget, "budget", "", "spend at most `DOLLARS` in all, counting what is spent already")
	cmd.MarkFlagsOneRequired("time", "deadline", "budget")
	addJSONFlag(cmd)
	return cmd
}
