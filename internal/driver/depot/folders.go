package depot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/cargo"
	"charter/internal/job"
)

// Load is a manifest for a place.
type Load struct {
	Place    Place
	Manifest cargo.ID
	Skew     time.Duration // how far the host's clock is ahead of the manifest's times
}

// Expect announces a job's cargo, which the host then keeps as it arrives. It reports whether the work
// folder has been filled from it already.
func (c *Client) Expect(ctx context.Context, id job.ID, manifest cargo.ID) (bool, error) {
	return call[bool](ctx, c, "Expect", Load{Place: WorkFolder(id), Manifest: manifest})
}

// Expect serves [Client.Expect].
func (s *Service) Expect(load Load, has *bool) error {
	return s.depot.inFolder(load.Place, func(w *workplace, folder *cargo.Folder) error {
		if *has = folder.Has(load.Manifest); *has { // though perhaps by a Checkout that was cut short
			return w.store.HoldOnly(filledHold(w.id), load.Manifest)
		}
		held, err := w.store.Held(cargoHold(w.id))
		if err != nil || slices.Contains(held, load.Manifest) {
			return err
		}
		// The folder is that of another job of this number, from a database that has been replaced.
		if len(held) > 0 {
			if err := folder.Remove(); err != nil {
				return err
			}
		}
		if err := os.MkdirAll(jobDir(w.home, w.id), 0o700); err != nil { // so that Jobs names it
			return err
		}
		return w.store.HoldOnly(cargoHold(w.id), load.Manifest)
	})
}

// Checkout fills a job's work folder from its cargo, which has been pushed.
func (c *Client) Checkout(ctx context.Context, id job.ID, manifest cargo.ID) error {
	return tell(ctx, c, "Checkout", Load{Place: WorkFolder(id), Manifest: manifest})
}

// Checkout serves [Client.Checkout].
func (s *Service) Checkout(load Load, _ *None) error {
	return s.depot.inFolder(load.Place, func(w *workplace, folder *cargo.Folder) error {
		if err := folder.Checkout(w.ctx, load.Manifest); err != nil {
			return err
		}
		return w.store.HoldOnly(filledHold(w.id), load.Manifest)
	})
}

// Abandon frees the room that a cargo has taken which turned out not to fit, unless tasks may have
// worked in its folder.
func (c *Client) Abandon(ctx context.Context, id job.ID) error { return tell(ctx, c, "Abandon", id) }

// Abandon serves [Client.Abandon].
func (s *Service) Abandon(id job.ID, _ *None) error {
	return s.depot.inFolder(WorkFolder(id), func(w *workplace, folder *cargo.Folder) error {
		if filled, err := w.store.Held(filledHold(id)); err != nil || len(filled) > 0 {
			return err
		}
		if err := folder.Remove(); err != nil || !w.remote {
			return err
		}
		return errors.Join(w.store.Release(cargoHold(id)), w.store.Sweep(cargo.Cache{}))
	})
}

// Replace makes a place hold just a manifest that has been pushed, or with the zero ID nothing.
func (c *Client) Replace(ctx context.Context, load Load) error { return tell(ctx, c, "Replace", load) }

// Replace serves [Client.Replace].
func (s *Service) Replace(load Load, _ *None) error {
	return s.depot.inFolder(load.Place, func(w *workplace, folder *cargo.Folder) error {
		if err := folder.Remove(); err != nil || load.Manifest.IsZero() {
			return err
		}
		id, err := Revise(w.store, load.Manifest, load.Skew, nil)
		if err != nil {
			return err
		}
		// As a layer over nothing, all of it is part of the next capture.
		nothing, err := w.store.Save(nil)
		if err == nil {
			err = folder.Checkout(w.ctx, nothing)
		}
		if err != nil {
			return err
		}
		return folder.Overlay(w.ctx, id)
	})
}

// Layer is files from other hosts for a work folder.
type Layer struct {
	Load
	// KeepNewer spares files that have been written here since. It is for a layer that may hold old
	// copies of what other tasks are working on.
	KeepNewer bool
}

// Overlay lays a manifest that has been pushed over a work folder.
func (c *Client) Overlay(ctx context.Context, layer Layer) error {
	return tell(ctx, c, "Overlay", layer)
}

// Overlay serves [Client.Overlay].
func (s *Service) Overlay(layer Layer, _ *None) error {
	return s.depot.inFolder(layer.Place, func(w *workplace, folder *cargo.Folder) (err error) {
		var omit func(cargo.Entry) bool
		if layer.KeepNewer {
			if omit, err = w.superseded(folder); err != nil {
				return err
			}
		}
		id, err := Revise(w.store, layer.Manifest, layer.Skew, omit)
		if err != nil {
			return err
		}
		return folder.Overlay(w.ctx, id)
	})
}

// superseded returns a test for entries of which the folder has a later version. A file of the cargo is
// none, since its time is by the submitter's clock.
func (w *workplace) superseded(folder *cargo.Folder) (func(cargo.Entry) bool, error) {
	submitted, err := w.store.Merged(cargoHold(w.id))
	original := Times(submitted)
	return func(e cargo.Entry) bool {
		info, err := os.Lstat(filepath.Join(folder.Path(), e.Path))
		return err == nil && e.Kind == cargo.File && info.ModTime().UnixNano() > e.Modified && info.ModTime().UnixNano() != original[e.Path]
	}, err
}

// Times returns when each file of a manifest was modified.
func Times(m cargo.Manifest) map[string]int64 {
	times := make(map[string]int64, len(m))
	for _, e := range m {
		times[e.Path] = e.Modified
	}
	return times
}

// Revise returns a manifest with its times moved, less the entries to omit, which may be nil.
func Revise(store *cargo.Store, id cargo.ID, shift time.Duration, omit func(cargo.Entry) bool) (cargo.ID, error) {
	if id.IsZero() || shift == 0 && omit == nil {
		return id, nil
	}
	m, err := store.Manifest(id)
	if err != nil {
		return id, err
	}
	for i := range m {
		if m[i].Kind == cargo.File || m[i].Modified != 0 {
			m[i].Modified += int64(shift)
		}
	}
	if omit != nil {
		m = slices.DeleteFunc(m, omit)
	}
	return store.Save(m)
}

// Harvest asks for the files of a place that are new since the last delivery.
type Harvest struct {
	Place Place
	Paths []string
}

// Crop is the answer to a Harvest.
type Crop struct {
	Place    Place
	Manifest cargo.ID // to pull; zero if there is nothing
	Receipt  cargo.ID

	Unreadable []string // outputs that were left out
}

// Harvest puts files in the host's store.
func (c *Client) Harvest(ctx context.Context, h Harvest) (Crop, error) {
	return call[Crop](ctx, c, "Harvest", h)
}

// Harvest serves [Client.Harvest].
func (s *Service) Harvest(h Harvest, crop *Crop) error {
	crop.Place = h.Place
	return s.depot.inFolder(h.Place, func(w *workplace, folder *cargo.Folder) (err error) {
		if _, err := os.Stat(folder.Path()); err != nil {
			return unlessMissing(err)
		}
		crop.Manifest, crop.Unreadable, err = folder.Glean(w.ctx, h.Paths)
		crop.Receipt = crop.Manifest
		return err
	})
}

// Delivered says that a crop is safe off the host.
func (c *Client) Delivered(ctx context.Context, crop Crop) error {
	return tell(ctx, c, "Delivered", crop)
}

// Delivered serves [Client.Delivered].
func (s *Service) Delivered(crop Crop, _ *None) error {
	return s.depot.inFolder(crop.Place, func(_ *workplace, folder *cargo.Folder) error { return folder.Delivered(crop.Receipt) })
}
