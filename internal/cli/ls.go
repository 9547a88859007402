package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newLsCommand() *cobra.Command {
	var (
		query  api.ListQuery
		states []string
		limit  uint
	)
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List jobs",
		Long:    "List every unfinished job and the 20 that finished last, oldest first.",
		Example: `  charter ls --state waiting,running
  charter ls --all --limit 100 --json`,
		Args: cobra.NoArgs,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
			for _, state := range states {
				query.States = append(query.States, api.State(state))
			}
			jobs := []api.Job{}
			for job, err := range server.Jobs(cmd.Context(), query) {
				if err != nil {
					return err
				}
				if jobs = append(jobs, job); uint(len(jobs)) == limit {
					break
				}
			}
			slices.Reverse(jobs) // the newest ends up next to the prompt
			return present(cmd, jobs, func(w io.Writer) { writeJobs(w, jobs) })
		}),
	}
	cmd.Flags().BoolVarP(&query.All, "all", "a", false, "list every job, however old")
	cmd.Flags().StringSliceVar(&states, "state", nil, "only jobs in these `STATES`: waiting, running, done, failed, cancelled")
	cmd.Flags().StringVar(&query.Name, "name", "", "only jobs with this `NAME`")
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "only the newest `N`")
	completeFlag(cmd, "state", completeList(completeWords(api.Waiting, api.Running, api.Done, api.Failed, api.Cancelled)))
	addJSONFlag(cmd)
	return cmd
}

func writeJobs(w io.Writer, jobs []api.Job) {
	if len(jobs) == 0 {
		fmt.Fprintln(w, "no jobs")
		return
	}
	costly := slices.ContainsFunc(jobs, func(job api.Job) bool { return job.Cost > 0 })
	list := newTable()
	add := func(cost, name string, cells ...string) {
		if costly {
			cells = append(cells, cost)
		}
		list.add(append(cells, name)...)
	}
	add("COST", "NAME", "JOB", "STATE", "KIND", "DONE", "SUBMITTED", "DONE BY")
	for _, job := range jobs {
		promise := momentOr(job.DoneBy, "-")
		if job.Risk != "" && !job.State.Final() {
			promise += " (at risk)"
		}
		add(pretendedIf(job.Pretended, dollars(job.Cost)), clip(title(&job), 48),
			fmt.Sprint(job.ID), state(&job), job.Kind, fmt.Sprintf("%d/%d", job.Tasks.Done, job.Tasks.Total), moment(job.Submitted), promise)
	}
	list.write(w)
}
