package job

import (
	"fmt"
	"strings"

	"charter/internal/unit"
)

var (
	kinds      = []Kind{BestEffort, Immediate, Reservation, Deadline}
	interrupts = []Interrupt{Never, Pause, Restart, Checkpoint}
	signals    = []string{"TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "ALRM", "XCPU"}
)

// ParseKind reads the name of a kind of job, in any case.
func ParseKind(text string) (Kind, error) { return parseChoice(text, kinds) }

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
