package runner

import (
	"fmt"
	"runtime"

	"charter/internal/runner/cgroup"
	"charter/internal/runner/proc"
	"charter/internal/unit"
)

// Machine is what a process may use of the machine that it runs on.
type Machine struct {
	Size    unit.Resources
	GPUType string   // empty if unknown, or if the GPUs differ
	GPUs    []string // device ids, as CUDA_VISIBLE_DEVICES takes them
}

// Probe finds what this process may really use, given its CPU affinity, its cgroups and its
// CUDA_VISIBLE_DEVICES.
func Probe() Machine {
	var m Machine
	m.GPUs, m.GPUType = probeGPUs()
	m.Size = cgroup.Bound(unit.Resources{
		CPUs:   unit.CPUs(runtime.NumCPU()) * unit.CPU,
		Memory: proc.PhysicalMemory(),
		GPUs:   int64(len(m.GPUs)),
	})
	m.Size.Memory -= m.Size.Memory % unit.MiB // people read this size, in offers and site files
	return m
}

// Ability says whether something works here.
type Ability struct {
	Works  bool   `json:"works"`
	Reason string `json:"reason,omitempty"` // why not
}

// Enforcement is what a runner can hold tasks to, besides their time limits.
type Enforcement struct {
	CPULimit     Ability `json:"cpu_limit"`
	MemoryLimit  Ability `json:"memory_limit"`
	TreeTracking Ability `json:"tree_tracking"` // no descendant of a task can outlive it
}

// Abilities returns what a runner that this process started could enforce. It changes nothing.
func Abilities() Enforcement {
	parent := cgroup.Survey()
	untracked := proc.CanAdoptOrphans()
	if untracked != nil {
		untracked = fmt.Errorf("%w, so a process that leaves its session and clears its environment can outlive its task", untracked)
	}
	return Enforcement{unless(parent.NoCPU), unless(parent.NoMemory), unless(untracked)}
}

func unless(obstacle error) Ability {
	if obstacle != nil {
		return Ability{Reason: obstacle.Error()}
	}
	return Ability{Works: true}
}
