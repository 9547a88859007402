// Package rig runs the real charter in a state folder of its own, for tests and benchmarks.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"charter/api"
	"charter/client"
	"charter/internal/home"
	"charter/internal/runner/proc"
)

// patience bounds every wait. It is long, since only a test that fails should use it up.
const patience = 90 * time.Second

// Build compiles charter, and returns the path of the binary.
func Build(tb testing.TB) string {
	tb.Helper()
	binary := filepath.Join(tb.TempDir(), "charter")
	if output, err := exec.Command("go", "build", "-o", binary, "charter/cmd/charter").CombinedOutput(); err != nil {
		tb.Fatalf("build charter: %v\n%s", err, output)
	}
	return binary
}

// Rig is one installation of charter.
type Rig struct {
	Binary string
	Home   home.Dir
	Dir    string // where its commands run; empty for the test's own folder

	env []string
}

// New returns a rig with the given site file, whose commands also get each NAME=VALUE in env. It is shut
// down when the test ends.
func New(tb testing.TB, binary, site string, env ...string) Rig {
	tb.Helper()
	r := Rig{Binary: binary, Home: home.Dir(tb.TempDir()), env: env}
	if err := os.WriteFile(r.Home.Site(), []byte(site), 0o600); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := r.Shutdown(); err != nil {
			tb.Error(err)
		}
		// The next command starts another server, so a crash would go unseen.
		log, _ := os.ReadFile(r.Home.ServerLog())
		if _, trace, crashed := bytes.Cut(log, []byte("\npanic: ")); crashed {
			tb.Errorf("the server has crashed: %.2000s", trace)
		}
	})
	return r
}

func (r Rig) variable() string { return home.Variable + "=" + string(r.Home) }

// Env returns the environment of the rig's commands.
func (r Rig) Env() []string {
	return slices.Concat(os.Environ(), []string{"CHARTER_SERVER=", r.variable()}, r.env)
}

// Run runs charter, and returns its standard output. An error includes its standard error.
func (r Rig) Run(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, r.Binary, args...)
	cmd.Env, cmd.Dir, cmd.Stderr = r.Env(), r.Dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("charter %q: %w\n%s%s", args, err, stdout, &stderr)
	}
	return string(stdout), err
}

// MustRun is Run for a command that must succeed.
func (r Rig) MustRun(tb testing.TB, args ...string) string {
	tb.Helper()
	output, err := r.Run(args...)
	if err != nil {
		tb.Fatal(err)
	}
	return output
}

// Client returns a client that has the binary start a server whenever it finds none.
func (r Rig) Client() *client.Client {
	return client.New(func(ctx context.Context) (net.Conn, error) {
		for {
			conn, err := r.Home.Dial(ctx)
			if !errors.Is(err, home.ErrNoServer) {
				return conn, err
			}
			if _, err := r.Run("hosts"); err != nil {
				return nil, err
			}
		}
	})
}

// Processes returns the live processes that descend from the rig's commands, by id. They are known by
// the state folder in their environment, so an id that has passed to a stranger is never among them.
func (r Rig) Processes() (map[int]proc.Process, error) {
	members, err := (&proc.Tree{Marker: r.variable()}).Members()
	processes := map[int]proc.Process{}
	for _, p := range members {
		processes[p.PID] = p
	}
	return processes, err
}

// Signal sends sig to one of the rig's processes. It does nothing if pid is not, or no longer, one of them.
func (r Rig) Signal(pid int, sig syscall.Signal) error {
	processes, err := r.Processes()
	if p, ok := processes[pid]; ok {
		p.Signal(sig)
	}
	return err
}

// AwaitEnd waits until pid is none of the rig's processes.
func (r Rig) AwaitEnd(pid int) error {
	return Eventually(func() error {
		processes, err := r.Processes()
		if _, alive := processes[pid]; alive {
			return fmt.Errorf("process %d is still alive", pid)
		}
		return err
	})
}

// ServerPID asks the running server for its process id. It starts none.
func (r Rig) ServerPID() (int, error) {
	server := client.New(r.Home.Dial)
	defer server.Close()
	status, err := server.Status(context.Background())
	if err != nil {
		return 0, err
	}
	return status.PID, nil
}

// KillServer ends the running server as kill -9 does.
func (r Rig) KillServer() error {
	pid, err := r.ServerPID()
	if err != nil {
		return err
	}
	return errors.Join(r.Signal(pid, syscall.SIGKILL), r.AwaitEnd(pid))
}

// Shutdown cancels every job and stops the server. If any process outlasts that, it is killed and reported.
func (r Rig) Shutdown() error {
	if r.checkNoProcesses() == nil {
		return nil
	}
	err := r.cancelAll()
	_, stopErr := r.Run("serve", "--stop")
	if err = errors.Join(err, stopErr, Eventually(r.checkNoProcesses)); err != nil {
		leftovers, _ := r.Processes()
		for _, p := range leftovers {
			p.Signal(syscall.SIGKILL)
		}
	}
	return err
}

func (r Rig) cancelAll() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	server := r.Client()
	defer server.Close()
	var unfinished []int64
	for job, err := range server.Jobs(ctx, api.ListQuery{States: []api.State{api.Waiting, api.Running}}) {
		if err != nil {
			return err
		}
		unfinished = append(unfinished, job.ID)
		_, _ = server.Cancel(ctx, job.ID) // it may just have finished, and Wait tells either way
	}
	for _, id := range unfinished {
		if _, err := server.Wait(ctx, id); err != nil {
			return fmt.Errorf("job %d has not stopped: %w", id, err)
		}
	}
	return nil
}

func (r Rig) checkNoProcesses() error {
	processes, err := r.Processes()
	if len(processes) > 0 {
		return fmt.Errorf("processes are left behind: %v", slices.Sorted(maps.Keys(processes)))
	}
	return err
}

// Eventually calls check until it returns nil, or returns its last error after a long while.
func Eventually(check func() error) error {
	giveUp := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(giveUp) {
			return err
		}
		time.Sleep(pause)
	}
}
