package driver

import (
	"context"
	"sync"
	"time"

	"charter/internal/driver/depot"
	"charter/internal/job"
)

// tidyInterval is how often a line that lasts looks for what no Clear has named.
const tidyInterval = time.Hour

// visit is one job's business on one line.
type visit struct {
	*line
	job    job.ID
	ctx    context.Context // ends with the line, or when the job is cleared
	cancel context.CancelFunc

	stagings map[stagingKey]*staging
	harvests map[int]*batcher // by step
	reaping  sync.Mutex       // harvests must be stored in the order in which they were made
	bringing sync.Mutex

	unreadable map[int][]string // by step, the outputs that its last harvest left behind
	blamed     map[output]int   // the index of the task that fails for each
}

type output struct {
	step int
	path string
}

func (l *line) visit(id job.ID) *visit {
	v := l.jobs[id]
	if v == nil {
		v = &visit{
			line: l, job: id, stagings: map[stagingKey]*staging{}, harvests: map[int]*batcher{},
			unreadable: map[int][]string{}, blamed: map[output]int{},
		}
		v.ctx, v.cancel = context.WithCancel(l.ctx)
		l.jobs[id] = v
	}
	return v
}

// clear ends a job's transfers, and has the host drop what it has of it.
func (l *line) clear(id job.ID) {
	if v := l.jobs[id]; v != nil {
		v.cancel()
		delete(l.jobs, id)
	}
	l.errands.Go(func() { l.clearOnHost(id) })
}

func (l *line) clearOnHost(id job.ID) {
	client, err := l.depot()
	if err == nil {
		err = client.Clear(l.ctx, id)
	}
	if err != nil && l.ctx.Err() == nil {
		l.config.Log.Warn("cannot clear a job off its host", "job", id, "host", l.name, "error", err)
	}
	poke(l.recheck) // it may have made room
}

// tidy clears the jobs that finished while there was no line.
func (l *line) tidy() {
	for more := true; more; more = sleep(l.ctx, tidyInterval) {
		if !l.remote && !depot.HasWork(l.home) {
			continue
		}
		if err := l.clearFinished(); err != nil && l.ctx.Err() == nil {
			l.config.Log.Warn("cannot look for finished jobs on a host", "host", l.name, "error", err)
		}
	}
}

func (l *line) clearFinished() error {
	client, err := l.depot()
	if err != nil {
		return err
	}
	ids, err := client.Jobs(l.ctx)
	if err != nil {
		return err
	}
	// From here on a Clear goes to this host, and Finished covers those that came before.
	l.locked(func() {
		for _, id := range ids {
			l.visit(id)
		}
	})
	if l.config.Finished == nil || len(ids) == 0 {
		return nil
	}
	if ids, err = l.config.Finished(l.ctx, ids); err != nil {
		return err
	}
	l.locked(func() {
		for _, id := range ids {
			l.clear(id)
			l.dropSaves(id)
		}
	})
	return nil
}
