package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"charter/internal/home"
)

// lockPatience is how long to wait for a server that holds the lock but does not answer. Such a one is
// starting or leaving.
const lockPatience = 20 * time.Second

// folderLock makes this the one server of a state folder. The kernel drops it when the process dies.
type folderLock struct {
	file     *flock.Flock
	identity fs.FileInfo
}

func lockFolder(ctx context.Context, dir home.Dir) (*folderLock, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	file := flock.New(dir.ServerLock())
	for start := time.Now(); time.Since(start) < lockPatience; time.Sleep(2 * time.Millisecond) {
		if locked, err := file.TryLock(); err != nil {
			return nil, fmt.Errorf("cannot lock %s: %w", file.Path(), err)
		} else if locked {
			identity, err := file.Stat()
			if err != nil {
				return nil, errors.Join(err, file.Close())
			}
			return &folderLock{file, identity}, nil
		}
		if conn, err := dir.Dial(ctx); err == nil {
			conn.Close()
			return nil, fmt.Errorf("%w in %s; end it with \"charter serve --stop\"", home.ErrServing, dir)
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("another server holds %s and does not answer; if machines share that folder, "+
		"set %s to a folder on this one", file.Path(), home.Variable)
}

// inPlace reports whether the locked file still has its path. If not, the lock keeps nobody out.
func (l *folderLock) inPlace() bool {
	current, err := os.Stat(l.file.Path())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(current, l.identity)
}

func (l *folderLock) release() error { return l.file.Close() }
