package plan

import (
	"charter/internal/job"
	"charter/internal/unit"
)

// Policies are the tactics in use. They only suggest: the checker passes or rejects what comes of them,
// so a bad one can cost acceptances or waiting time, and never a promise.
//
// A policy must be deterministic, and safe to call from several goroutines.
type Policies struct {
	Admission  Admission
	Queue      Queue
	Fleet      Fleet
	Market     Market
	Checkpoint Checkpoint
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

// Fleet plans jobs that rent machines.
type Fleet interface {
	// Plan returns a plan for all of a demand, and reports whether it found one. It is called off the
	// engine's loop: to admit a job, and again and again as its tasks beat their limits.
	Plan(d *Demand) (Solution, bool)
}

// Steering is a Fleet that goes by rules of the moment. Its plan only admits a job. After that the guard
// keeps a plan in reserve, allows the moves that leave one, and lets it take over if time or money runs short.
type Steering interface {
	Fleet
	// Steer says what to do now. It is called on the engine's loop, whenever something has happened to the
	// job, and at the time that it last asked for.
	Steer(d *Demand) Moves
}

// Moves is what a Steering wants done at once. The machines that it does not give back are kept.
type Moves struct {
	Launch   []*Offering // in order of preference, since only the first few may be allowed
	Start    []Start
	GiveBack []int     // the numbers of idle rentals
	Next     unit.Time // when to ask again, if nothing happens before
	Memo     any       // for the next Demand
}

// Start is a move that starts one task of a step on idle room in rentals that are up.
type Start struct {
	Step  int
	Place Place
}
