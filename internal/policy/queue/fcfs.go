// Package queue holds the policies that order best-effort work.
package queue

import "charter/internal/job"

// FCFS is first come, first served: nothing passes a job that waits for the same pool.
type FCFS struct{}

// Rank implements plan.Queue.
func (FCFS) Rank(*job.Step) float64 { return 0 }

// Backfills implements plan.Queue.
func (FCFS) Backfills() bool { return false }
