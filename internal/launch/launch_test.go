package launch

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charter/api"
	"charter/client"
	"charter/internal/home"
	"charter/internal/server"
)

// The test binary is also the server that a dialer starts.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	config := server.Config{Home: home.Dir(os.Getenv(home.Variable)), IdleExit: time.Minute}
	config.Ready = func() { fmt.Println("ready") }
	if err := server.Run(context.Background(), config); err != nil {
		fmt.Fprintln(os.Stderr, "charter:", err)
		os.Exit(1)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome returns a state folder whose server is stopped when the test ends.
func newHome(t *testing.T) home.Dir {
	dir := home.Dir(t.TempDir())
	t.Cleanup(func() { _, _ = client.New(dir.Dial).Stop(context.WithoutCancel(t.Context())) })
	return dir
}

func expectLog(t *testing.T, dir home.Dir, want string) {
	t.Helper()
	if got, err := os.ReadFile(dir.ServerLog()); string(got) != want {
		t.Errorf("the log has %.200q (%v), want %q", got, err, want)
	}
}

func TestTwentyClientsStartOneServer(t *testing.T) {
	dir := newHome(t)
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			if _, err := client.New(Dialer(dir)).Hosts(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	expectLog(t, dir, "ready\n") // a second one would have complained
}

func TestAClientThatLosesItsServerStartsTheNext(t *testing.T) {
	dir := newHome(t)
	c := client.New(Dialer(dir))
	answer, err := c.Submit(t.Context(), api.JobRequest{Command: []string{"true"}, Dir: "/", Start: time.Now().Add(time.Hour)})
	check(t, err)
	status, err := c.Status(t.Context())
	check(t, err)
	check(t, syscall.Kill(status.PID, syscall.SIGKILL))
	_, err = c.Cancel(t.Context(), answer.ID)
	check(t, err)
	expectLog(t, dir, "ready\nready\n")
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	dir := newHome(t)
	check(t, os.WriteFile(dir.ServerLog(), []byte("old news\n"), 0o600))
	check(t, os.WriteFile(dir.Store(), []byte(strings.Repeat("garbage", 100)), 0o600))
	_, err := Dialer(dir)(t.Context())
	if want := "the server could not start: cannot open the store " + dir.Store(); !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestALongLogIsSetAside(t *testing.T) {
	dir := newHome(t)
	check(t, os.WriteFile(dir.ServerLog(), make([]byte, largestLog+1), 0o600))
	_, err := client.New(Dialer(dir)).Hosts(t.Context())
	check(t, err)
	expectLog(t, dir, "ready\n")
	_, err = os.Stat(dir.ServerLog() + ".old")
	check(t, err)
}
