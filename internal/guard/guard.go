// Package guard keeps a checked plan behind every promise.
//
// A promised job's waiting slots are its fallback, and the start of each is the last moment to switch to
// it. Until then a tactic may do better, by starting a task early or moving its slot, but only through
// the checker, which rejects any move that leaves a task without a slot in time. When the world itself
// breaks a plan, the guard makes a new one. It uses plain fits and short searches, and never calls a policy.
package guard

import (
	"slices"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Accept opens an account for a new job, and books a suggested change in which it goes by another id.
// If the change is rejected, or does not back the whole job, the book is left as it was.
// Otherwise it returns the change as booked.
func Accept(b *book.Book, now unit.Time, j *job.Job, due unit.Time, alias job.ID, suggested plan.Change) (plan.Change, error) {
	b.Open(j, due)
	change, err := Allow(b, now, suggested, alias, j.ID)
	if err == nil && b.End(j.ID) == unit.Never && !j.Unbacked() {
		b.Revert(change)
		err = book.ErrUnbacked
	}
	if err != nil {
		b.Close(j.ID)
	}
	return change, err
}

// Allow books a policy's change, with one job renamed, if the checker passes it and it starts nothing.
// It books and returns a copy, so that whoever suggested it cannot change it once it is checked.
func Allow(b *book.Book, now unit.Time, suggested plan.Change, alias, id job.ID) (plan.Change, error) {
	change := plan.Change{Drop: slices.Clone(suggested.Drop), Add: make([]*plan.Segment, len(suggested.Add)), DropRentals: slices.Clone(suggested.DropRentals)}
	for i, s := range suggested.Add {
		if s == nil || s.Grant != 0 && b.Granted(s.Grant) == nil {
			return change, book.ErrUnknown
		}
		own := *s
		if own.Place, own.Pauses = slices.Clone(s.Place), slices.Clone(s.Pauses); own.Job == alias {
			own.Job = id
		}
		change.Add[i] = &own
	}
	if err := restate(b, id, suggested.AddRentals, &change); err != nil {
		return change, err
	}
	return change, b.Commit(now, change)
}

// Mend books the slots that a job lacks, to end by a time, and moves no other job. It rents if the job may,
// and reports whether it found a plan. old is the plan that the job had.
func Mend(b *book.Book, now unit.Time, j *job.Job, by unit.Time, old plan.Plan) bool {
	due := b.SetDue(j.ID, by)
	own := func() bool {
		d := plan.NewDraft(&b.Room, now, plan.SearchEffort)
		return place.Job(d, b.Lacking(j.ID), place.Pieces) && b.Commit(now, d.Change) == nil
	}
	// Own hosts alone are free, but with no bound on time they would always serve, however late.
	ownFirst := len(old.Rentals) == 0 && by != unit.Never
	mended := ownFirst && own() || j.Fleet != nil && rent(b, now, j, old) || !ownFirst && own()
	if mended {
		b.Ration(j.ID, 0)
		// The margin is for the world's faults, so no later move may eat more of it than this one did.
		due = max(due, b.End(j.ID))
	}
	b.SetDue(j.ID, due)
	return mended
}

// Late reports whether a job's plan ends after its target, or has a task with no slot.
func Late(b *book.Book, j *job.Job) bool { return j.Booked() && b.End(j.ID) > j.Target() }

// Tighten lets no move make a job later than its terms allow, or than it already is.
func Tighten(b *book.Book, j *job.Job) {
	due := j.Target()
	if j.Spec.Promised() {
		_, due = plan.Terms(b.Room.Site, j.Spec, j.Submitted)
	}
	b.SetDue(j.ID, max(due, b.End(j.ID)))
}
