package runner

import (
	"errors"
	"io/fs"
	"net"
	"os"

	"charter/internal/home"
)

// listen takes over the socket at path. It stays there when the listener closes.
func listen(path string) (*net.UnixListener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return home.ViaShortPath(path, func(short string) (*net.UnixListener, error) {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: short})
		if err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return listener, err
	})
}

func dial(path string) (*net.UnixConn, error) {
	return home.ViaShortPath(path, func(short string) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: short})
	})
}
