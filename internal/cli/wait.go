package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "wait JOB...",
		Short:             "Wait until jobs have finished",
		Long:              "Wait until jobs have finished. The exit code is 0 only if every task of every job is done.",
		Example:           `  charter wait "$(charter submit -q -- make)" && echo built`,
		Args:              someJobs,
		ValidArgsFunction: completeJobs(api.Waiting, api.Running),
		RunE:              withServer(waitForJobs),
	}
	addJSONFlag(cmd)
	return cmd
}

func waitForJobs(cmd *cobra.Command, server *client.Client, args []string) error {
	ids, err := parseJobIDs(args)
	if err != nil {
		return err
	}
	// A mistyped id should not come to light only after hours of waiting for the ones before it.
	for _, id := range ids[1:] {
		if _, err := server.Job(cmd.Context(), id); err != nil {
			return err
		}
	}
	defer watchBudgets(cmd, server, ids...)()
	var jobs []*api.Job
	for _, id := range ids {
		job, err := server.Wait(cmd.Context(), id)
		if err != nil {
			return err
		}
		jobs = append(jobs, &job.Job)
	}
	if err := presentStandings(cmd, jobs); err != nil {
		return err
	}
	if slices.ContainsFunc(jobs, func(job *api.Job) bool { return job.State != api.Done }) {
		return exitStatus(exitFailure)
	}
	return nil
}

func presentStandings(cmd *cobra.Command, jobs []*api.Job) error {
	return present(cmd, jobs, func(w io.Writer) {
		for _, job := range jobs {
			fmt.Fprintln(w, reckoning(job))
		}
	})
}
