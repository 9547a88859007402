package proc

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"charter/internal/unit"
)

const (
	maxrssUnit unit.Bytes = 1
	stopped               = 4 // SSTOP in sys/proc.h
	zombie                = 5 // SZOMB
)

// Now returns the present instant.
func Now() Instant { return Instant(time.Now().UnixMicro()) }

// BootTime returns when the machine started, or the epoch if that is unknown.
func BootTime() time.Time {
	at, err := unix.SysctlTimeval("kern.boottime")
	if err != nil {
		return time.Unix(0, 0)
	}
	return time.Unix(at.Unix())
}

// BootID returns a name that changes each time the machine starts.
func BootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

// PhysicalMemory returns the size of the machine's memory, or zero if that is unknown.
func PhysicalMemory() unit.Bytes {
	size, _ := unix.SysctlUint64("hw.memsize")
	return unit.Bytes(size)
}

// AdoptOrphans fails: macOS gives every orphan to launchd.
func AdoptOrphans() error { return CanAdoptOrphans() }

// CanAdoptOrphans returns why AdoptOrphans fails.
func CanAdoptOrphans() error { return errors.New("macOS has no child subreaper") }

// InheritedPeak returns zero: a child's high-water mark is its own.
func InheritedPeak() unit.Bytes { return 0 }

// PeakSoFar returns zero: macOS tells only when the process has ended.
func PeakSoFar(int) unit.Bytes { return 0 }

// image returns the path that runs this program. macOS cannot run a file that has been deleted.
func image(name string) string { return name }

func list() ([]Process, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	table := make([]Process, 0, len(all))
	for i := range all {
		if p, live := read(&all[i]); live {
			table = append(table, p)
		}
	}
	return table, nil
}

// Find returns the process with an id, if one runs.
func Find(pid int) (p Process, live bool) {
	entry, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return read(entry)
}

func read(entry *unix.KinfoProc) (p Process, live bool) {
	pid := int(entry.Proc.P_pid)
	session, err := unix.Getsid(pid)
	if err != nil || pid == 0 || entry.Proc.P_stat == zombie {
		return Process{}, false
	}
	started := Instant(entry.Proc.P_starttime.Nano() / int64(time.Microsecond))
	return Process{pid, int(entry.Eproc.Ppid), int(entry.Eproc.Pgid), session, started, entry.Proc.P_stat != stopped}, true
}

// environment returns what a process was started with, its arguments included, or nothing if we may
// not see it.
func environment(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(block), "\x00")
}

// SyncDisk has all file systems written out: macOS has no call for one.
func SyncDisk(string) error { return unix.Sync() }

// BeingWritten would report whether one of some files is open for writing. Here that is not known.
func BeingWritten(func(path string) bool) bool { return false }
