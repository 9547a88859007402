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
		Short: "Ask for a new time limit or deadline",
		Long: `Ask for a new time limit or deadline, also while the job runs. If that would break
a promise it is refused, with exit code 3, and the old terms stand.`,
		Example:           `  charter extend 41 --time 6h --deadline 'tomorrow 9am'`,
		Args:              oneJob,
		ValidArgsFunction: completeOnce(completeJobs(api.Waiting, api.Running)),
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
			id, err := parseJobID(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("time") && terms.Time == "" {
				return usagef("--time: %w", errEmptyValue)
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
	cmd.MarkFlagsOneRequired("time", "deadline")
	addJSONFlag(cmd)
	return cmd
}
