package driver

import (
	"cmp"
	"fmt"
	"time"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/job"
)

// A checkpoint is two things in a pool's store. All ranks' changes to $CHARTER_CHECKPOINT are merged in one
// hold. What tasks have written in the work folder, or in the step's CheckpointDir and Outputs, has a hold
// for each rank.

// checkpoint says where one task's is kept.
type checkpoint struct {
	store *cargo.Store
	hold  string
	place depot.Place
}

func (c checkpoint) folderHold(rank int) string { return fmt.Sprintf("%s.%d", c.hold, rank) }

func (v *visit) checkpointOf(p *part, task job.Task) (checkpoint, error) {
	store, noStore := v.stores.forSaves(p.step())
	server, noName := v.stores.serverName()
	place := depot.SaveFolder(v.job, p.grant.step, task.Index)
	return checkpoint{store, savesPrefix(v.job, server) + place.Name, place}, cmp.Or(noStore, noName)
}

// save takes a task's checkpoint off its host.
func (v *visit) save(c *depot.Client, p *part, task job.Task) error {
	point, err := v.checkpointOf(p, task)
	if err != nil {
		return err
	}
	own := depot.Harvest{Place: point.place, Paths: []string{"."}}
	_, err = v.reap(c, point.store, own, "checkpoint", func(id cargo.ID) error { return v.stores.amend(point.store, point.hold, id) })
	if err != nil || !p.folder {
		return err
	}
	// Outputs go too, or those that the task goes on with elsewhere would replace them.
	paths := append([]string{cmp.Or(p.step().CheckpointDir, ".")}, p.step().Outputs...)
	folder := depot.Harvest{Place: depot.WorkFolder(v.job), Paths: paths, All: true}
	_, err = v.reap(c, point.store, folder, "checkpoint", func(id cargo.ID) error {
		return point.store.HoldOnly(point.folderHold(p.terms.Key.Rank), id)
	})
	return err
}

// restore puts a task's last checkpoint on the host, which gets those of all its ranks.
func (v *visit) restore(c *depot.Client, p *part, task job.Task, skew time.Duration) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the checkpoint could not be put in place: %w", err)
		}
	}()
	point, err := v.checkpointOf(p, task)
	if err != nil {
		return err
	}
	id, err := v.send(c, point.store, point.hold)
	if err == nil {
		err = c.Replace(v.ctx, depot.Load{Place: point.place, Manifest: id, Skew: skew})
	}
	if err != nil || !p.folder {
		return err
	}
	alone := len(p.grant.spec.Steps) == 1 && p.step().Tasks() == 1 && len(p.grant.parts) == 1
	for rank := range p.grant.parts {
		id, err := v.send(c, point.store, point.folderHold(rank))
		if err == nil && !id.IsZero() {
			err = c.Overlay(v.ctx, depot.Layer{Load: depot.Load{Place: depot.WorkFolder(v.job), Manifest: id, Skew: skew}, KeepNewer: !alone})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send pushes what a hold comes to. It returns the zero ID if that is nothing.
func (v *visit) send(c *depot.Client, store *cargo.Store, hold string) (id cargo.ID, _ error) {
	saved, err := store.Merged(hold)
	if err != nil || len(saved) == 0 {
		return id, err
	}
	if id, err = store.Save(saved); err != nil {
		return id, err
	}
	return id, v.push(c, store, id, "checkpoint")
}
