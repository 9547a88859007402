package sshlink

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// The test binary stands in for charter on the host, and a script for ssh. e2e/ssh has the real ones.
func TestMain(m *testing.M) {
	switch append(os.Args, "")[1] {
	case "serve":
		if Serve(obey) != nil {
			os.Exit(1)
		}
	case "print":
		folder, _ := os.Getwd()
		fmt.Printf("%s %q", filepath.Base(folder), os.Args[2:])
	case "crash":
		crash()
	default:
		m.Run()
	}
}

func crash() {
	fmt.Fprintln(os.Stderr, "out of \x1bluck")
	os.Exit(3)
}

// obey does what a stream's first byte says.
func obey(conn net.Conn) {
	order := make([]byte, 1)
	_, _ = conn.Read(order)
	switch order[0] {
	case 'e':
		_, _ = io.Copy(conn, conn)
	case 'c':
		crash()
	case 's':
		select {}
	}
}

// fakeHost makes ssh a script that runs prelude, and then the remote command on this machine. It returns
// the host's home, where the script leaves its arguments.
func fakeHost(t *testing.T, prelude string) string {
	t.Helper()
	home := t.TempDir()
	script := "#!/bin/sh\n[ $1 = -O ] && exit 255\nprintf '%s\\n' \"$@\" >~/arguments\n" + prelude + "\nfor command; do :; done\nexec sh -c \"$command\"\n"
	must(t, os.WriteFile(filepath.Join(home, "ssh"), []byte(script), 0o700))
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+":"+os.Getenv("PATH"))
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return home
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T) *Link {
	t.Helper()
	fakeHost(t, "")
	link, err := Dial(t.Context(), Host{Name: "h"}, "serve")
	must(t, err)
	t.Cleanup(link.Close)
	return link
}

func open(t *testing.T, link *Link, order string) net.Conn {
	t.Helper()
	conn, err := link.Open()
	must(t, err)
	_, err = io.WriteString(conn, order)
	must(t, err)
	return conn
}

// overWindow is more than a stream may have in flight.
var overWindow = 2 * multiplexing().MaxStreamBuffer

func TestStreamsFlowPastOneThatIsStalled(t *testing.T) {
	link := dial(t)
	stalled := open(t, link, "s")
	var stuck, echoes errgroup.Group
	stuck.Go(func() error {
		_, err := stalled.Write(make([]byte, overWindow))
		return err
	})
	for range 3 {
		conn, sent := open(t, link, "e"), bytes.Repeat([]byte(rand.Text()), overWindow/26)
		echoes.Go(func() error {
			_, err := conn.Write(sent)
			return errors.Join(err, conn.(*stream).CloseWrite())
		})
		echoes.Go(func() error {
			if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
				return errors.Join(fmt.Errorf("%d bytes came back for %d", len(got), len(sent)), err)
			}
			return nil
		})
	}
	must(t, echoes.Wait())
	must(t, stalled.Close())
	if stuck.Wait() == nil {
		t.Error("a stream that nobody read took more than its window")
	}
}

func TestWritingToAClosedStreamDoesNotBlock(t *testing.T) {
	conn := open(t, dial(t), "q")
	_, err := conn.Write(make([]byte, overWindow))
	must(t, err)
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want EOF", err)
	}
}

func TestADeadLinkSaysWhy(t *testing.T) {
	link := dial(t)
	_, readErr := io.ReadAll(open(t, link, "c"))
	<-link.Done()
	_, openErr := link.Open()
	for _, err := range []error{readErr, openErr, link.Err()} {
		if fmt.Sprint(err) != "the connection was lost: out of ; luck" {
			t.Errorf("got %v", err)
		}
	}
}

func TestCloseEndsStreams(t *testing.T) {
	link := dial(t)
	conn := open(t, link, "s")
	link.Close()
	if _, err := io.ReadAll(conn); err == nil || !errors.Is(link.Err(), ErrClosed) {
		t.Errorf("the stream ended with %v, and the link with %v", err, link.Err())
	}
}

type bufferLane struct{ bytes.Buffer }

func (*bufferLane) Close() error { return nil }

func TestLanesKeepBytesInOrder(t *testing.T) {
	l := &lanes{all: []io.ReadWriteCloser{new(bufferLane), new(bufferLane), new(bufferLane)}}
	sent := bytes.Repeat([]byte(rand.Text()), stripe/2)
	for part := range slices.Chunk(sent, 2*stripe+1) {
		_, err := l.Write(part)
		must(t, err)
	}
	if share := l.all[2].(*bufferLane).Len(); share != 4*stripe {
		t.Errorf("the last lane has %d bytes of %d", share, len(sent))
	}
	if got, err := io.ReadAll(l); !bytes.Equal(got, sent) || !errors.Is(err, errHungUp) {
		t.Errorf("got %d bytes of %d, and %v", len(got), len(sent), err)
	}
}

func TestTextStaysText(t *testing.T) {
	home := fakeHost(t, "printf 'Welcome!\\nno newline'")
	args := []string{"a b", "", `'"\`, "$(touch x)", "\n}"}
	host := Host{Name: "alice@gpu2:2222", Config: "/my config", Folder: "~/-it's $mine"}
	output, err := Output(t.Context(), host, append([]string{"print"}, args...)...)
	if want := fmt.Sprintf("-it's $mine %q", args); string(output) != want || err != nil {
		t.Errorf("got %s, %v; want %s", output, err, want)
	}
	if got, _ := os.ReadFile(filepath.Join(home, "arguments")); !strings.HasSuffix(string(got), "-F\n/my config\n-l\nalice\n-p\n2222\n--\ngpu2\nexec sh\n") {
		t.Errorf("ssh was given\n%s", got)
	}
}

func TestTheRunnerIsCopiedOnceAndRepaired(t *testing.T) {
	bin := filepath.Join(fakeHost(t, ""), DefaultFolder, "bin")
	connect := func() os.FileInfo {
		_, err := Output(t.Context(), Host{Name: "h"}, "print")
		must(t, err)
		files, err := os.ReadDir(bin)
		if err != nil || len(files) != 1 {
			t.Fatalf("the host has %v, %v", files, err)
		}
		info, err := files[0].Info()
		must(t, err)
		return info
	}
	first := connect()
	if !os.SameFile(first, connect()) {
		t.Error("an intact runner was copied again")
	}
	must(t, os.Truncate(filepath.Join(bin, first.Name()), 1000))
	if repaired := connect(); repaired.Size() != first.Size() {
		t.Errorf("the runner has %d bytes of %d", repaired.Size(), first.Size())
	}
}

func TestFailuresSayWhatToDo(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	// tool is a prelude that replaces one of the host's programs.
	tool := func(name, script string) string {
		return fmt.Sprintf("printf '#!/bin/sh\\n%s\\n' >~/%s; chmod +x ~/%[2]s", script, name)
	}
	for name, c := range map[string]struct {
		host          Host
		prelude, want string
	}{
		"option for a name": {host: Host{Name: "-oProxyCommand=x"}, want: "cannot be an SSH host"},
		"unreachable":       {prelude: "echo 'ssh: no route' >&2; exit 255", want: "cannot connect: the session ended: ssh: no route"},
		"no runner":         {prelude: tool("uname", "echo Linux riscv64"), want: "CGO_ENABLED=0 GOOS=linux GOARCH=riscv64 go build -o "},
		"wrong platform":    {Host{Runner: self}, tool("uname", "echo Linux riscv64"), "is for " + runtime.GOOS + "/" + runtime.GOARCH},
		"not charter":       {host: Host{Runner: "/bin/sh"}, want: "/bin/sh is not a build of charter"},
		"empty folder":      {host: Host{Runner: t.TempDir()}, want: "/charter-" + runtime.GOOS + "-" + runtime.GOARCH + " is missing"},
		"damaged copy":      {prelude: tool("head", `PATH=${PATH#*:} head "$@" | LC_ALL=C tr a b`), want: "did not arrive intact"},
		"others' folder":    {Host{Folder: "open"}, "mkdir -m 777 ~/open", "it is not yours alone"},
		"crash":             {want: "charter does not run on the host: exit status 3: out of"},
	} {
		t.Run(name, func(t *testing.T) {
			home := fakeHost(t, c.prelude)
			if c.host.Name == "" {
				c.host.Name = "h"
			}
			if _, err := Output(t.Context(), c.host, "crash"); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
			files, _ := filepath.Glob(filepath.Join(home, DefaultFolder, "bin", "*"))
			if slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(filepath.Base(file), "partial") }) {
				t.Errorf("left behind: %v", files)
			}
		})
	}
}

func TestARunnerOfAnotherVersionIsRefused(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	program, err := os.ReadFile(self)
	must(t, err)
	own, _ := debug.ReadBuildInfo()
	stamp := "mod\tcharter\t" + own.Main.Version[:1]
	other := filepath.Join(fakeHost(t, ""), "other")
	must(t, os.WriteFile(other, bytes.ReplaceAll(program, []byte(stamp), []byte("mod\tcharter\tX")), 0o600))
	_, err = Output(t.Context(), Host{Name: "h", Runner: other}, "print")
	if !errors.Is(err, ErrNoRunner) || !strings.Contains(err.Error(), "other is version X") {
		t.Errorf("got %v", err)
	}
}

func TestDialStopsWithItsContext(t *testing.T) {
	fakeHost(t, "sleep 1000")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Dial(ctx, Host{Name: "h"}, "serve"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
