package store

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
)

// An unfinished job of several steps has a row for each, so that an event costs the same in a graph of any size.
// Any other job is whole in its own row.
const (
	putStep     = `INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)`
	deleteSteps = `DELETE FROM steps WHERE job = ?`
)

// addSteps writes some of a graph's steps, and returns what is left for the job's own row.
func (b *Batch) addSteps(j *job.Job, steps []int, booked plan.Plan) (*job.Job, plan.Plan) {
	if j.State.Final() {
		b.add(deleteSteps, int64(j.ID))
		return j, booked
	}
	segments := map[int][]*plan.Segment{}
	for _, s := range booked.Segments {
		segments[s.Step] = append(segments[s.Step], s)
	}
	for _, step := range steps {
		b.add(putStep, int64(j.ID), step, toJSON(&j.Progress[step]), toJSON(segments[step]))
	}
	rest := *j
	rest.Progress = nil
	return &rest, plan.Plan{Rentals: booked.Rentals}
}

// readProgress fills in a job's progress, unless its own row had that.
func readProgress(t *transaction, j *job.Job) {
	if j.Progress == nil {
		query(t, func(scan scanner) (any, error) { return nil, scan(fromJSON{&j.Progress}) },
			`SELECT '[' || group_concat(progress, ',' ORDER BY step) || ']' FROM steps WHERE job = ?`, int64(j.ID))
	}
}

// readSegments returns the waiting segments of a graph in order of start.
func readSegments(t *transaction, id job.ID) []*plan.Segment {
	segments := slices.Concat(query(t, func(scan scanner) (ofStep []*plan.Segment, err error) {
		err = scan(fromJSON{&ofStep})
		return ofStep, err
	}, `SELECT segments FROM steps WHERE job = ? ORDER BY step`, int64(id))...)
	slices.SortStableFunc(segments, plan.ByStart)
	return segments
}
