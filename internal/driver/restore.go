package driver

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/world"
)

// errReverted says that a task's slot was booked for a save which has turned out to be damaged.
var errReverted = errors.New("its newest checkpoint is damaged")

// restore puts a task's current save on the host, which gets the files of all its ranks.
func (v *visit) restore(c *depot.Client, p *part, task job.Task, skew time.Duration) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the checkpoint could not be put in place: %w", err)
		}
	}()
	shelf, err := v.stores.shelfOf(p, task)
	if err != nil {
		return err
	}
	own, folder, err := v.verified(shelf, p, task)
	if err != nil {
		return err
	}
	load := depot.Load{Place: p.saveFolder(task), Skew: skew}
	if load.Manifest, err = v.send(c, shelf.store, own); err != nil {
		return err
	}
	if err := c.Replace(v.ctx, load); err != nil || !p.folder {
		return err
	}
	if err := v.promote(shelf.store, folder.Under(p.step().Outputs)); err != nil {
		return err
	}
	return v.restoreFolder(c, p, shelf.store, folder, skew)
}

// verified returns the content of the current save, having read all of it. One that is damaged is rejected.
func (v *visit) verified(s shelf, p *part, task job.Task) (own, folder cargo.Manifest, _ error) {
	h, err := s.read()
	if err != nil {
		return nil, nil, err
	}
	v.locked(func() { v.reportFallBack(p.grant, task, h) }) // the last server may not have stored it
	current := h.current()
	if current == nil {
		return nil, nil, nil
	}
	var contents []cargo.Manifest
	for _, id := range current.manifests() {
		m, err := s.store.Verify(v.ctx, id)
		if cargo.Damaged(err) {
			v.config.Log.Error("a checkpoint is damaged; going back to the one before", "job", v.job, "task", task.Index, "error", err)
			return nil, nil, v.reject(s, p, task, *current)
		} else if err != nil {
			return nil, nil, err
		}
		contents = append(contents, m)
	}
	return contents[0], cargo.Join(contents[1:]...), nil
}

func (v *visit) reject(s shelf, p *part, task job.Task, damaged save) error {
	h, err := s.revise(func(h history) history {
		if at := slices.IndexFunc(h, damaged.same); at >= 0 {
			h[at].RejectedBy = task.Attempt
		}
		return h
	})
	if err != nil {
		return err
	}
	v.locked(func() { v.reportFallBack(p.grant, task, h) })
	return errReverted
}

// reportFallBack tells the engine how little of a task is done, if its newest save has been rejected.
func (d *Driver) reportFallBack(g *grant, task job.Task, h history) {
	if slices.ContainsFunc(h, save.rejected) {
		d.report(world.Reverted{Grant: g.id, Task: task.Index, Worked: h.worked()})
	}
}

func (v *visit) restoreFolder(c *depot.Client, p *part, from *cargo.Store, saved cargo.Manifest, skew time.Duration) (err error) {
	load := depot.Load{Place: depot.WorkFolder(v.job), Skew: skew}
	if load.Manifest, err = v.send(c, from, saved); err != nil {
		return err
	}
	if path := p.terms.SavePath; path != "" {
		if err := c.Rewind(v.ctx, depot.Rewind{Load: load, Path: path}); err != nil {
			return err
		}
	}
	spec := p.grant.spec
	if load.Manifest.IsZero() { // a save would have had what Rewind has taken of these
		return v.bringOutputs(c, inherited(spec, p.grant.step), skew)
	}
	// Where other tasks share the folder, the save has old copies of their files.
	shared := len(spec.Steps) > 1 || p.step().Tasks() > 1
	if path := p.terms.SavePath; shared && path != "" {
		own := load
		if own.Manifest, err = v.send(c, from, saved.Under([]string{path})); err == nil && !own.Manifest.IsZero() {
			err = c.Overlay(v.ctx, depot.Layer{Load: own})
		}
		if err != nil {
			return err
		}
	}
	return c.Overlay(v.ctx, depot.Layer{Load: load, KeepNewer: shared})
}

// promote adds to the job's outputs those in a save that never came back as such, since their host was lost.
// The next host sends back only what changes there.
func (v *visit) promote(from *cargo.Store, saved cargo.Manifest) error {
	store, err := v.stores.own()
	if err != nil {
		return err
	}
	outputs, err := store.Merged(v.job.OutputsHold())
	times := depot.Times(outputs)
	saved = saved.Keep(func(e *cargo.Entry) bool {
		return e.Kind != cargo.Gone && (!outputs.Has(e.Path) || e.Modified > times[e.Path])
	})
	if err != nil || len(saved) == 0 {
		return err
	}
	id, err := v.stores.bringHome(v.ctx, from, saved)
	if err != nil {
		return err
	}
	return store.Hold(v.job.OutputsHold(), id)
}

// send pushes some files. It returns the zero ID if there are none.
func (v *visit) send(c *depot.Client, store *cargo.Store, m cargo.Manifest) (id cargo.ID, err error) {
	if len(m) == 0 {
		return id, nil
	}
	if id, err = store.Save(m); err != nil {
		return id, err
	}
	return id, v.push(c, store, id, "checkpoint")
}
