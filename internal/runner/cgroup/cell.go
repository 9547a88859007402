package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"charter/internal/unit"
)

const (
	period   = 100_000 // of the CPU quota, in microseconds: the kernel's default
	minQuota = 1000    // the least that the kernel takes

	// minMemory leaves room for a fork, which in version 1 is charged to the cell like all that its
	// thread does. With less, the thread could not even raise the limit again.
	minMemory = 4 * unit.MiB

	callingThread = "0" // as written to the tasks file of version 1
)

// Cell is a group in which one thread starts processes. Open, Limit and Close must be called on that
// thread. The zero Cell limits nothing.
//
// In version 2 each process is forked straight into the group. In version 1 the thread itself sits
// there, and its children inherit the group. It must not be the process's first thread, whose group
// is charged for the process's memory and may kill it for want of more.
type Cell struct {
	group    Group
	dir      *os.File // in version 2
	limit    unit.Resources
	oomKills int64
}

// Open makes the group g, which must not exist. If that fails, the cell limits nothing.
func (c *Cell) Open(g Group) error {
	*c = Cell{group: g}
	if err := c.enter(); err != nil {
		return errors.Join(fmt.Errorf("make a cgroup: %w", err), c.Close())
	}
	return nil
}

func (c *Cell) enter() (err error) {
	for _, dir := range c.group.dirs() {
		if err = os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if c.unified() {
			c.dir, err = os.Open(dir)
		} else {
			err = write(dir, "tasks", callingThread)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cell) unified() bool { return c.group.Unified != "" }

// Close removes the group, in which every process must have ended.
func (c *Cell) Close() error {
	var err error
	if c.unified() {
		c.dir.Close()
	} else {
		for _, dir := range c.group.dirs() {
			err = errors.Join(err, write(filepath.Dir(dir), "tasks", callingThread))
		}
	}
	err = errors.Join(err, c.group.Remove())
	*c = Cell{}
	return err
}

// Admit sets attr so that a process which the cell's thread starts with it is born in the cell.
func (c *Cell) Admit(attr *syscall.SysProcAttr) {
	if c.dir != nil {
		forkInto(attr, c.dir)
	}
}

// Limit bounds the CPU and memory of the processes to come. A Memory of zero is no bound.
func (c *Cell) Limit(need unit.Resources) error {
	// Files that earlier tasks left in tmpfs stay charged to the group, and cannot be reclaimed.
	if g := c.group; g.Memory != "" && need.Memory > 0 && total(g.Memory, "memory.stat", "shmem") > 0 {
		if err := errors.Join(c.Close(), c.Open(g)); err != nil {
			return err
		}
	}
	var cpuErr, memoryErr error
	if c.group.CPU != "" && need.CPUs != c.limit.CPUs {
		cpuErr = c.limitCPU(need.CPUs)
	}
	if c.group.Memory != "" && need.Memory != c.limit.Memory {
		memoryErr = c.limitMemory(need.Memory)
	}
	c.limit = need
	if err := errors.Join(cpuErr, memoryErr); err != nil {
		c.limit = unit.Resources{CPUs: -1, Memory: -1} // unknown, so the next call sets both
		return err
	}
	return nil
}

func (c *Cell) limitCPU(cpus unit.CPUs) error {
	quota := strconv.FormatInt(max(minQuota, int64(cpus*period/unit.CPU)), 10)
	if c.unified() {
		return write(c.group.CPU, "cpu.max", quota+" "+strconv.Itoa(period))
	}
	err := write(c.group.CPU, "cpu.cfs_quota_us", quota)
	if errors.Is(err, syscall.EINVAL) { // more than an ancestor's quota, which then is the limit
		return write(c.group.CPU, "cpu.cfs_quota_us", "-1")
	}
	return err
}

// limitMemory also denies swap, or a task past its limit would crawl instead of failing.
func (c *Cell) limitMemory(memory unit.Bytes) error {
	dir, limit := c.group.Memory, strconv.FormatInt(int64(max(memory, minMemory)), 10)
	limitSwap := func(file, value string) error {
		if err := write(dir, file, value); !errors.Is(err, fs.ErrNotExist) { // absent if swap is not counted
			return err
		}
		return nil
	}
	if c.unified() {
		swap := "0"
		if memory == 0 {
			limit, swap = "max", "max"
		}
		return errors.Join(write(dir, "memory.max", limit), limitSwap("memory.swap.max", swap))
	}
	if memory == 0 {
		limit = "-1"
	}
	// The limit on memory plus swap may at no moment be below that on memory.
	const withSwap = "memory.memsw.limit_in_bytes"
	return errors.Join(limitSwap(withSwap, "-1"), write(dir, "memory.limit_in_bytes", limit), limitSwap(withSwap, limit))
}

// Resident returns the memory that the cell's processes hold now, or zero if that is unknown.
// It leaves out files that are merely cached.
func (c *Cell) Resident() unit.Bytes {
	switch {
	case c.group.Memory == "":
		return 0
	case c.unified():
		return unit.Bytes(total(c.group.Memory, "memory.stat", "anon", "file_mapped"))
	default:
		return unit.Bytes(total(c.group.Memory, "memory.stat", "total_rss", "total_mapped_file"))
	}
}

// RanOutOfMemory reports whether the kernel has killed a process for want of memory since the last call.
func (c *Cell) RanOutOfMemory() bool {
	if c.group.Memory == "" {
		return false
	}
	file := "memory.oom_control"
	if c.unified() {
		file = "memory.events"
	}
	before := c.oomKills
	c.oomKills = total(c.group.Memory, file, "oom_kill")
	return c.oomKills > before
}
