package runner

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
)

// Main is the hidden command "charter runner", given the arguments after those two words.
// It returns the exit code.
func Main(args []string) int {
	flags := flag.NewFlagSet("charter runner", flag.ContinueOnError)
	home := flags.String("home", "", "the state `folder`, as an absolute path")
	keeperName := flags.String("keeper", "", "be the runner's keeper of this `name`")
	if flags.Parse(args) != nil {
		return 2
	}
	if !filepath.IsAbs(*home) || flags.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "charter runner takes --home and an absolute path; the server starts it when needed")
		return 2
	}

	log := slog.New(slog.NewTextHandler(os.Stderr, nil)).With("pid", os.Getpid())
	var err error
	if *keeperName != "" {
		err = runKeeper(layout(*home), *keeperName, log.With("keeper", *keeperName))
	} else {
		err = runRunner(layout(*home), log)
	}
	if err != nil {
		log.Error("cannot run", "error", err)
		return 1
	}
	return 0
}

func commandLine(files layout, more ...string) []string {
	return append([]string{"runner", "--home", string(files)}, more...)
}

// gaveUp reports whether the error from waiting for a process shows that it failed by itself, and so
// would again, unlike one that was killed.
func gaveUp(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Exited()
}
