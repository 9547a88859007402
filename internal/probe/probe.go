// Package probe finds out what SSH hosts have, and remembers it.
package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/sshlink"
	"charter/internal/unit"
)

// Command is the hidden command that prints Here as JSON.
const Command = "probe"

// Size is what a host has for tasks.
type Size struct {
	Resources unit.Resources
	GPUType   string // empty if unknown, or if the GPUs differ
}

// Suits reports whether a host of this size would be neither overbooked nor wasted in a pool.
func (s Size) Suits(pool *site.Pool) bool {
	spare := s.Resources.Memory - pool.Size.Memory
	return s.Resources.CPUs == pool.Size.CPUs && s.Resources.GPUs == pool.Size.GPUs && s.GPUType == pool.GPUType &&
		spare >= 0 && spare <= pool.Size.Memory/10
}

func (s Size) check() error {
	if size := s.Resources; size.CPUs <= 0 || size.Memory <= 0 || size.Memory > unit.MaxMemory || size.GPUs < 0 {
		return fmt.Errorf("it reports an impossible size: %v", size)
	}
	return nil
}

// Report is what charter finds on a machine.
type Report struct {
	Size        Size
	Enforcement runner.Enforcement
	FreeSpace   uint64 // in the working directory, which on a host is charter's folder
	Clock       time.Time
}

// Here reports on this machine.
func Here() (Report, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(".", &disk)
	machine := runner.Probe()
	return Report{Size{machine.Size, machine.GPUType}, runner.Abilities(), disk.Bavail * uint64(disk.Bsize), time.Now()}, err
}

// Answer is a host's report, or why there is none.
type Answer struct {
	Host string
	Report
	Skew time.Duration // how far its clock is ahead of ours
	Err  error
}

// Hosts asks hosts of a pool for their reports, and installs the runner where it is missing.
func Hosts(ctx context.Context, pool *site.Pool, names []string) []Answer {
	answers := make([]Answer, len(names))
	var group errgroup.Group
	group.SetLimit(32)
	for i, name := range names {
		group.Go(func() error {
			answers[i] = ask(ctx, sshlink.HostOf(pool, name))
			return nil
		})
	}
	_ = group.Wait() // each answer has its own error
	return answers
}

func ask(ctx context.Context, host sshlink.Host) Answer {
	answer := Answer{Host: host.Name}
	output, err := sshlink.Output(ctx, host, Command)
	if err == nil {
		err = json.Unmarshal(output, &answer.Report)
	}
	if err == nil {
		err = answer.Size.check()
	}
	answer.Err, answer.Skew = err, time.Until(answer.Clock)
	return answer
}
