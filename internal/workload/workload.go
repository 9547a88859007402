// Package workload holds the jobs that a simulation replays, whatever format they were read from.
package workload

import (
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Workload is what one file holds.
type Workload struct {
	Jobs  []Job      // by Submit, then in the file's order, except that parents come first
	Site  *site.Site // nil unless the file describes one
	Notes []string   // the rows that were left out or clamped, and why
}

// Job is a request and what the scheduler may not know of it. Its Spec passes Validate(Submit).
type Job struct {
	Name   string
	Line   int // of its first row
	Submit unit.Time
	Spec   job.Spec
	Actual []unit.Duration // the true run time of each step's tasks
	After  []int           // indexes of earlier Jobs in the workload
}
