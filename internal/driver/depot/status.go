package depot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"charter/internal/cargo"
	"charter/internal/runner"
	"charter/internal/unit"
)

// A disk counts as full with less room than both of these.
const (
	leastRoom      = 256 << 20
	leastRoomShare = 50 // a fiftieth
)

// Status is how a host is.
type Status struct {
	runner.Machine
	Home     string
	Occupied []int  // positions in GPUs of those that others use
	Unfit    string // why it can take no task; empty if it can

	Free unit.Bytes // on the home's disk

	Asked, Answered unit.Time // by its clock
}

// Status asks how the host is.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "Status", None{})
}

// Status serves [Client.Status].
func (s *Service) Status(_ None, status *Status) error {
	d := s.depot
	*status = Status{Asked: unit.FromTime(time.Now()), Home: d.home, Machine: d.machine(), Unfit: d.lacksRoom()}
	if status.Unfit != "" && d.remote && d.store.Sweep(cargo.Cache{Grace: cache.Grace}) == nil {
		status.Unfit = d.lacksRoom()
	}
	if disk := new(unix.Statfs_t); unix.Statfs(d.home, disk) == nil {
		status.Free = unit.Bytes(disk.Bavail) * unit.Bytes(disk.Bsize)
	}
	if len(status.GPUs) > 0 {
		status.Occupied = runner.OccupiedGPUs(status.GPUs)
	}
	status.Answered = unit.FromTime(time.Now())
	return nil
}

// lacksRoom says that the home's disk or quota is full, if it is. The words stay the same while it stays so.
func (d *Depot) lacksRoom() string {
	var disk unix.Statfs_t
	if unix.Statfs(d.home, &disk) != nil {
		return ""
	}
	block := uint64(disk.Bsize)
	switch least := min(leastRoom, disk.Blocks*block/leastRoomShare); {
	case disk.Bavail*block < least:
		return fmt.Sprintf("the disk is full: less than %s is free for %s", humanize.IBytes(least), d.home)
	case disk.Files > 0 && disk.Ffree == 0:
		return "the disk is full: no inode is free for " + d.home
	case errors.Is(tryToWrite(d.home), unix.EDQUOT):
		return "the disk quota is used up for " + d.home
	}
	return ""
}

// tryToWrite is the one way to learn of a quota that works on every file system.
func tryToWrite(dir string) error {
	path := filepath.Join(dir, "room")
	defer os.Remove(path)
	return os.WriteFile(path, make([]byte, 64<<10), 0o600)
}
