package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Variable is the environment variable that names the state folder.
const Variable = "CHARTER_HOME"

// Dir is the absolute path of a state folder.
type Dir string

// Find returns this user's state folder, which may not exist yet: $CHARTER_HOME, or else charter in
// $XDG_STATE_HOME or ~/.local/state.
func Find() (Dir, error) {
	if named := os.Getenv(Variable); named != "" {
		path, err := filepath.Abs(named)
		return Dir(path), err
	}
	// The XDG specification says to ignore a relative path.
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return Dir(filepath.Join(state, "charter")), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find a state folder: %w; set %s to one", err, Variable)
	}
	path, err := filepath.Abs(filepath.Join(user, ".local", "state", "charter"))
	return Dir(path), err
}

// Create makes the folder if it is missing, and makes it private.
func (d Dir) Create() error {
	if err := d.create(); err != nil {
		return fmt.Errorf("cannot use %s as the state folder: %w; set %s to a folder of your own", d, err, Variable)
	}
	return nil
}

func (d Dir) create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	info, err := os.Stat(string(d))
	switch {
	case err != nil:
		return err
	case info.Mode()&os.ModeSticky != 0: // such as /tmp, which root must not make private
		return errShared
	case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return errNotOwned
	case info.Mode().Perm() != 0o700:
		return os.Chmod(string(d), 0o700)
	}
	return nil
}

var (
	errShared   = errors.New("it is shared with other users")
	errNotOwned = errors.New("it belongs to another user")
)

// Site returns the path of the site file.
func (d Dir) Site() string { return d.join("site.yaml") }

// Store returns the path of the database.
func (d Dir) Store() string { return d.join("charter.db") }

// Cargo returns the path of the folder that keeps what travels with jobs.
func (d Dir) Cargo() string { return d.join("cargo") }

// Rehearsal returns the path of the folder in which a rehearsal's provider keeps its records.
func (d Dir) Rehearsal() string { return d.join("rehearsal") }

// Socket returns the path of the server's socket.
func (d Dir) Socket() string { return d.join("server.sock") }

// ServerLock returns the path of the file that the server locks.
func (d Dir) ServerLock() string { return d.join("server.lock") }

// ServerLog returns the path of the file that a server in the background prints to.
func (d Dir) ServerLog() string { return d.join("server.log") }

// LaunchLock returns the path of the file that a client locks while it starts a server.
func (d Dir) LaunchLock() string { return d.join("launch.lock") }

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }
