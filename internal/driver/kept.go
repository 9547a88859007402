package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"charter/internal/cargo"
	"charter/internal/job"
	"charter/internal/site"
)

// Saves are the checkpoints that have been taken off hosts, in whichever store.
type Saves struct{ stores *stores }

// SavesOf returns those of a state folder.
func SavesOf(home string, s *site.Site) Saves { return Saves{newStores(home, s)} }

// IsSave reports whether one of a job's holds is part of a checkpoint.
func IsSave(id job.ID, hold string) bool { return strings.HasPrefix(hold, id.Hold("save.")) }

func savesPrefix(id job.ID, server string) string { return id.Hold("save." + server + ".") }

// each visits the stores that have checkpoints of a job, with their holds and what begins the names of those.
func (s Saves) each(id job.ID, visit func(dir string, store *cargo.Store, prefix string, holds []cargo.Hold) error) error {
	server, err := s.stores.serverName()
	if err != nil {
		return err
	}
	dirs, prefix := []string{s.stores.home.Cargo()}, savesPrefix(id, server)
	for _, pool := range s.stores.site.Pools {
		if dir := pool.SSH.Store; dir != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		store, err := cargo.Open(dir)
		if err != nil {
			return err
		}
		holds, err := store.Holds()
		holds = slices.DeleteFunc(holds, func(h cargo.Hold) bool { return !strings.HasPrefix(h.Name, prefix) })
		if err == nil && len(holds) > 0 {
			err = visit(dir, store, prefix, holds)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Gather lists a job's checkpoints, and brings their content into the cache of the server's own store. Each task
// has STEP.INDEX/checkpoint, and STEP.INDEX/folder.RANK for what was written in the job's folder.
func (s Saves) Gather(ctx context.Context, id job.ID) (all cargo.Manifest, _ error) {
	err := s.each(id, func(_ string, store *cargo.Store, prefix string, holds []cargo.Hold) error {
		for _, hold := range holds {
			saved, err := shelf{s.stores, store, hold.Name}.files()
			if err == nil {
				_, err = s.stores.bringHome(ctx, store, saved)
			}
			if err != nil {
				return err
			}
			all = all.Beneath(saved.Within(strings.TrimPrefix(hold.Name, prefix)))
		}
		return nil
	})
	return all, err
}

// files lists the current save as Gather lays it out.
func (s shelf) files() (all cargo.Manifest, _ error) {
	h, err := s.read()
	if err != nil || h.current() == nil {
		return nil, err
	}
	for i, id := range h.current().manifests() {
		m, err := s.store.Manifest(id)
		if err != nil {
			return nil, err
		}
		folder := "checkpoint"
		if i > 0 {
			folder = fmt.Sprint("folder.", i-1)
		}
		all = all.Beneath(m.Within(folder))
	}
	return all, nil
}

// sweepGrace spares what another job has pulled and is about to hold.
const sweepGrace = time.Hour

// Release drops a finished job's checkpoints.
func (s Saves) Release(id job.ID) error {
	return s.each(id, func(dir string, store *cargo.Store, _ string, holds []cargo.Hold) (err error) {
		for _, hold := range holds {
			err = errors.Join(err, store.Release(hold.Name))
		}
		if err != nil || dir == s.stores.home.Cargo() { // which the server sweeps
			return err
		}
		return store.Sweep(cargo.Cache{Grace: sweepGrace})
	})
}
