package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Exit codes that scripts may rely on.
const (
	exitFailure = 1
	exitUsage   = 2 // bad usage or input
	exitRefused = 3
)

// usageError is a fault in what the user typed, or in a file that they gave.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usage marks err, unless it is nil, as the fault of the input.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// report prints the error that ended a command, and returns the exit code for it.
func report(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	prefix := "charter: "
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintln(w, prefix+printable(line))
			prefix = "  "
		}
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailure
}
