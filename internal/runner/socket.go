package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is what fits in sun_path on macOS; Linux takes four bytes more.
const maxSocketPath = 103

// listen takes over the socket at path. It stays there when the listener closes.
func listen(path string) (*net.UnixListener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return atAddress(path, func(address *net.UnixAddr) (*net.UnixListener, error) {
		listener, err := net.ListenUnix("unix", address)
		if err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return listener, err
	})
}

func dial(path string) (*net.UnixConn, error) {
	return atAddress(path, func(address *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, address)
	})
}

// atAddress calls use with an address for the socket at path. A path that is too long for one is reached
// through a private symbolic link, which lasts only for the call.
func atAddress[T any](path string, use func(*net.UnixAddr) (T, error)) (socket T, err error) {
	if len(path) <= maxSocketPath {
		return use(&net.UnixAddr{Net: "unix", Name: path})
	}
	scratch, err := os.MkdirTemp("/tmp", "charter") // TMPDIR may be long too
	if err == nil {
		defer os.RemoveAll(scratch)
		err = os.Symlink(filepath.Dir(path), filepath.Join(scratch, "dir"))
	}
	if err != nil {
		return socket, fmt.Errorf("make a short name for the socket %s: %v", path, err) //nolint:errorlint // must not read as the socket's absence
	}
	return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(scratch, "dir", filepath.Base(path))})
}
