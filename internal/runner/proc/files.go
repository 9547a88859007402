package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// ChangeTime returns when a file last changed. That is not its time of modification, which cp -p and mv
// carry over from the past.
func ChangeTime(path string) (time.Time, error) {
	var info unix.Stat_t
	if err := unix.Lstat(path, &info); err != nil {
		return time.Time{}, err
	}
	return time.Unix(info.Ctim.Unix()), nil
}
