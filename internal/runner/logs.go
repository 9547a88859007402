package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// streams are in the order of their file descriptors.
var streams = [2]Stream{Stdout, Stderr}

// logFile is where a keeper's tasks write one stream.
//
// Making two files for each task would be a good part of the cost of a short one, and a pipe would tie
// the output to the keeper's life. So a task writes to a spare file, which is renamed into place if the
// task has written or lasts long enough to be followed. Otherwise it serves the next task.
type logFile struct {
	spare     string
	file      *os.File // nil until needed
	published bool
}

// open returns the descriptor for the next task.
func (l *logFile) open() (fd uintptr, err error) {
	if l.file == nil {
		err = inFolder(l.spare, func() error {
			l.file, err = os.OpenFile(l.spare, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, privateFile)
			return err
		})
	}
	return l.file.Fd(), err
}

// publish puts the running task's log in its place.
func (l *logFile) publish(path func() string) error {
	if l.published {
		return nil
	}
	l.published = true
	return moveLog(l.spare, path())
}

// finish is called when every process of the task has ended.
func (l *logFile) finish(path func() string) error {
	var info syscall.Stat_t
	if !l.published && syscall.Fstat(int(l.file.Fd()), &info) == nil && info.Size == 0 && info.Nlink > 0 {
		return nil
	}
	err := errors.Join(l.publish(path), l.file.Close())
	l.file, l.published = nil, false
	return err
}

func moveLog(from, to string) error {
	return inFolder(to, func() error { return os.Rename(from, to) })
}

// inFolder calls create, which makes path; if the folder for that is missing, it makes it and tries again.
func inFolder(path string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	return create()
}
