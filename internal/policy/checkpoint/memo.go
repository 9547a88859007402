package checkpoint

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// subject is what a lesson is about.
type subject struct {
	kind, zone string
	bid        unit.Money
	work       unit.Duration // zero if the lesson holds for any task
}

// memo is what a job has learned, shared by its tasks.
type memo[L any] map[subject]*L

// recall returns the lesson about a run's zone, which is blank at first, and the memo that keeps it.
func recall[L any](r *plan.Run, work unit.Duration) (*L, memo[L]) {
	m, found := r.Memo.(memo[L])
	if !found {
		m = memo[L]{}
	}
	about := subject{r.Zone.Type, r.Zone.Zone, r.Zone.Bid, work}
	if m[about] == nil {
		m[about] = new(L)
	}
	return m[about], m
}
