package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

const (
	exitInterrupted = 128 + int(syscall.SIGINT)
	exitBrokenPipe  = 128 + int(syscall.SIGPIPE)

	// explainAfter is how long a job may wait before run says why.
	explainAfter = 2 * time.Second
)

func newRunCommand() *cobra.Command {
	return describesJob(&cobra.Command{
		Use:   "run",
		Short: "Book a job, stream its output, and exit with its code",
		Long: `Book a job, stream its output, and exit with its code. What charter itself has
to say goes to standard error. Ctrl-C cancels the job. At the end, its outputs
are fetched from other machines.

` + kindsOfJob,
		Example: `  charter run --time 1m --deadline +5m -- sh -c 'echo hello'
  charter run --gpus 1 --time 20m --now -- python test.py`,
		RunE: withServer(runJob),
	})
}

func runJob(cmd *cobra.Command, server *client.Client, args []string) error {
	job, err := readDraft(cmd, args)
	if err != nil {
		return err
	}
	// Listening from before the submit leaves no moment at which Ctrl-C would abandon a job.
	interrupted, stopListening := untilInterrupted(cmd.Context())
	defer stopListening()

	server.StopSending = interrupted
	answer, err := job.send(cmd, server, server.Submit)
	if errors.Is(err, context.Canceled) {
		return exitStatus(exitInterrupted)
	}
	if err != nil {
		return err
	}
	r := jobRun{cmd: cmd, server: server, id: answer.ID}
	err = r.announce(answer, func(w io.Writer) {
		if answer.Accepted {
			writeAcceptance(w, answer, job)
		} else {
			writeRefusal(w, answer, &job.JobRequest)
		}
	})
	if err != nil {
		return err
	}
	if !answer.Accepted {
		return exitStatus(exitRefused)
	}
	if answer.Cargo != nil || slices.ContainsFunc(job.AllSteps(), func(s api.StepRequest) bool { return s.Setup != "" || s.Image != "" }) {
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		go r.tellOfTransfers(ctx)
	}
	if answer.AtMost != nil && *answer.AtMost > 0 {
		defer watchBudgets(cmd, server, answer.ID)()
	}
	return r.follow(interrupted)
}

// jobRun attends to one job until it has finished.
type jobRun struct {
	cmd    *cobra.Command
	server *client.Client
	id     int64
}

// announce prints charter's own news: value as one line among the frames of --json, or text on standard error.
func (r jobRun) announce(value any, text func(io.Writer)) error {
	if wantsJSON(r.cmd) {
		return printJSONLine(r.cmd.OutOrStdout(), value)
	}
	text(r.cmd.ErrOrStderr())
	return nil
}

func (r jobRun) follow(interrupted context.Context) error {
	ctx := r.cmd.Context()
	keepRunning := context.AfterFunc(interrupted, func() {
		r.cmd.PrintErrf("cancelling job %d\n", r.id)
		r.cancel()
	})
	defer keepRunning()
	defer time.AfterFunc(explainAfter, r.explainWait).Stop()

	// With this, a reader that leaves, as in "charter run yes | head", is an error and not sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := r.server.Logs(ctx, r.id, api.LogQuery{Follow: true}, newLogPrinter(r.cmd).print)
	if errors.Is(err, syscall.EPIPE) {
		r.cancel()
		return exitStatus(exitBrokenPipe)
	}
	var job *api.JobDetail
	if err == nil {
		job, err = r.server.Wait(ctx, r.id)
	}
	if err != nil {
		return fmt.Errorf("%w\njob %d is not cancelled; follow it with 'charter logs -f %[2]d'", err, r.id)
	}

	keepRunning() // from here on there is nothing to cancel
	err = r.announce(job, func(w io.Writer) {
		if job.State != api.Done || job.Cost > 0 {
			fmt.Fprintln(w, reckoning(&job.Job))
			tellOfCheckpoints(r.cmd, r.server, &job.Job)
		}
	})
	if err == nil {
		err = r.fetch(job)
	}
	switch {
	case job.State == api.Done:
		return err
	case err != nil:
		report(r.cmd.ErrOrStderr(), err) // the task's own code says more
	}
	switch {
	case interrupted.Err() != nil:
		return exitStatus(exitInterrupted)
	case job.ExitCode != nil && *job.ExitCode > 0:
		return exitStatus(*job.ExitCode)
	}
	return exitStatus(exitFailure)
}

// fetch puts a finished job's outputs in place.
func (r jobRun) fetch(job *api.JobDetail) error {
	if job.Cargo == nil || len(job.Output) == 0 {
		return nil
	}
	fetched, err := fetch(r.cmd, r.server, r.id, client.FetchOptions{})
	if err != nil {
		return fmt.Errorf("cannot fetch the outputs: %w\nthe server keeps them; try 'charter fetch %d'", err, r.id)
	}
	if warnOfAbsentOutputs(r.cmd, &job.Job, job.Dir); fetched == nil {
		return nil
	}
	err = r.announce(fetched, func(w io.Writer) { writeFetched(w, r.id, fetched) })
	return cmp.Or(err, failOnConflict(fetched))
}

func (r jobRun) cancel() {
	_, err := r.server.Cancel(r.cmd.Context(), r.id)
	if problem, ok := errors.AsType[*api.Error](err); err != nil && (!ok || problem.Code != api.Conflict) {
		report(r.cmd.ErrOrStderr(), fmt.Errorf("cannot cancel job %d: %w", r.id, err))
	}
}

// explainWait says why the job has not started, if it has not. It leaves errors to the stream of output.
func (r jobRun) explainWait() {
	job, err := r.server.Job(r.cmd.Context(), r.id)
	if err == nil && job.State == api.Waiting && len(job.Attempts) == 0 {
		r.cmd.PrintErrln(printable(because(fmt.Sprintf("job %d is waiting", r.id), job.Why)))
		warnOfDownHosts(r.cmd, r.server)
	}
}

// tellOfTransfers prints whole lines, and seldom, since the tasks' output goes to the same terminal.
func (r jobRun) tellOfTransfers(ctx context.Context) {
	said := ""
	for ticks := time.Tick(5 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if job, err := r.server.Job(ctx, r.id); err == nil && len(job.Transfers) > 0 && transferring(job.Transfers[0]) != said {
			said = transferring(job.Transfers[0])
			r.cmd.PrintErrln(printable(said))
		}
	}
}
