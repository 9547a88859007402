package driver

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner"
)

// mostRefusals is how often a host may refuse to hand over a task's files before they count as lost.
const mostRefusals = 4

// collect brings back what some tasks left. It waits out a full disk at either end, since the files
// would otherwise go when the job is cleared, unless the tasks have been cancelled.
func (c *courier) collect(ended []*ending) {
	began := time.Now()
	for try, pause := 1, 100*time.Millisecond; ; try, pause = try+1, min(2*pause, lookInterval) {
		err := c.fetch(ended)
		// A checkpoint step's plan has to cover a save, which a task that is done does not make.
		if saved := ended[0].result.Outcome == job.Interrupted; err == nil && try == 1 && (saved || !c.part.saves) {
			c.config.Traffic.noteCollection(c.name, c.part.step(), time.Since(began))
		}
		if err == nil {
			c.blameForUnreadable(ended)
		}
		if err == nil || c.ctx.Err() != nil {
			return
		}
		var cancelled bool
		c.locked(func() { cancelled = c.part.grant.ordered == job.Stopped })
		if try >= mostRefusals && (cancelled || depot.Refused(err) && !depot.LacksRoom(err)) {
			for _, e := range ended {
				e.lose(fmt.Sprintf("what it left on %s could not be brought back: %v", c.name, err))
			}
			return
		}
		if try == mostRefusals {
			c.config.Log.Error("cannot bring back what a task left; trying until it works", "job", c.job, "host", c.name, "error", err)
		}
		poke(c.recheck)
		if !sleep(c.ctx, pause) {
			return
		}
	}
}

// lose sees that a task whose files are not here counts neither as done nor as saved.
func (e *ending) lose(detail string) {
	r := &e.result
	switch r.Outcome {
	case job.Succeeded:
		r.Outcome = job.Errored
	case job.Interrupted:
		r.Saved, r.Killed = false, true
	}
	r.Detail = strings.TrimPrefix(r.Detail+"; "+detail, "; ")
}

// blameForUnreadable fails a task for the outputs that the last harvest left behind. Each counts against one task
// only, since the job's later ones share the folder, but against every attempt at that.
func (c *courier) blameForUnreadable(ended []*ending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	step, names := c.part.grant.step, map[int][]string{}
	for _, name := range c.unreadable[step] {
		key := output{step, name}
		if _, known := c.blamed[key]; !known {
			c.blamed[key] = ended[len(ended)-1].task.Index
		}
		names[c.blamed[key]] = append(names[c.blamed[key]], strconv.Quote(name))
	}
	for _, e := range ended {
		if names := names[e.task.Index]; len(names) > 0 {
			e.lose(fmt.Sprintf("on %s, there is no permission to read these outputs: %s", c.name, someOf(names)))
		}
	}
}

func someOf(names []string) string {
	const mostNamed = 10
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	return strings.Join(names, ", ")
}

func (c *courier) fetch(ended []*ending) error {
	client, err := c.depot()
	if err != nil {
		return err
	}
	var harvests *batcher
	p := c.part
	c.locked(func() {
		harvests = cmp.Or(c.harvests[p.grant.step], new(batcher))
		c.harvests[p.grant.step] = harvests
	})

	var logs sync.WaitGroup
	var logsErr error
	if p.remote {
		var all []depot.Log
		for _, e := range ended {
			all = append(all, c.logs(e.task)...)
		}
		logs.Go(func() { logsErr = client.CollectLogs(c.ctx, c.config.Home, all) })
	}
	for _, e := range ended { // first, since the host may be about to go
		var s *saver
		if c.locked(func() { s = p.grant.savers[e.task.Index] }); p.saves {
			err = cmp.Or(err, s.close(c.ctx))
		}
	}
	if paths := p.step().Outputs; p.folder && len(paths) > 0 {
		err = cmp.Or(err, harvests.do(func() error { return c.harvest(client, p.grant.step, paths) }))
	}
	logs.Wait()
	return cmp.Or(err, logsErr)
}

func (c *courier) logs(task job.Task) []depot.Log {
	out := depot.Log{Job: c.job, Step: c.part.grant.step, Index: task.Index, Attempt: task.Attempt, Rank: c.part.terms.Key.Rank, Stream: runner.Stdout}
	err := out
	err.Stream = runner.Stderr
	return []depot.Log{out, err}
}

// harvest adds what is new under some paths of the work folder to the job's outputs.
func (v *visit) harvest(c *depot.Client, step int, paths []string) error {
	store, err := v.stores.own()
	if err != nil {
		return err
	}
	v.reaping.Lock()
	defer v.reaping.Unlock()
	crop, err := c.Harvest(v.ctx, depot.Harvest{Place: depot.WorkFolder(v.job), Paths: paths})
	if err == nil && !crop.Manifest.IsZero() {
		err = v.reap(c, store, crop)
	}
	if err == nil {
		v.locked(func() { v.unreadable[step] = crop.Unreadable })
	}
	return err
}

// reap has a crop held as outputs before the host lets go.
func (v *visit) reap(c *depot.Client, into *cargo.Store, crop depot.Crop) error {
	var skew time.Duration
	v.locked(func() { skew = v.skew.ofFiles() })
	id, err := v.pull(v.ctx, c, into, crop.Manifest, "outputs", skew)
	if err == nil && v.stores.contested(into, v.job) {
		id, err = withoutStale(into, v.job, id)
	}
	if err == nil {
		err = into.Hold(v.job.OutputsHold(), id)
	}
	if err == nil {
		_ = c.Delivered(v.ctx, crop) // the worst is that the same files come again
	}
	return err
}

// withoutStale drops from a harvest the files of which the job's outputs have a later version. A host that
// comes back still has the half-written files of a task that has since been run elsewhere.
func withoutStale(store *cargo.Store, of job.ID, id cargo.ID) (cargo.ID, error) {
	outputs, err := store.Merged(of.OutputsHold())
	if err != nil {
		return id, err
	}
	times := depot.Times(outputs)
	return depot.Revise(store, id, 0, func(e cargo.Entry) bool { return e.Kind == cargo.File && e.Modified < times[e.Path] })
}

// batcher lets one run of a function serve all who asked for it before it began.
type batcher struct {
	running sync.Mutex
	begun   atomic.Int64
	served  int64 // the number of the last run that succeeded
}

func (b *batcher) do(f func() error) error {
	asked := b.begun.Load()
	b.running.Lock()
	defer b.running.Unlock()
	if b.served > asked {
		return nil
	}
	run, err := b.begun.Add(1), f()
	if err == nil {
		b.served = run
	}
	return err
}
