package lwf

import (
	"fmt"
	"regexp"
	"strings"

	"charter/internal/job"
	"charter/internal/unit"
)

// timePattern allows too few digits to overflow, or to pass the latest time of a workload.
var timePattern = regexp.MustCompile(`^(?:(\d{1,5}):)?(\d{1,6}):(\d\d?):(\d\d?(?:\.\d+)?)$`)

// parseTime reads a length of time, or a moment as the time since the workload's start.
func parseTime[T unit.Time | unit.Duration](text string) (T, error) {
	parts := timePattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a time; write HH:MM:SS or DAYS:HH:MM:SS, as in 01:30:00.00", text)
	}
	var total T
	for i, each := range [...]unit.Duration{unit.Day, unit.Hour, unit.Minute, unit.Second} {
		thousandths, _ := unit.ParseSeconds(parts[i+1]) // fails only for days that are left out, and gives zero
		total += T(thousandths) * T(each/unit.Second)
	}
	return total, nil
}

// parseMegabytes reads Haizea's MB, which are MiB.
func parseMegabytes(text string) (unit.Bytes, error) {
	n, err := unit.ParseCount(text, 0, int(unit.MaxMemory/unit.MiB))
	return unit.Bytes(n) * unit.MiB, err
}

// parsePercent reads hundredths of a CPU.
func parsePercent(text string) (unit.CPUs, error) {
	const percent = unit.CPU / 100
	n, err := unit.ParseCount(text, 1, int(unit.MaxCPUs/percent))
	return unit.CPUs(n) * percent, err
}

func parseNodeCount(text string) (int, error) { return unit.ParseCount(text, 1, job.MaxNodes) }

func parseName(text string) (string, error) {
	if len(text) > job.MaxNameBytes {
		return "", fmt.Errorf("%d bytes is too long; the most is %d", len(text), job.MaxNameBytes)
	}
	return text, nil
}

// parsePreemptible gives Checkpoint for true, since Haizea saves a VM that it preempts.
func parsePreemptible(text string) (job.Interrupt, error) {
	switch strings.ToLower(text) {
	case "true":
		return job.Checkpoint, nil
	case "false":
		return job.Never, nil
	}
	return "", fmt.Errorf("%.40q is neither true nor false", text)
}
