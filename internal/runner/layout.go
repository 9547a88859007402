package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"charter/internal/job"
)

// Only the user may enter or read what the runner makes. That is also what guards the sockets.
const (
	privateDir  = 0o700
	privateFile = 0o600
)

// Stream is one of a task's two outputs.
type Stream string

// The streams, as their files' names end.
const (
	Stdout Stream = "out"
	Stderr Stream = "err"
)

// LogPath returns the file for one stream of one rank of an attempt. It is absent if there is no
// output, and complete before the attempt is reported to have ended.
func LogPath(home string, id job.ID, step, index, attempt, rank int, stream Stream) string {
	return filepath.Join(layout(home).jobLogs(id), fmt.Sprintf("%d.%d.%d.%d.%s", step, index, attempt, rank, stream))
}

// LogFolder returns the folder that holds all of a job's logs.
func LogFolder(home string, id job.ID) string { return layout(home).jobLogs(id) }

// layout is a home, which names the runner's files in it.
type layout string

func (l layout) logs() string        { return filepath.Join(string(l), "logs") }
func (l layout) checkpoints() string { return filepath.Join(string(l), "checkpoints") }
func (l layout) state() string       { return filepath.Join(string(l), "runner") }
func (l layout) lock() string        { return filepath.Join(l.state(), "lock") }
func (l layout) socket() string      { return filepath.Join(l.state(), "socket") }
func (l layout) ownLog() string      { return filepath.Join(l.state(), "log") }
func (l layout) journals() string    { return filepath.Join(l.state(), "journals") }
func (l layout) keepers() string     { return filepath.Join(l.state(), "keepers") }

func (l layout) jobLogs(id job.ID) string {
	return filepath.Join(l.logs(), strconv.FormatInt(int64(id), 10))
}

// checkpoint is the folder of one task, for all its attempts and ranks.
func (l layout) checkpoint(id job.ID, step, index int) string {
	return filepath.Join(l.checkpoints(), fmt.Sprintf("%d.%d.%d", id, step, index))
}

func (l layout) journal(key Key) string {
	return filepath.Join(l.journals(), fmt.Sprintf("%d.%d", key.Grant, key.Rank))
}

func (l layout) keeperRecord(name string) string { return filepath.Join(l.keepers(), name) }
func (l layout) keeperSocket(name string) string { return l.keeperRecord(name) + ".socket" }
func (l layout) notes(keeper string) string      { return l.keeperRecord(keeper) + ".notes" }

func (l layout) spareLog(keeper string, stream Stream) string {
	return filepath.Join(l.logs(), "."+keeper+"."+string(stream))
}

func (l layout) create() error { return makeDirs(l.logs(), l.state(), l.journals(), l.keepers()) }

// makeDirs makes each in turn, and no parent: a home that was deleted must stay deleted.
func makeDirs(dirs ...string) error {
	for _, dir := range dirs {
		if err := os.Mkdir(dir, privateDir); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
