package queue

// EASY is FCFS, but a later job may start if that does not delay the first one that waits.
type EASY struct{ FCFS }

// Backfills implements plan.Queue.
func (EASY) Backfills() bool { return true }
