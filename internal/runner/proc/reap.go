package proc

import (
	"errors"
	"os"
	"syscall"
	"time"

	"charter/internal/unit"
)

// Exit is how a child ended, and what it used along with the descendants that it waited for.
type Exit struct {
	PID     int
	Status  syscall.WaitStatus
	CPU     time.Duration
	Peak    unit.Bytes // of the largest process; see InheritedPeak
	Touched unit.Bytes // a page for each fault
}

// Reap collects any child that has ended. It reports false if the caller has no children.
// If it may not block and all of them still run, the Exit's PID is zero.
func Reap(block bool) (Exit, bool) {
	options := syscall.WNOHANG
	if block {
		options = 0
	}
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, options, &usage)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		return Exit{
			PID:     pid,
			Status:  status,
			CPU:     time.Duration(usage.Utime.Nano() + usage.Stime.Nano()),
			Peak:    unit.Bytes(usage.Maxrss) * maxrssUnit,
			Touched: unit.Bytes(usage.Minflt+usage.Majflt) * unit.Bytes(os.Getpagesize()),
		}, err == nil
	}
}
