package store

import (
	"context"
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/world"
)

// FailJobsOnMissingHosts ends each job for which Load would give a MissingHostError, and those that wait
// for it. No engine can do that, since none can be told of a host that its site lacks.
func (s *Store) FailJobsOnMissingHosts(ctx context.Context, now unit.Time) error {
	var jobs []world.JobRecord
	var grants []Grant
	if err := s.reader.transact(ctx, func(t *transaction) { jobs, grants = loadJobs(t), loadGrants(t) }); err != nil {
		return err
	}
	reasons := map[job.ID]string{}
	for _, grant := range grants {
		if missing := s.numberHosts(grant); missing != nil {
			reasons[grant.Job] = fmt.Sprintf("its host %s was removed from the site", missing.Host)
		}
	}
	failing := func(id job.ID) bool { return reasons[id] != "" }

	batch := new(Batch)
	for _, record := range jobs { // by id, so a job comes after all that it waits for
		j := record.Job
		if i := slices.IndexFunc(j.Spec.After, failing); i >= 0 {
			reasons[j.ID] = fmt.Sprintf("job %d failed", j.Spec.After[i])
		}
		if failing(j.ID) {
			fail(j, reasons[j.ID], now)
			batch.addJob(world.JobRecord{Job: j})
		}
	}
	for _, grant := range grants {
		if !failing(grant.Job) {
			continue
		}
		batch.add(deleteGrant, int64(grant.ID))
		if len(grant.Tasks) > 0 {
			lost := job.Result{Outcome: job.Lost, ExitCode: -1, Detail: reasons[grant.Job], Span: unit.Span{Start: grant.Began, End: now}}
			batch.addAttempt(grant.Job, Attempt{Step: grant.Step, Task: grant.Tasks[0], Hosts: grant.HostNames, Result: lost}, nil)
		}
	}
	return s.Commit(ctx, batch)
}

func fail(j *job.Job, reason string, now unit.Time) {
	j.State, j.Reason, j.Finished, j.Stopping = job.Failed, reason, now, false
	for step, p := range j.Progress {
		tasks := j.Spec.Steps[step].Tasks()
		failed := min(p.Failed+p.Running, tasks-p.Done-p.Cancelled)
		j.Progress[step] = job.Progress{Drawn: tasks, Done: p.Done, Failed: failed, Cancelled: tasks - p.Done - failed}
	}
}
