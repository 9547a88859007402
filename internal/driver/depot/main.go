package depot

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"charter/internal/cargo"
	"charter/internal/home"
	"charter/internal/runner"
	"charter/internal/sshlink"
)

// Command returns the arguments with which charter serves a link, from a home under its working folder.
func Command(home string) []string { return []string{"runner", "attach", "--home", home} }

// Main is the hidden command "charter runner", given the arguments after those two words. It returns
// the exit code.
func Main(args []string) int {
	switch {
	case len(args) == 1 && args[0] == "errand":
		return exitCode(doErrand())
	case len(args) == 0 || args[0] != "attach":
		return runner.Main(args)
	}
	flags := flag.NewFlagSet("charter runner attach", flag.ContinueOnError)
	dir := flags.String("home", "", "the `folder` for all that one server keeps here")
	if flags.Parse(args[1:]) != nil {
		return 2
	}
	if *dir == "" || flags.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "charter runner attach takes --home and a folder; a server runs it over SSH")
		return 2
	}
	return exitCode(attach(*dir))
}

func exitCode(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// outliveTheLink catches signals rather than ignoring them, which children would inherit.
func outliveTheLink() { signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE) }

func attach(dir string) error {
	outliveTheLink() // its end shows in Serve, after which the calls in progress are still to be ended
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := home.Dir(dir).Create(); err != nil {
		return err
	}
	store, err := cargo.Open(home.Dir(dir).Cargo())
	if err != nil {
		return err
	}
	// The runner now hangs up on the depot of an earlier link, which may not know that it is dead. That
	// one then ends its calls and gives up the lock.
	tasks, err := runner.Connect(dir)
	if err != nil {
		return err
	}
	defer tasks.Close()
	lock := flock.New(filepath.Join(dir, "depot.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	d := New(dir, store, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	d.remote = true
	leave := func() {
		d.Close()
		lock.Close()
	}
	defer leave()
	d.relay = func(server runner.Duplex) {
		tasks.Relay(server)
		leave()
	}
	return sshlink.Serve(d.serve)
}
