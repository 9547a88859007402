package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilInterrupted returns a context that ends at the first Ctrl-C or TERM. A second one ends the process.
func untilInterrupted(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stopListening := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stopListening)
	return ctx, stopListening
}
