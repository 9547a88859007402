package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"charter/internal/unit"
)

const (
	maxrssUnit = unit.KiB
	clockTick  = 10 * time.Millisecond // USER_HZ, the unit of times in /proc
)

// Now returns the present instant.
func Now() Instant { return Instant(uptime() / clockTick) }

func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that Go runs on has this clock
	return time.Duration(now.Nano())
}

// BootTime returns when the machine started, by the wall clock as it is now set.
func BootTime() time.Time { return time.Now().Add(-uptime()) }

// BootID returns a name that changes each time the machine starts.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

// PhysicalMemory returns the size of the machine's memory, or zero if that is unknown.
func PhysicalMemory() unit.Bytes {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return unit.Bytes(info.Totalram) * unit.Bytes(info.Unit)
}

// AdoptOrphans makes the caller the parent of every descendant whose own parent ends. It then has
// descendants exactly when it has children.
func AdoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// CanAdoptOrphans returns why AdoptOrphans would fail, if it would.
func CanAdoptOrphans() error {
	// With no place for the answer, a kernel that knows the option says EFAULT.
	if err := unix.Prctl(unix.PR_GET_CHILD_SUBREAPER, 0, 0, 0, 0); !errors.Is(err, unix.EFAULT) {
		return os.NewSyscallError("prctl", err)
	}
	return nil
}

// InheritedPeak returns the Exit.Peak up to which the figure may be the caller's own: a child shares
// its parent's memory until exec, and the kernel counts that towards the child's high-water mark.
func InheritedPeak() unit.Bytes {
	const slack = 2 * unit.MiB // the kernel's counts are approximate
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only for a bad argument
	return unit.Bytes(usage.Maxrss)*maxrssUnit + slack
}

// PeakSoFar returns the most memory that a live process has held since its last exec, or zero.
func PeakSoFar(pid int) unit.Bytes {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := p.NewStatus()
	return unit.Bytes(status.VmHWM)
}

// image returns a path that runs this very program, even if its file has been deleted or replaced.
// The file's name is preferred because ps and top show it.
func image(name string) string {
	const running = "/proc/self/exe"
	named, _ := os.Stat(name)
	if actual, err := os.Stat(running); err != nil || os.SameFile(named, actual) {
		return name
	}
	return running
}

func list() ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	table := make([]Process, 0, len(all))
	for _, entry := range all {
		if p, live := read(entry); live {
			table = append(table, p)
		}
	}
	return table, nil
}

// Find returns the process with an id, if one runs.
func Find(pid int) (p Process, live bool) {
	entry, err := procfs.NewProc(pid)
	if err != nil {
		return Process{}, false
	}
	return read(entry)
}

func read(entry procfs.Proc) (p Process, live bool) {
	stat, err := entry.Stat()
	// A process whose first thread has ended shows as a zombie while its other threads run on.
	if err != nil || (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1 {
		return Process{}, false
	}
	awake := stat.State == "R" || stat.State == "S"
	return Process{stat.PID, stat.PPID, stat.PGRP, stat.Session, Instant(stat.Starttime), awake}, true
}

// environment returns what a process was started with, or nothing if we may not see it.
func environment(pid int) []string {
	entry, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	variables, _ := entry.Environ()
	return variables
}

// SyncDisk returns when all that has been written to a folder's file system would survive a power cut.
func SyncDisk(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

// BeingWritten reports whether a process that we may look at has one of some files open for writing.
func BeingWritten(wanted func(path string) bool) bool {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is good
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		if path, err := os.Readlink(descriptor); err != nil || !wanted(path) {
			return false
		}
		link, err := os.Lstat(descriptor) // whose mode is that of the open
		return err == nil && link.Mode()&0o200 != 0
	})
}
