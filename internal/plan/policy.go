package plan

import "charter/internal/job"

// Policies are the tactics in use. They only suggest: the checker passes or rejects what comes of them,
// so a bad one can cost acceptances or waiting time, and never a promise.
//
// A policy must be deterministic, and safe to call from several goroutines.
type Policies struct {
	Admission Admission
	Queue     Queue
}

// Admission finds plans for jobs that ask for a promise.
type Admission interface {
	// Admit drafts a plan for l, along with new ones for any of d.Others, and reports whether it found one.
	// It is called on the engine's loop with little effort to spend; if that runs out, again on a
	// snapshot with much more.
	Admit(d *Draft, l *Lease) bool
}

// Queue orders best-effort work. Whatever it says, work that has waited for the site's patience goes
// first, oldest first.
type Queue interface {
	// Rank places a step in the queue: lowest first, and among equals in order of arrival.
	Rank(step *job.Step) float64
	// Backfills reports whether work may pass the first in the queue, if that does not delay it.
	Backfills() bool
}
