package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"charter/internal/home"
)

const (
	pollInterval = 2 * time.Millisecond
	startTimeout = time.Minute
	largestLog   = 4 << 20 // a longer one is set aside at the next start
)

// Dialer returns a function that connects to the server of dir. If there is none, it first runs this
// program as "serve --background", followed by args.
func Dialer(dir home.Dir, args ...string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
			fmt.Errorf("the server has not started in %v; see %s", startTimeout, dir.ServerLog()))
		defer cancel()
		for {
			conn, err := dir.Dial(ctx)
			if errors.Is(err, home.ErrNoServer) {
				conn, err = startInTurn(ctx, dir, args)
			}
			if !errors.Is(err, errBusy) {
				return conn, err
			}
			if err := pause(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// errBusy says that someone else is starting a server, or has just done so.
var errBusy = errors.New("another server is being started")

func startInTurn(ctx context.Context, dir home.Dir, args []string) (net.Conn, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	turn := flock.New(dir.LaunchLock())
	if mine, err := turn.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir.LaunchLock(), err)
	} else if !mine {
		return nil, errBusy
	}
	defer turn.Close()

	var exited <-chan error
	for {
		conn, err := dir.Dial(ctx)
		if !errors.Is(err, home.ErrNoServer) {
			return conn, err
		}
		if exited == nil {
			if exited, err = spawn(dir, args); err != nil {
				return nil, fmt.Errorf("cannot start a server: %w", err)
			}
		}
		select {
		case err := <-exited:
			return nil, err
		default:
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// spawn starts a server that outlives this process and its terminal. The channel tells why it has ended.
func spawn(dir home.Dir, args []string) (<-chan error, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, logged, err := openLog(dir.ServerLog())
	if err != nil {
		return nil, err
	}
	server := exec.Command(program, append([]string{"serve", "--background"}, args...)...)
	server.Dir = "/"
	server.Env = append(os.Environ(), home.Variable+"="+string(dir))
	server.Stdout, server.Stderr = log, log
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := server.Start(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	exited := make(chan error, 1)
	go func() {
		defer log.Close()
		_ = server.Wait() // ProcessState tells the same
		said, _ := io.ReadAll(io.NewSectionReader(log, logged, 4096))
		exited <- explain(server.ProcessState, strings.TrimSpace(string(said)))
	}()
	return exited, nil
}

// explain turns the end of a server that nobody reached into an error.
func explain(state *os.ProcessState, said string) error {
	killed := state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	if killed || state.Success() || strings.Contains(said, home.ErrServing.Error()) {
		return errBusy // nothing says that the next one would fail too
	}
	if said == "" {
		said = state.String()
	}
	return fmt.Errorf("the server could not start: %s", strings.TrimPrefix(said, "charter: "))
}

// openLog opens the log for appending, and returns how long it is.
func openLog(path string) (*os.File, int64, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > largestLog {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, 0, err
		}
	}
	log, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, size, nil
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
