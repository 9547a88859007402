package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Group names the directories of one control group. In version 2 they are all the same directory.
type Group struct {
	Unified string `json:"unified,omitempty"` // empty in version 1
	CPU     string `json:"cpu,omitempty"`     // empty if CPU cannot be limited
	Memory  string `json:"memory,omitempty"`  // empty if memory cannot be limited
}

// Child returns the group of that name beneath g.
func (g Group) Child(name string) Group {
	for _, dir := range []*string{&g.Unified, &g.CPU, &g.Memory} {
		if *dir != "" {
			*dir = filepath.Join(*dir, name)
		}
	}
	return g
}

func (g Group) dirs() []string {
	dirs := slices.DeleteFunc([]string{g.Unified, g.CPU, g.Memory}, func(dir string) bool { return dir == "" })
	return slices.Compact(dirs)
}

// subtree lists the directories of g and of any groups that a task made in it, parents first.
func (g Group) subtree() []string {
	var all []string
	for _, top := range g.dirs() {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() { // a group that has vanished holds nothing
				all = append(all, path)
			}
			return nil
		})
	}
	return all
}

// Processes lists the ids of the processes in g and beneath it, some perhaps twice.
func (g Group) Processes() []int {
	var pids []int
	for _, dir := range g.subtree() {
		pids = append(pids, processes(dir)...)
	}
	return pids
}

// Remove deletes g, which must hold no process. It need not exist.
func (g Group) Remove() error {
	var failures []error
	for _, dir := range slices.Backward(g.subtree()) {
		if err := syscall.Rmdir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, &fs.PathError{Op: "remove cgroup", Path: dir, Err: err})
		}
	}
	return errors.Join(failures...)
}

func processes(dir string) []int {
	var pids []int
	for _, word := range words(dir, "cgroup.procs") {
		if pid, err := strconv.Atoi(word); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// words returns what a control file holds, or nothing if it cannot be read.
func words(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

// number returns the nth word of a control file, or zero if that is no number, as "max" is not.
func number(dir, file string, n int) int64 {
	all := words(dir, file)
	if n >= len(all) {
		return 0
	}
	value, _ := strconv.ParseInt(all[n], 10, 64)
	return value
}

// total adds up the named counters of a control file that has a name and a number on each line.
func total(dir, file string, names ...string) int64 {
	var sum int64
	for pair := range slices.Chunk(words(dir, file), 2) {
		if len(pair) == 2 && slices.Contains(names, pair[0]) {
			value, _ := strconv.ParseInt(pair[1], 10, 64)
			sum += value
		}
	}
	return sum
}

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
