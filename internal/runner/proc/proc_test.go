package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

func TestMain(m *testing.M) {
	var err error
	switch os.Args[len(os.Args)-1] {
	case "greet":
		fmt.Print("hello")
	case "replace":
		err = replaceAndRunSelf()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Print(err)
	}
}

func replaceAndRunSelf() error {
	if err := errors.Join(os.Remove(os.Args[0]), os.WriteFile(os.Args[0], []byte("#!/bin/sh\necho impostor"), 0o700)); err != nil {
		return err
	}
	cmd, err := Detached("greet")
	if err != nil {
		return err
	}
	cmd.Stdout = os.Stdout
	return cmd.Run()
}

func TestDetachedRunsAProgramWhoseFileWasReplaced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can run a deleted file")
	}
	program, err := os.ReadFile("/proc/self/exe")
	path := filepath.Join(t.TempDir(), "copy")
	if err := errors.Join(err, os.WriteFile(path, program, 0o700)); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command(path, "replace").Output(); err != nil || string(output) != "hello" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestWhatBelongsToATree(t *testing.T) {
	const session, seen = 10, 100
	process := func(pid, parent, session int, started Instant) Process {
		return Process{PID: pid, Parent: parent, Session: session, Started: started}
	}
	for name, c := range map[string]struct {
		table       []Process
		known, want []int
	}{
		"an old member vouches for its session and their descendants": {
			table: []Process{process(11, 1, session, 90), process(12, 1, session, 200), process(13, 12, 13, 201), process(14, 1, 14, 90)},
			want:  []int{11, 12, 13},
		},
		"a session of young processes may be a stranger's": {
			table: []Process{process(10, 1, session, 101), process(11, 1, session, 102)},
		},
		"a known process vouches for that session, and for no other": {
			table: []Process{process(11, 1, session, 200), process(12, 1, session, 201), process(21, 1, 20, 5), process(22, 1, 20, 6)},
			known: []int{11, 21},
			want:  []int{11, 12, 21},
		},
	} {
		tree := Tree{Session: session, Seen: seen, Known: func() []int { return c.known }}
		var got []int
		for _, p := range tree.pick(c.table) {
			got = append(got, p.PID)
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMarkerFindsAProcessWithNoOtherTie(t *testing.T) {
	tree := Tree{Marker: "MARK=" + t.TempDir()}
	cmd := exec.Command("sh", "-c", "echo; read line")
	cmd.Env = []string{tree.Marker}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if found, err := tree.Kill(); found != 1 || err != nil {
		t.Fatalf("found %d, %v", found, err)
	}
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		t.Errorf("it was not killed: %v", cmd.ProcessState)
	}
}
