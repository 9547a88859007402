package cargo

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// syncAll writes out the file system that a file is on, which costs far less than a sync for each of many files.
func syncAll(file *os.File) error { return unix.Syncfs(int(file.Fd())) }
