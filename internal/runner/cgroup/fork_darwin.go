package cgroup

import (
	"errors"
	"os"
	"syscall"
)

// OnSideThread calls f. Without cgroups, any thread will do.
func OnSideThread(f func()) { f() }

func forkInto(*syscall.SysProcAttr, *os.File) {}

func canForkInto(string) error { return errors.ErrUnsupported }
