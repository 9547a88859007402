package doctor

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"charter/internal/home"
)

// lowSpace is the free space below which a few logs may fill the disk.
const lowSpace = 256 << 20

func checkFolder(dir home.Dir) Finding {
	const subject = "state folder"

	// A folder that is yet to be made is judged by the one that it will be made in.
	existing := string(dir)
	var disk unix.Statfs_t
	err := unix.Statfs(existing, &disk)
	for errors.Is(err, fs.ErrNotExist) {
		existing = filepath.Dir(existing)
		err = unix.Statfs(existing, &disk)
	}
	if err == nil {
		err = unix.Access(existing+"/.", unix.W_OK) // the dot makes a plain file an error
	}
	if err != nil {
		return found(Problem, subject, "cannot write to %s: %v; set %s to a folder of your own", existing, err, home.Variable)
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < lowSpace {
		return found(Warning, subject, "%s has only %s free; on a full disk no job is accepted or started", dir, humanize.IBytes(free))
	}
	return found(OK, subject, "%s, with %s free", dir, humanize.IBytes(free))
}
