package job

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
)

// MaxPaths is how many inputs, or outputs, a step may name.
const MaxPaths = 1000

// OutputsHold names the hold in the server's cargo store that lists the job's harvests.
func (id ID) OutputsHold() string { return id.Hold("outputs") }

// Hold names one of the job's holds in a cargo store.
func (id ID) Hold(what string) string { return strconv.FormatInt(int64(id), 10) + "." + what }

// HolderOf returns the job whose hold has this name.
func HolderOf(hold string) (ID, bool) {
	number, _, found := strings.Cut(hold, ".")
	id, err := strconv.ParseInt(number, 10, 64)
	return ID(id), found && err == nil
}

// checkCargo checks what says how a job travels.
func (s *Spec) checkCargo() *FieldError {
	for i := range s.Steps {
		if err := s.Steps[i].checkCargo(); err != nil {
			err.Step = i
			return err
		}
	}
	if s.Cargo != nil {
		for _, name := range s.Cargo.Env {
			if name == "" || strings.Contains(name, "=") {
				return invalid("export", "give only the names of variables; their values go in env")
			}
		}
		if err := checkText("export", MaxEnvBytes, s.Cargo.Env...); err != nil {
			return err
		}
	}
	return checkText("notify", maxScriptBytes, s.Notify)
}

const (
	maxScriptBytes = 64 << 10 // half of what Linux allows one argument
	maxImageBytes  = 1024
)

func (s *Step) checkCargo() *FieldError {
	switch {
	case strings.HasPrefix(s.Container, "-"):
		return invalid("image", "%.100q would be taken for an option; give an image's name, as in python:3.13", s.Container)
	case s.Container != "" && s.Interrupt == Pause:
		return invalid("image", "a task in a container cannot be paused; set interrupt to never, restart or checkpoint")
	case s.CheckpointDir != "" && s.Interrupt != Checkpoint:
		return invalid("checkpoint-dir", "it needs interrupt to be checkpoint")
	case s.CheckpointDir != "":
		if err := CheckPaths("checkpoint-dir", s.CheckpointDir); err != nil {
			return err
		}
	}
	return cmp.Or(
		CheckPaths("output", s.Outputs...),
		checkText("setup", maxScriptBytes, s.Setup),
		checkText("image", maxImageBytes, s.Container),
	)
}

// CheckPaths finds the first of some paths that is not inside a job's folder.
func CheckPaths(field string, paths ...string) *FieldError {
	if len(paths) > MaxPaths {
		return invalid(field, "more than %d paths; name their folder, or give a pattern such as 'out/*.csv'", MaxPaths)
	}
	for _, path := range paths {
		if err := checkText(field, MaxDirBytes, path); err != nil {
			return err
		}
		if strings.Contains(path, "**") {
			return invalid(field, "%.100q has **, which is not supported; name the folder, or write one * for each level", path)
		}
		if !filepath.IsLocal(path) {
			return invalid(field, "%.100q is not inside the job's folder; give a relative path that stays within it", path)
		}
	}
	return nil
}
