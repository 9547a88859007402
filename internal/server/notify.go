package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"charter/internal/world"
)

// notifyTimeout ends a notify command that hangs.
const notifyTimeout = time.Minute

// notifying bounds the commands that run at once, since one lost host can put thousands of jobs at risk.
var notifying = make(chan struct{}, 4)

// notify runs the command that a job gave for when it is put at risk. The cause goes in a variable, so
// that no shell reads it.
func notify(log *slog.Logger, n world.Notify) {
	notifying <- struct{}{}
	defer func() { <-notifying }()
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", n.Spec.Notify)
	cmd.Env, cmd.WaitDelay = os.Environ(), time.Second
	if n.Spec.Cargo == nil || !n.Spec.Cargo.Away {
		cmd.Dir, cmd.Env = n.Spec.Dir, nil
	}
	cmd.Env = append(append(cmd.Env, n.Spec.Env...), fmt.Sprint("CHARTER_JOB=", n.Job), "CHARTER_RISK="+n.Risk)
	if output, err := cmd.CombinedOutput(); err != nil {
		log.Warn("the notify command failed", "job", n.Job, "error", err, "output", fmt.Sprintf("%.1000s", output))
	}
}
