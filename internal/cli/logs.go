package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
	"charter/internal/job"
)

func newLogsCommand() *cobra.Command {
	var (
		query      api.LogQuery
		task, rank int
	)
	cmd := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print a job's output",
		Long: `Print a job's output: its standard output on standard output, and its standard
error on standard error. Attempts come in the order in which they ended.`,
		Example: `  charter logs -f 41
  charter logs 42 --task 7 --stream stderr`,
		Args:              oneJob,
		ValidArgsFunction: completeOnce(completeJobs()),
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
			id, err := parseJobID(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("task") {
				query.Task = &task
			}
			if cmd.Flags().Changed("rank") {
				query.Rank = &rank
			}
			return server.Logs(cmd.Context(), id, query, newLogPrinter(cmd).print)
		}),
	}
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "go on until the job has finished")
	cmd.Flags().StringVar(&query.Step, "step", "", "only the step of a graph with this `NAME`")
	cmd.Flags().IntVar(&task, "task", 0, "only the array's task with this `INDEX`")
	cmd.Flags().IntVar(&query.Attempt, "attempt", 0, "only attempt `N`, from 1")
	cmd.Flags().IntVar(&rank, "rank", 0, "only the node of rank `N`, from 0")
	cmd.Flags().StringVar((*string)(&query.Stream), "stream", "", "only one `STREAM`: stdout or stderr")
	completeFlag(cmd, "stream", completeWords(api.Stdout, api.Stderr))
	addJSONFlag(cmd)
	return cmd
}

// logPrinter passes a job's output on unchanged, each stream to its like.
type logPrinter struct {
	cmd    *cobra.Command
	failed map[taskID]*api.Attempt // until its next attempt is heard from
}

type taskID struct{ step, index int }

func newLogPrinter(cmd *cobra.Command) *logPrinter {
	return &logPrinter{cmd: cmd, failed: map[taskID]*api.Attempt{}}
}

func (p *logPrinter) print(frame api.LogFrame) error {
	if wantsJSON(p.cmd) {
		return printJSONLine(p.cmd.OutOrStdout(), frame)
	}
	if ended := frame.Ended; ended != nil {
		p.markRetry(taskID{ended.Step, ended.Task})
		if ended.Outcome != string(job.Succeeded) {
			p.failed[taskID{ended.Step, ended.Task}] = ended
		}
		return nil
	}
	p.markRetry(taskID{frame.Output.Step, frame.Output.Task})
	w := p.cmd.OutOrStdout()
	if frame.Output.Stream == api.Stderr {
		w = p.cmd.ErrOrStderr()
	}
	_, err := w.Write(frame.Output.Data)
	return err
}

// markRetry says why a task's output starts over, if it does.
func (p *logPrinter) markRetry(task taskID) {
	last, ok := p.failed[task]
	if !ok {
		return
	}
	delete(p.failed, task)
	p.cmd.PrintErrln(printable(fmt.Sprintf("task %d runs again after attempt %d (%s)", task.index, last.Attempt, outcome(last))))
}
