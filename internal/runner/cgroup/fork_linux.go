package cgroup

import (
	"errors"
	"os"
	"runtime"
	"syscall"
)

// OnSideThread calls f on a thread of its own that is not the process's first, as a Cell needs.
func OnSideThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if syscall.Gettid() == os.Getpid() {
			OnSideThread(f) // which cannot get this thread while we hold it
		} else {
			f()
		}
	}()
	<-done
}

func forkInto(attr *syscall.SysProcAttr, dir *os.File) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(dir.Fd())
}

// canForkInto tries it, with a program that cannot exist: a failure to find that shows that the fork worked.
func canForkInto(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	var attr syscall.SysProcAttr
	forkInto(&attr, dir)
	if _, err := syscall.ForkExec("", []string{""}, &syscall.ProcAttr{Sys: &attr}); !errors.Is(err, syscall.ENOENT) {
		return err
	}
	return nil
}
