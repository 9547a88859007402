package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newCancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel JOB...",
		Short: "Stop jobs",
		Long: `Stop jobs. A running task and all its children get TERM, and KILL once the job's
grace has passed. This returns at once; 'charter wait' tells when they are gone.`,
		Args:              someJobs,
		ValidArgsFunction: completeJobs(api.Waiting, api.Running),
		RunE:              withServer(cancelJobs),
	}
	addJSONFlag(cmd)
	return cmd
}

func cancelJobs(cmd *cobra.Command, server *client.Client, args []string) error {
	ids, err := parseJobIDs(args)
	if err != nil {
		return err
	}
	jobs := []*api.Job{}
	var failures error
	for _, id := range ids {
		job, err := server.Cancel(cmd.Context(), id)
		if _, aboutThisJob := errors.AsType[*api.Error](err); aboutThisJob {
			failures = errors.Join(failures, inTermsOf(cmd, err))
		} else if err != nil {
			return err
		} else {
			jobs = append(jobs, job)
		}
	}
	return errors.Join(presentStandings(cmd, jobs), failures)
}
