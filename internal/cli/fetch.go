package cli

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

func newFetchCommand() *cobra.Command {
	var options client.FetchOptions
	var discard bool
	cmd := &cobra.Command{
		Use:   "fetch JOB",
		Short: "Put the outputs of a job that ran on other machines in its folder",
		Long: `Put what a job named with --output in its folder, as far as it has come back.

A file that did not go along with the job, or has changed since, is kept. The job's
version is put beside it, as NAME.job7, and the exit code is 1.

The server keeps outputs until they have been fetched, and for a week after. It keeps
the checkpoints of a job that has failed or been cancelled until --discard.`,
		Args:              oneJob,
		ValidArgsFunction: completeOnce(completeJobs()),
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
			id, err := parseJobID(args[0])
			switch {
			case err != nil:
				return err
			case discard:
				return discardOutputs(cmd, server, id)
			}
			return fetchOutputs(cmd, server, id, options)
		}),
	}
	cmd.Flags().StringVar(&options.Into, "into", "", "put them in `FOLDER`, and not in the job's own")
	cmd.Flags().BoolVar(&options.Force, "force", false, "replace files that the job did not see")
	cmd.Flags().BoolVar(&options.AllVersions, "all-versions", false, "where hosts wrote one path differently, put the other versions beside the last")
	cmd.Flags().BoolVar(&discard, "discard", false, "drop them and the checkpoints from the server, and fetch nothing")
	cmd.Flags().BoolVar(&options.Checkpoints, "checkpoints", false, "fetch the last checkpoints instead, into a folder checkpoints.jobJOB")
	cmd.MarkFlagsMutuallyExclusive("discard", "checkpoints")
	cmd.MarkFlagsMutuallyExclusive("discard", "into")
	cmd.MarkFlagsMutuallyExclusive("discard", "force")
	completeFlag(cmd, "into", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	addJSONFlag(cmd)
	return cmd
}

func fetchOutputs(cmd *cobra.Command, server *client.Client, id int64, options client.FetchOptions) error {
	job, err := server.Job(cmd.Context(), id)
	if err != nil {
		return err
	}
	fetched, err := fetch(cmd, server, id, options)
	if err != nil {
		return err
	}
	if job.State.Final() && !options.Checkpoints {
		defer tellOfCheckpoints(cmd, server, &job.Job)
	}
	if job.State.Final() && !options.Checkpoints && (fetched != nil || options.Into == "") {
		warnOfAbsentOutputs(cmd, &job.Job, cmp.Or(options.Into, job.Dir))
	}
	if fetched == nil {
		why := whyNoOutputs(&job.Job)
		if options.Checkpoints {
			why = "the server has no checkpoint of it; those of a job that is done are dropped"
		}
		return present(cmd, client.Fetched{Dir: job.Dir}, func(w io.Writer) {
			fmt.Fprintf(w, "job %d has nothing to fetch: %s\n", id, why)
		})
	}
	err = present(cmd, fetched, func(w io.Writer) {
		writeFetched(w, id, fetched)
		if !job.State.Final() {
			fmt.Fprintf(w, "job %d has not finished, so more may come\n", id)
		} else if !fetched.KeptUntil.IsZero() {
			fmt.Fprintf(w, "the server keeps its copy until %s\n", fullMoment(fetched.KeptUntil))
		}
	})
	return cmp.Or(err, failOnConflict(fetched))
}

// failOnConflict keeps a script from taking local files for the job's.
func failOnConflict(fetched *client.Fetched) error {
	if len(fetched.Conflicts) > 0 {
		return exitStatus(exitFailure)
	}
	return nil
}

func fetch(cmd *cobra.Command, server *client.Client, id int64, options client.FetchOptions) (*client.Fetched, error) {
	defer showProgress(cmd, server, "fetched")()
	return server.Fetch(cmd.Context(), id, options)
}

// warnOfAbsentOutputs is for a finished job whose outputs have been fetched into dir. A slip in a name would
// otherwise pass in silence.
func warnOfAbsentOutputs(cmd *cobra.Command, job *api.Job, dir string) {
	for _, output := range job.Output {
		matches, _ := fs.Glob(os.DirFS(dir), path.Clean(output))
		if _, err := os.Lstat(filepath.Join(dir, output)); err != nil && len(matches) == 0 {
			cmd.PrintErrf("charter: --output %s matched nothing\n", printable(output))
		}
	}
}

// tellOfCheckpoints is for a job that has finished.
func tellOfCheckpoints(cmd *cobra.Command, server *client.Client, job *api.Job) {
	if job.State == api.Done || job.Interrupt != "checkpoint" && job.StepCount == 0 {
		return
	}
	if saved, err := server.Checkpoints(cmd.Context(), job.ID); err == nil && saved.Files > 0 {
		cmd.PrintErrf("its checkpoints are kept for 'charter fetch --checkpoints %d': %s\n", job.ID, filesOf(saved.Files, saved.SizeBytes))
	}
}

func whyNoOutputs(job *api.Job) string {
	switch {
	case job.Cargo == nil:
		return "its tasks work in its folder itself"
	case len(job.Output) == 0:
		return "it named no --output"
	case !job.State.Final():
		return "nothing has come back yet"
	case time.Since(job.Finished) > api.KeptAfterFetch:
		return "no other machine wrote its outputs, or they were dropped after a fetch or by --discard"
	}
	return "no other machine wrote its outputs, or they were dropped by --discard"
}

func writeFetched(w io.Writer, id int64, fetched *client.Fetched) {
	fmt.Fprintf(w, "fetched %s into %s", filesOf(fetched.Files, fetched.SizeBytes), printable(fetched.Dir))
	if fetched.Same > 0 {
		fmt.Fprintf(w, "; %d already there", fetched.Same)
	}
	fmt.Fprintln(w)
	if n := len(fetched.Contested); n > 0 {
		fmt.Fprintf(w, "warning: hosts wrote different versions of %s, such as %s; you have the last, and 'charter fetch --all-versions %d' adds the others\n",
			count(n, "path"), printable(fetched.Contested[0]), id)
	}
	if len(fetched.Conflicts) == 0 {
		return
	}
	list := newTable("YOURS, KEPT", "THE JOB'S")
	list.indent = "  "
	for _, conflict := range fetched.Conflicts {
		list.add(conflict.Path, conflict.Beside)
	}
	fmt.Fprintf(w, "%s with local work; 'charter fetch --force %d' replaces your files\n", count(len(fetched.Conflicts), "conflict"), id)
	list.write(w)
	fmt.Fprintln(w, "to let a job replace files that git ignores, name them with --input too")
}

func discardOutputs(cmd *cobra.Command, server *client.Client, id int64) error {
	dropped, err := server.Discard(cmd.Context(), id)
	if err != nil {
		return err
	}
	return present(cmd, dropped, func(w io.Writer) {
		fmt.Fprintf(w, "dropped %s of job %d\n", filesOf(dropped.Files, dropped.SizeBytes), id)
	})
}

func filesOf(files int, bytes int64) string {
	return fmt.Sprintf("%s (%s)", count(files, "file"), size(bytes))
}

// showProgress shows a client's transfers until the function that it returns is called.
func showProgress(cmd *cobra.Command, server *client.Client, verb string) (stop func()) {
	m := newMeter(cmd.ErrOrStderr())
	server.Progress = func(done, total int64) {
		m.show(func() string { return verb + " " + portion(done, total) })
	}
	return m.close
}

// portion gives "12MiB of 1.0GiB (1%)".
func portion(done, total int64) string {
	return fmt.Sprintf("%s of %s (%d%%)", size(done), size(total), 100*done/max(total, 1))
}
