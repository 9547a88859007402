package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

var (
	// ErrNoServer is wrapped by the error of Dial when nothing listens.
	ErrNoServer = errors.New("no server is running")
	// ErrServing is wrapped by the error of a server that finds another one at work in its folder.
	ErrServing = errors.New("a server is already running")
)

// Dial connects to the folder's server.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	for {
		conn, err := ViaShortPath(d.Socket(), func(path string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		})
		switch {
		case errors.Is(err, syscall.EAGAIN): // the server's backlog is full
			time.Sleep(5 * time.Millisecond)
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
			return nil, fmt.Errorf("%w in %s", ErrNoServer, d)
		default:
			return conn, err
		}
	}
}

// Listen opens the server's socket in the place of any older one. The caller holds ServerLock, and
// removes the socket when it is done.
func (d Dir) Listen() (net.Listener, error) {
	if err := os.Remove(d.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := ViaShortPath(d.Socket(), func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	// By the time of Close, the path may name another server's socket in a folder that was made anew.
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(d.Socket(), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// longestSocketPath is what sun_path holds on macOS. Linux takes four bytes more.
const longestSocketPath = 103

// ViaShortPath calls use with a path to socket that fits in a socket address, by way of a link if need be.
func ViaShortPath[T any](socket string, use func(path string) (T, error)) (none T, _ error) {
	if len(socket) <= longestSocketPath {
		return use(socket)
	}
	private, err := os.MkdirTemp("/tmp", "charter") // $TMPDIR may itself be too long
	link := filepath.Join(private, "dir")
	if err == nil {
		defer os.RemoveAll(private)
		err = os.Symlink(filepath.Dir(socket), link)
	}
	if err != nil {
		return none, fmt.Errorf("cannot make a short name for the socket %s: %v", socket, err) //nolint:errorlint // must not read as the socket's absence
	}
	return use(filepath.Join(link, filepath.Base(socket)))
}
