// Package doctor checks an installation against the machine that it is on, and its hosts.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"charter/internal/home"
	"charter/internal/runner"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning" // jobs run, but perhaps not as the user expects
	Problem Level = "problem" // jobs cannot run
)

// Finding is the result of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

func found(level Level, subject, format string, args ...any) Finding {
	return Finding{level, subject, fmt.Sprintf(format, args...)}
}

// Findings are in the order in which to read them.
type Findings []Finding

// HasProblem reports whether jobs cannot run.
func (all Findings) HasProblem() bool {
	return slices.ContainsFunc(all, func(f Finding) bool { return f.Level == Problem })
}

// Examine checks a state folder. Without a sitePath, the site file is that of the running server, or else
// the one that the next would read. version is this program's.
func Examine(ctx context.Context, dir home.Dir, sitePath, version string) Findings {
	status, ofServer := checkServer(ctx, dir, version)
	if sitePath == "" && status != nil && status.Site != dir.Site() {
		sitePath = status.Site
	}
	return slices.Concat(
		Findings{checkFolder(dir), ofServer},
		checkSite(ctx, dir, sitePath, runner.Probe()),
		checkEnforcement(runner.Abilities()),
	)
}

func checkEnforcement(can runner.Enforcement) Findings {
	check := func(subject string, ability runner.Ability, with, without string) Finding {
		if ability.Works {
			return Finding{OK, subject, with}
		}
		return found(Warning, subject, "%s: %s", without, ability.Reason)
	}
	return Findings{
		check("CPU limits", can.CPULimit, "enforced", "booked but not enforced"),
		check("memory limits", can.MemoryLimit, "enforced", "booked but not enforced"),
		check("child processes", can.TreeTracking, "none outlives its task", "not all are tracked"),
	}
}
