package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	t.Chdir("/")
	for _, c := range []struct{ named, state, want string }{
		{"/named", "/state", "/named"},
		{"relative", "", "/relative"},
		{"", "/state", "/state/charter"},
		{"", "relative", "/user/.local/state/charter"},
		{"", "", "/user/.local/state/charter"},
	} {
		t.Setenv("HOME", "/user")
		t.Setenv(Variable, c.named)
		t.Setenv("XDG_STATE_HOME", c.state)
		if got, err := Find(); err != nil || string(got) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestCreateMakesTheFolderPrivateUnlessItIsShared(t *testing.T) {
	for mode, want := range map[os.FileMode]error{0o755: nil, 0o777 | os.ModeSticky: errShared} {
		dir := t.TempDir()
		if err := os.Chmod(dir, mode); err != nil {
			t.Fatal(err)
		}
		err := Dir(dir).Create()
		info, _ := os.Stat(dir)
		if private := info.Mode().Perm() == 0o700; !errors.Is(err, want) || private != (want == nil) {
			t.Errorf("from %v: got %v, %v", mode, info.Mode(), err)
		}
	}
}

func TestSocket(t *testing.T) {
	for name, folder := range map[string]string{"short": "s", "longer than sun_path": strings.Repeat("long", 50)} {
		t.Run(name, func(t *testing.T) {
			dir := Dir(filepath.Join(t.TempDir(), folder))
			if _, err := dir.Dial(t.Context()); !errors.Is(err, ErrNoServer) {
				t.Fatalf("with no folder: %v", err)
			}
			if err := dir.Create(); err != nil {
				t.Fatal(err)
			}
			for range 2 { // the second time over a stale socket
				listener, err := dir.Listen()
				if err != nil {
					t.Fatal(err)
				}
				conn, err := dir.Dial(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				conn.Close()
				listener.Close()
				if _, err := dir.Dial(t.Context()); !errors.Is(err, ErrNoServer) {
					t.Fatalf("with a stale socket: %v", err)
				}
			}
		})
	}
}
