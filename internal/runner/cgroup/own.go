package cgroup

import (
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"

	"charter/internal/unit"
)

// position is where a process is in one hierarchy. It is zero if that hierarchy is not mounted.
type position struct {
	mount string
	dir   string // at or beneath mount
}

// lineage lists the directories from the process's own up to the top that is visible.
func (p position) lineage() []string {
	if p.dir == "" {
		return nil
	}
	dirs := []string{p.dir}
	for dir := p.dir; dir != p.mount; {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// membership is where a process is in version 2, and in the hierarchies of version 1 that matter here.
type membership struct{ unified, cpu, memory position }

func own() membership {
	self, err := procfs.Self()
	if err != nil {
		return membership{}
	}
	groups, _ := self.Cgroups()
	mounts, _ := self.MountInfo()
	return locate(groups, mounts)
}

func locate(groups []procfs.Cgroup, mounts []*procfs.MountInfo) membership {
	var m membership
	for _, group := range groups {
		for _, mount := range mounts {
			// In a container the mount is often of a part of the hierarchy.
			below, err := filepath.Rel(mount.Root, group.Path)
			if err != nil || !filepath.IsLocal(below) {
				continue
			}
			at := position{filepath.Clean(mount.MountPoint), filepath.Join(mount.MountPoint, below)}
			controls := func(controller string) bool {
				_, mounted := mount.SuperOptions[controller]
				return mount.FSType == "cgroup" && mounted && slices.Contains(group.Controllers, controller)
			}
			if mount.FSType == "cgroup2" && group.HierarchyID == 0 {
				m.unified = at
			}
			if controls("cpu") {
				m.cpu = at
			}
			if controls("memory") {
				m.memory = at
			}
		}
	}
	return m
}

// Bound lowers size to the CPU quota and memory limit of this process's cgroups and their ancestors.
func Bound(size unit.Resources) unit.Resources { return own().bound(size) }

func (m membership) bound(size unit.Resources) unit.Resources {
	lowerCPUs := func(quota, period int64) {
		if quota > 0 && period > 0 {
			size.CPUs = min(size.CPUs, unit.CPUs(quota)*unit.CPU/unit.CPUs(period))
		}
	}
	lowerMemory := func(limit int64) {
		if limit > 0 {
			size.Memory = min(size.Memory, unit.Bytes(limit))
		}
	}
	for _, dir := range m.unified.lineage() {
		lowerCPUs(number(dir, "cpu.max", 0), number(dir, "cpu.max", 1))
		lowerMemory(number(dir, "memory.max", 0))
	}
	for _, dir := range m.cpu.lineage() {
		lowerCPUs(number(dir, "cpu.cfs_quota_us", 0), number(dir, "cpu.cfs_period_us", 0))
	}
	for _, dir := range m.memory.lineage() {
		lowerMemory(number(dir, "memory.limit_in_bytes", 0))
	}
	return size
}
