package store

import (
	"context"

	"charter/internal/job"
)

// Attempt is one try at a task that has ended.
type Attempt struct {
	Sequence int64 // grows in the order in which attempts end
	Step     int
	Task     job.Task
	Hosts    []string // by rank
	Result   job.Result
}

// AttemptFilter selects some of a job's attempts.
type AttemptFilter struct {
	Task  *int  // nil for all
	After int64 // a Sequence
	Limit int
}

// History is a job, its live grants and some of its attempts, all as of one commit.
type History struct {
	Job      *job.Job // without its environment and key
	Grants   []Grant  // without host numbers
	Attempts []Attempt
	More     bool // the filter's limit left attempts out
}

// History returns what is stored of a job, or ErrNotFound.
func (s *Store) History(ctx context.Context, id job.ID, f AttemptFilter) (h History, err error) {
	err = s.reader.transact(ctx, func(t *transaction) {
		found := readJobs(t, id)
		if len(found) == 0 {
			t.fail(ErrNotFound)
			return
		}
		h.Job = found[0]
		if !h.Job.State.Final() {
			h.Grants = query(t, scanGrant, `SELECT id, hosts, terms FROM grants WHERE job = ? ORDER BY id`, int64(id))
		}
		if f.Task == nil {
			h.Attempts = query(t, scanAttempt, attemptsOfJob, int64(id), f.After, f.Limit+1)
		} else {
			h.Attempts = query(t, scanAttempt, attemptsOfTask, int64(id), *f.Task, f.After, f.Limit+1)
		}
		if h.More = len(h.Attempts) > f.Limit; h.More {
			h.Attempts = h.Attempts[:f.Limit]
		}
	})
	return h, err
}

// FirstFailure returns the first attempt of a job that did not succeed and was its task's last, or nil.
// An attempt that charter was asked to stop counts only if there is no other, and one that made way never.
func (s *Store) FirstFailure(ctx context.Context, id job.ID) (failure *Attempt, err error) {
	err = s.reader.transact(ctx, func(t *transaction) {
		if found := query(t, scanAttempt, firstFailure, int64(id)); len(found) > 0 {
			failure = &found[0]
		}
	})
	return failure, err
}

const (
	selectAttempts = `SELECT sequence, step, task, attempt, retried, hosts, result FROM attempts a `
	attemptsOfJob  = selectAttempts + `INDEXED BY attempts_by_job WHERE job = ? AND sequence > ? ORDER BY sequence LIMIT ?`
	attemptsOfTask = selectAttempts + `INDEXED BY attempts_by_task WHERE job = ? AND task = ? AND sequence > ? ORDER BY sequence LIMIT ?`
	firstFailure   = selectAttempts + `INDEXED BY attempts_by_job WHERE job = ? AND outcome NOT IN ('done', 'interrupted', 'reclaimed') AND NOT EXISTS (
		SELECT 1 FROM attempts later INDEXED BY attempts_by_task
		WHERE later.job = a.job AND later.task = a.task AND later.step = a.step AND later.sequence > a.sequence)
		ORDER BY outcome = 'cancelled', sequence LIMIT 1`
)

func scanAttempt(scan scanner) (a Attempt, err error) {
	err = scan(&a.Sequence, &a.Step, &a.Task.Index, &a.Task.Attempt, &a.Task.Retried, fromJSON{&a.Hosts}, fromJSON{&a.Result})
	return a, err
}
