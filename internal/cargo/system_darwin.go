package cargo

import (
	"io/fs"
	"os"
	"syscall"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// syncAll writes out the file system that a file is on, which costs far less than a sync for each of many files.
func syncAll(file *os.File) error {
	if err := syscall.Sync(); err != nil {
		return err
	}
	return file.Sync() // empties the drive's own cache
}
