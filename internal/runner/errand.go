package runner

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"charter/internal/job"
	"charter/internal/runner/proc"
)

// RunErrand runs an order's command as a task would be run, but as a child of this process and with no
// record. It is for set-up. A token must name the same errand each time: all
// that carries it is killed first, in case the last caller died, and again when the command or ctx ends.
// The error is an *exec.ExitError if the command ran.
func RunErrand(ctx context.Context, order Order, token string, output *os.File, log *slog.Logger) error {
	sweep := func(session int) {
		killAll(&proc.Tree{Session: session, Seen: proc.Now(), Marker: marker(token)}, log)
		order.Container.engine().removeAll(token, log)
	}
	sweep(0)
	c := newCommand(order, token)
	program, err := c.find()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Env = c.line(job.Task{Attempt: 1}, nil)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = c.dir, output, output, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error {
		sweep(cmd.Process.Pid)
		return nil
	}
	err = cmd.Run()
	sweep(0)
	return err
}
