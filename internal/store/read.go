package store

import (
	"context"
	"math"
	"slices"

	"charter/internal/job"
)

const jobColumns = `id, status, spec`

// scanJob reads jobColumns, and then any more. The job has no environment and no key.
func scanJob(t *transaction, scan scanner, more ...any) (*job.Job, error) {
	j := new(job.Job)
	var spec storedSpec
	if err := scan(append([]any{&j.ID, fromJSON{j}, fromJSON{&spec}}, more...)...); err != nil {
		return nil, err
	}
	j.Spec = spec.restore()
	readProgress(t, j)
	return j, nil
}

// readJobs returns those of ids that are stored, newest first.
func readJobs(t *transaction, ids ...job.ID) []*job.Job {
	return query(t, func(scan scanner) (*job.Job, error) { return scanJob(t, scan) },
		`SELECT `+jobColumns+` FROM jobs JOIN specs ON job = id
		WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id DESC`, toJSON(ids))
}

// States returns the states of those of ids that are stored.
func (s *Store) States(ctx context.Context, ids ...job.ID) (map[job.ID]job.State, error) {
	states := map[job.ID]job.State{}
	err := s.reader.transact(ctx, func(t *transaction) {
		for _, id := range ids {
			for _, state := range query(t, column[job.State], `SELECT state FROM jobs WHERE id = ?`, int64(id)) {
				states[id] = state
			}
		}
	})
	return states, err
}

// Receipt returns the digest of the request that was accepted under key, and decodes what it was told
// into answer. The digest is nil if no job has the key.
func (s *Store) Receipt(ctx context.Context, key string, answer any) (request []byte, err error) {
	if !s.keys.mayHave(key) {
		return nil, nil
	}
	err = s.reader.transact(ctx, func(t *transaction) {
		query(t, func(scan scanner) (any, error) {
			return nil, scan(&request, fromJSON{answer})
		}, `SELECT request, answer FROM specs WHERE key = ?`, key)
	})
	return request, err
}

// Filter selects jobs to list.
type Filter struct {
	States []job.State
	Name   string // empty for any
	Recent int    // also this many of the jobs that finished last, whatever their name and state
	Before job.ID // only older jobs; zero for no bound
	Limit  int
}

// List returns jobs, newest first. Its cost follows the limit, not the size of the store.
func (s *Store) List(ctx context.Context, f Filter) (jobs []*job.Job, err error) {
	before := int64(f.Before)
	if before == 0 {
		before = math.MaxInt64
	}
	err = s.reader.transact(ctx, func(t *transaction) {
		// One range of an index for each state, since SQLite would sort all that "state IN" matches.
		ids := query(t, column[job.ID], listRecent, f.Recent, before)
		for _, state := range f.States {
			if f.Name == "" {
				ids = append(ids, query(t, column[job.ID], listByState, string(state), before, f.Limit)...)
			} else {
				ids = append(ids, query(t, column[job.ID], listByName, f.Name, string(state), before, f.Limit)...)
			}
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
		jobs = readJobs(t, ids[max(0, len(ids)-f.Limit):]...)
	})
	return jobs, err
}

// With INDEXED BY, a query that can no longer use its index fails instead of reading a million rows.
const (
	listRecent = `SELECT id FROM (SELECT id FROM jobs INDEXED BY jobs_by_finish
		WHERE finished IS NOT NULL ORDER BY finished DESC, id DESC LIMIT ?) WHERE id < ?`
	listByState = `SELECT id FROM jobs INDEXED BY jobs_by_state WHERE state = ? AND id < ? ORDER BY id DESC LIMIT ?`
	listByName  = `SELECT id FROM jobs INDEXED BY jobs_by_name WHERE name = ? AND state = ? AND id < ? ORDER BY id DESC LIMIT ?`
)

// LiveCargo returns the manifests of the folders that unfinished jobs have along.
func (s *Store) LiveCargo(ctx context.Context) (manifests []string, err error) {
	err = s.reader.transact(ctx, func(t *transaction) {
		manifests = query(t, column[string], `SELECT DISTINCT spec ->> '$.cargo.manifest' AS manifest
			FROM jobs INDEXED BY jobs_by_state JOIN specs ON job = id WHERE state IN ('waiting', 'running') AND manifest != ''`)
	})
	return manifests, err
}

// Counts is how many jobs are stored, and how many rented machines are not gone.
type Counts struct {
	Waiting, Running int
	Finished         int64
	Machines         int
}

// Count counts the jobs without visiting the finished ones.
func (s *Store) Count(ctx context.Context) (c Counts, err error) {
	err = s.reader.transact(ctx, func(t *transaction) {
		query(t, func(scan scanner) (any, error) {
			return nil, scan(&c.Waiting, &c.Running, &c.Finished, &c.Machines)
		}, `SELECT (SELECT count(*) FROM jobs WHERE state = 'waiting'),
			(SELECT count(*) FROM jobs WHERE state = 'running'), last_job,
			(SELECT count(*) FROM machines INDEXED BY machines_not_gone WHERE bill IS NULL) FROM counters`)
	})
	c.Finished -= int64(c.Waiting + c.Running)
	return c, err
}

// Jobs returns those of ids that are stored, newest first.
func (s *Store) Jobs(ctx context.Context, ids ...job.ID) (jobs []*job.Job, err error) {
	err = s.reader.transact(ctx, func(t *transaction) { jobs = readJobs(t, ids...) })
	return jobs, err
}
