package job

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"charter/internal/unit"
)

// The architectures that charter runs on, as Go names them.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

var (
	goals      = []Goal{Cheapest, Soonest}
	archs      = []string{AMD64, ARM64, AnyArch}
	kinds      = []Kind{BestEffort, Immediate, Reservation, Deadline}
	interrupts = []Interrupt{Never, Pause, Restart, Checkpoint}
	signals    = []string{"TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "ALRM", "XCPU"}
)

// ParseKind reads the name of a kind of job, in any case.
func ParseKind(text string) (Kind, error) { return parseChoice(text, kinds) }

// ParseGoal reads the name of a goal, in any case.
func ParseGoal(text string) (Goal, error) { return parseChoice(text, goals) }

// ParseArch reads an architecture as Go or uname names it, or AnyArch, in any case.
func ParseArch(text string) (string, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "x86_64", "x86-64", "x64":
		return AMD64, nil
	case "aarch64":
		return ARM64, nil
	}
	return parseChoice(text, archs)
}

// ParseProfile reads the name of a profile. It returns it in lower case, which is how profiles are compared.
func ParseProfile(text string) (string, error) {
	profile := strings.ToLower(strings.TrimSpace(text))
	if profile == "" || len(profile) > MaxNameBytes || strings.ContainsFunc(profile, unicode.IsControl) {
		return "", fmt.Errorf("%.40q cannot be a profile; give a name of up to %d bytes, such as cpu, memory or io", text, MaxNameBytes)
	}
	return profile, nil
}

// ParseInterrupt reads a value of Interrupt, in any case.
func ParseInterrupt(text string) (Interrupt, error) { return parseChoice(text, interrupts) }

// ParseSignal reads the name of a signal that a task can catch, in any case and with or without SIG.
func ParseSignal(text string) (string, error) {
	return parseChoice(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "SIG"), signals)
}

// ParseGPUs reads what a step needs on each node: a count (2), or a type and a count (V100:1).
func ParseGPUs(text string) (gpuType string, n int64, err error) { return unit.ParseGPUs(text) }

func parseChoice[T ~string](text string, choices []T) (T, error) {
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(text), string(choice)) {
			return choice, nil
		}
	}
	return "", unknownChoice(text, choices)
}

func unknownChoice[T ~string](text string, choices []T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("unknown value %.40q; use one of %s", text, strings.Join(names, ", "))
}

// ParseMaxPrice reads a bid for a spot machine, in dollars an hour.
func ParseMaxPrice(text string) (unit.Money, error) {
	bid, err := unit.ParsePrice(text)
	if err == nil && bid == 0 {
		err = errors.New("no spot machine costs less than nothing; give dollars an hour, as in 0.35")
	}
	return bid, err
}
