package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"charter/api"
	"charter/internal/plan"
	"charter/internal/server"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// readJobFile returns a workload of one job, submitted at the start. Its tasks take their estimates.
func readJobFile(ctx context.Context, path string, s *site.Site) (*workload.Workload, error) {
	d := newDraft("/")
	d.now = time.Now().Truncate(time.Millisecond)
	if err := d.readFile(path); err != nil {
		return nil, err
	}
	if err := d.finish(path); err != nil {
		return nil, err
	}
	j := workload.Job{Name: cmp.Or(d.Name, filepath.Base(path)), Line: 1, OwnBudget: d.Budget != ""}
	submitted := unit.FromTime(d.now)
	_, err := d.ask(ctx, func(_ context.Context, r api.JobRequest) (*api.Answer, error) {
		spec, err := server.Spec(r, s, submitted)
		if err == nil {
			j.Spec = *spec
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	if len(j.Spec.After) > 0 {
		return nil, usagef("%s: a replay has no other jobs to wait for; leave it out", d.placeOf("after"))
	}
	for _, t := range []*unit.Time{&j.Spec.Start, &j.Spec.Deadline} {
		*t = unit.Time(max(0, t.Sub(submitted)))
	}
	for i := range j.Spec.Steps {
		step := &j.Spec.Steps[i]
		if step.Name, step.Tied = cmp.Or(step.Name, j.Name), false; plan.Likely(step) == 0 {
			return nil, usagef("%s: a replay must know how long %.40q runs; give it a time or an estimate", path, step.Name)
		}
		j.Actual = append(j.Actual, plan.Likely(step))
	}
	return &workload.Workload{Jobs: []workload.Job{j}}, nil
}
