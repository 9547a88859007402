package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

const kindsOfJob = `The flags decide what is promised:

  (none)            best-effort: the job queues, and runs when there is room
  --now             it starts at once, or as soon as other work has made way
  --at TIME         it starts at that time
  --deadline TIME   it is done by that time

A promise needs --time. One that cannot be kept is refused, with exit code 3 and
offers: add an offer's flags to the others and the answer is yes.

Machines are rented only for a job with --budget and --time, and never for more.
Tasks that may restart or checkpoint go on spot machines while the promise is safe.`

func newSubmitCommand() *cobra.Command {
	var quiet bool
	cmd := describesJob(&cobra.Command{
		Use:   "submit",
		Short: "Book a job and return",
		Long:  "Book a job, to run in this folder with this environment. On other machines it gets a\ncopy of the folder, less what git ignores, and only the variables named with --env.\n\n" + kindsOfJob,
		Example: `  charter submit --time 2h --gpus 1 --deadline 'Fri 09:00' -- python train.py
  charter submit --array 1-100%8 --time 30m -- sh -c './blast.sh $CHARTER_TASK'
  charter submit job.yaml --deadline +6h`,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
			job, err := readDraft(cmd, args)
			if err != nil {
				return err
			}
			if quiet && !wantsJSON(cmd) {
				job.Range = ""
			}
			answer, err := job.send(cmd, server, server.Submit)
			if err != nil {
				return err
			}
			if quiet && !answer.Accepted && !wantsJSON(cmd) {
				cmd.SetOut(cmd.ErrOrStderr()) // a script must not take the refusal for an id
			}
			return presentAnswer(cmd, answer, &job.JobRequest, func(w io.Writer) {
				if quiet {
					fmt.Fprintln(w, answer.ID)
					return
				}
				writeAcceptance(w, answer, job)
			})
		}),
	})
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print the job's id alone")
	return cmd
}

func writeAcceptance(w io.Writer, answer *api.Answer, job *draft) {
	fmt.Fprintf(w, "job %d accepted\n", answer.ID)
	writeTerms(w, answer, &job.JobRequest)
}
