package proc

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Instant is a reading of the clock that the kernel stamps new processes with. Instants from
// different boots do not compare.
type Instant int64

// Process is a live process.
type Process struct {
	PID, Parent, Group, Session int
	Started                     Instant
	Awake                       bool // neither stopped nor held in the kernel, where a STOP would wait for it
}

// Signal sends sig to p, unless p has ended.
func (p Process) Signal(sig syscall.Signal) {
	// On Linux the handle is a pidfd, so the id cannot change hands between the check and the signal.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer handle.Release() //nolint:errcheck // it only closes the pidfd
	if now, live := Find(p.PID); live && now.Started == p.Started {
		_ = handle.Signal(sig) // one that we may not signal stays in its tree, which is then waited for
	}
}

// Tree is the processes that the leader of a session has started, whether or not the leader lives.
type Tree struct {
	// The session was the tree's at the instant Seen. Its id cannot be reused while it has a member,
	// so it still is if one of its members is that old, or is known to belong in some other way.
	Session int
	Seen    Instant

	Marker string       // a NAME=VALUE that only the tree's processes inherit; may be empty
	Known  func() []int // processes that surely belong, such as a cgroup's; may be nil
}

// Members lists the tree's live processes, leaving out the caller. It reads the whole process table.
func (t *Tree) Members() ([]Process, error) {
	began := Now()
	table, err := list()
	if err != nil {
		return nil, err
	}
	members := t.pick(table)
	if slices.ContainsFunc(members, func(p Process) bool { return p.Session == t.Session }) {
		t.Seen = began
	}
	self := os.Getpid()
	return slices.DeleteFunc(members, func(p Process) bool { return p.PID == self }), nil
}

// pick returns the processes for which there is evidence, and all their descendants.
func (t *Tree) pick(table []Process) []Process {
	belongs := map[int]bool{}
	if t.Known != nil {
		for _, pid := range t.Known() {
			belongs[pid] = true
		}
	}
	sessionBelongs := false
	for _, p := range table {
		inSession := t.Session != 0 && p.Session == t.Session
		if inSession && p.Started <= t.Seen || t.Marker != "" && slices.Contains(environment(p.PID), t.Marker) {
			belongs[p.PID] = true
		}
		sessionBelongs = sessionBelongs || inSession && belongs[p.PID]
	}

	var members []Process
	children := map[int][]Process{}
	for _, p := range table {
		if belongs[p.PID] || sessionBelongs && p.Session == t.Session {
			members = append(members, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].PID]...)
	}
	return members
}

// Signal sends each of the signals to every member, once, and returns the members as they were before.
// Group is the process group that the tree began as: signalling it whole also reaches a child that is
// just being forked. The others are listed first, which spares what a handler starts in order to save.
func (t *Tree) Signal(group int, signals ...syscall.Signal) ([]Process, error) {
	members, err := t.Members()
	for _, sig := range signals {
		_ = syscall.Kill(-group, sig) // the group may be empty by now
	}
	for _, p := range members {
		if current, _ := syscall.Getpgid(p.PID); current != group {
			for _, sig := range signals {
				p.Signal(sig)
			}
		}
	}
	return members, err
}

// Kill sends KILL to every member, and returns how many there were. One may have forked meanwhile,
// so call it until there are none.
func (t *Tree) Kill() (int, error) {
	members, err := t.Members()
	own := syscall.Getpgrp()
	for _, p := range members {
		// A group is killed in one step, which no chain of forks can outrun.
		if (p.Session == t.Session || p.Group == p.PID) && p.Group != own && p.Group > 1 {
			_ = syscall.Kill(-p.Group, syscall.SIGKILL)
		}
		p.Signal(syscall.SIGKILL)
	}
	return len(members), err
}

// Has reports whether a process has a variable in its environment, as far as we may read that.
func Has(pid int, name string) bool {
	return slices.ContainsFunc(environment(pid), func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
}

// Ended reports whether there is no process of this id, whoever's it may be.
func Ended(pid int) bool { return pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
