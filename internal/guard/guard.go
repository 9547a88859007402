// Package guard keeps a checked plan behind every promise.
//
// A promised job's waiting slots are its fallback, and the start of each is the last moment to switch to
// it. Until then a tactic may do better, by starting a task early or moving its slot, but only through
// the checker, which rejects any move that leaves a task without a slot in time. When the world itself
// breaks a plan, the guard makes a new one. It uses plain fits only and never calls a policy.
package guard

import (
	"errors"
	"slices"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// ErrGranted rejects a suggestion that touches running work.
var ErrGranted = errors.New("a policy may not add or drop a granted segment")

// Accept opens an account for a new job, and books a suggested change in which it goes by another id.
// If the change is rejected, or does not back the whole job, the book is left as it was.
// undo puts it back too, for a quote.
func Accept(b *book.Book, now unit.Time, j *job.Job, due unit.Time, alias job.ID, suggested plan.Change) (undo func(), err error) {
	change := plan.Change{Drop: suggested.Drop}
	for _, s := range slices.Concat(suggested.Drop, suggested.Add) {
		if s == nil || s.Grant != 0 {
			return nil, ErrGranted
		}
	}
	backed := make([]bool, len(j.Spec.Steps))
	for _, s := range suggested.Add {
		// A copy, so that whoever suggested it cannot change it once it is checked.
		own := *s
		own.Place = slices.Clone(s.Place)
		if own.Job == alias {
			own.Job = j.ID
			if own.Step >= 0 && own.Step < len(backed) {
				backed[own.Step] = true
			}
		}
		change.Add = append(change.Add, &own)
	}
	if slices.Contains(backed, false) {
		return nil, book.ErrUnbacked
	}
	b.Open(j, due)
	if err := b.Commit(now, change); err != nil {
		b.Close(j.ID)
		return nil, err
	}
	return func() {
		b.Revert(change)
		b.Close(j.ID)
	}, nil
}

// Mend books the slots that a job lacks, to end by a time, and moves nothing. It reports whether it could.
func Mend(b *book.Book, now unit.Time, j *job.Job, by unit.Time) bool {
	due := b.SetDue(j.ID, by)
	d := plan.NewDraft(&b.Room, now, plan.SearchEffort)
	mended := place.Job(d, b.Lacking(now, j.ID)) && b.Commit(now, d.Change) == nil
	if mended {
		// The margin is for the world's faults, so no later move may eat more of it than this one did.
		due = max(due, b.End(j.ID))
	}
	b.SetDue(j.ID, due)
	return mended
}

// Late reports whether a promised job's plan ends after its promise, or has a task with no slot.
func Late(b *book.Book, j *job.Job) bool { return j.Spec.Promised() && b.End(j.ID) > j.DoneBy }
