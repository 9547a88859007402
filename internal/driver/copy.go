package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner/settle"
	"charter/internal/unit"
)

// copying is one save on its way from all of a task's hosts to its shelf. It counts whole or not at all.
type copying struct {
	*Driver
	grant   *grant
	task    job.Task
	save    save
	checked bool // the files must still be at the save's versions
	sources []source
}

// source is one rank's side of a copying.
type source struct {
	*visit
	capture depot.Capture
	skew    time.Duration
	client  *depot.Client
	share   depot.Share
}

var errOutOfReach = errors.New("one of the task's hosts is out of reach")

// newCopying must be called with the lock held.
func (d *Driver) newCopying(g *grant, task job.Task, versions []settle.Version, ran unit.Duration, checked bool) (*copying, error) {
	if task.Worked > 0 {
		ran -= g.parts[0].terms.Restore
	}
	c := &copying{Driver: d, grant: g, task: task, checked: checked}
	c.save = save{Attempt: task.Attempt, Versions: versions, Worked: task.Worked + g.speed.Unscale(max(0, ran))}
	for rank, p := range g.parts {
		l := p.station.line
		if l == nil {
			return nil, errOutOfReach
		}
		terms := l.termsOf(p)
		capture := depot.Capture{
			Own: p.saveFolder(task), Checked: checked, Version: versions[rank],
			Area: settle.Area{Folder: terms.Saves[task.Index], Dir: terms.Dir, Path: terms.SavePath},
		}
		if p.folder { // outputs go too, or those that the task goes on with elsewhere would replace them
			capture.Paths = append([]string{cmp.Or(p.step().CheckpointDir, ".")}, p.step().Outputs...)
		}
		c.sources = append(c.sources, source{visit: l.visit(terms.Job), capture: capture, skew: l.skew.ofFiles()})
	}
	return c, nil
}

// run calls captured once the hosts have the save out of the task's reach.
func (c *copying) run(ctx context.Context, captured func()) error {
	shelf, err := c.stores.shelfOf(c.grant.parts[0], c.task)
	if err != nil {
		return err
	}
	if h, err := shelf.read(); err != nil || c.checked && h.betters(c.save) {
		return err
	}
	defer c.freeHosts()
	if err := c.onEach(func(_ int, s *source) error { return s.take(ctx) }); err != nil {
		return err
	}
	captured()
	if err := c.bring(ctx, shelf.store); err != nil {
		return err
	}
	if _, err := shelf.revise(func(h history) history { return h.with(c.save) }); err != nil {
		return err
	}
	c.locked(func() {
		c.inBackground("drop old checkpoints", func() error { return c.stores.sweep(c.grant.parts[0].step()) })
	})
	return nil
}

func (c *copying) onEach(do func(rank int, s *source) error) error {
	var ranks errgroup.Group
	for rank := range c.sources {
		ranks.Go(func() error { return do(rank, &c.sources[rank]) })
	}
	return ranks.Wait()
}

func (s *source) take(ctx context.Context) (err error) {
	if s.client, err = s.depot(); err == nil {
		s.share, err = s.client.Capture(ctx, s.capture)
	}
	return err
}

// bring pulls the ranks' shares, and names them in the save.
func (c *copying) bring(ctx context.Context, into *cargo.Store) error {
	own := make([]cargo.Manifest, len(c.sources))
	c.save.Folders = make([]cargo.ID, len(c.sources))
	err := c.onEach(func(rank int, s *source) (err error) {
		if own[rank], err = s.pullAll(ctx, into, s.share.Own); err != nil {
			return err
		}
		folder, err := s.pullAll(ctx, into, s.share.Folder)
		if err == nil {
			c.save.Folders[rank], err = into.Save(folder)
		}
		return err
	})
	if err == nil {
		c.save.Own, err = into.Save(cargo.Join(own...))
	}
	for _, id := range c.save.manifests() {
		if err == nil {
			_, err = into.Whole(id) // a long transfer may have outlasted the grace of a sweep
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (s *source) pullAll(ctx context.Context, into *cargo.Store, crops []depot.Crop) (all cargo.Manifest, _ error) {
	for _, crop := range crops {
		id, err := s.pull(ctx, s.client, into, crop.Manifest, "checkpoint", s.skew)
		if err != nil {
			return nil, err
		}
		layer, err := into.Manifest(id)
		if err != nil {
			return nil, err
		}
		all = all.Beneath(layer)
	}
	return all, nil
}

// freeHosts has them drop their copies. Where that fails, the room is freed when the job is cleared.
func (c *copying) freeHosts() {
	for _, s := range c.sources {
		for _, crop := range slices.Concat(s.share.Own, s.share.Folder) {
			_ = s.client.Delivered(s.ctx, crop)
		}
	}
}
