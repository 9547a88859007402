package depot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"charter/internal/cargo"
	"charter/internal/runner/settle"
)

// retakes is how often a file that was rewritten while it was read is read again, by itself.
const retakes = 3

var errMoved = errors.New("the checkpoint has changed since it was saved")

// Moved reports whether a Capture has failed because the task has gone on to write another save.
func Moved(err error) bool { return strings.Contains(err.Error(), errMoved.Error()) }

// Capture asks for one rank's share of a checkpoint.
type Capture struct {
	Own   Place    // its $CHARTER_CHECKPOINT
	Paths []string // in the work folder; empty if the task does not run there

	// For a task that may be writing, or was cut short: the area must be at the version before and after.
	Checked bool
	Area    settle.Area
	Version settle.Version
}

// Share is the answer to a Capture. Each of its crops is laid over the one before.
type Share struct{ Own, Folder []Crop }

// Capture puts a share in the host's store, where the task cannot change it.
func (c *Client) Capture(ctx context.Context, capture Capture) (Share, error) {
	return call[Share](ctx, c, "Capture", capture)
}

// Capture serves [Client.Capture]. The save has settled by then, so a file that goes with it and only
// grows, such as a trajectory, is at least as long as the save takes it to be.
func (s *Service) Capture(c Capture, share *Share) (err error) {
	check := func() error {
		if c.Checked && c.Area.Look().Version() != c.Version {
			return errMoved
		}
		return nil
	}
	if err = check(); err != nil {
		return err
	}
	share.Own, err = s.depot.capture(c.Own, []string{"."}, c.Checked)
	if err == nil {
		share.Folder, err = s.depot.capture(WorkFolder(c.Own.Job), c.Paths, c.Checked)
	}
	if err = errors.Join(err, check()); err != nil {
		for _, crop := range append(share.Own, share.Folder...) {
			_ = s.Delivered(crop, nil) // or the room is freed when the job is cleared
		}
	}
	return err
}

func (d *Depot) capture(place Place, paths []string, strict bool) (crops []Crop, _ error) {
	err := d.inFolder(place, func(w *workplace, folder *cargo.Folder) (err error) {
		if _, err := os.Stat(folder.Path()); err != nil {
			return unlessMissing(err)
		}
		for len(paths) > 0 && len(crops) <= retakes {
			var id cargo.ID
			if id, paths, err = folder.Capture(w.ctx, paths); err != nil {
				return err
			}
			crop := Crop{Place: place, Manifest: id, Receipt: id}
			// With no room on the disk for this, a checkpoint with too much in it is better than none.
			if lean, err := Revise(w.store, id, 0, w.madeBySetup(folder)); err == nil {
				crop.Manifest = lean
			}
			crops = append(crops, crop)
		}
		if strict && len(paths) > 0 {
			return fmt.Errorf("%q is rewritten faster than it can be read", paths[0])
		}
		return nil
	})
	return crops, err
}

// Rewind asks for a path in the work folder to be as a checkpoint has it.
type Rewind struct {
	Load // the zero ID for no checkpoint
	Path string
}

// Rewind undoes what an earlier attempt did on this host after a checkpoint that has been pushed, such as half
// of the next. An Overlay of the checkpoint must follow.
func (c *Client) Rewind(ctx context.Context, rewind Rewind) error {
	return tell(ctx, c, "Rewind", rewind)
}

// Rewind serves [Client.Rewind].
func (s *Service) Rewind(r Rewind, _ *None) error {
	return s.depot.inFolder(r.Place, func(w *workplace, folder *cargo.Folder) (err error) {
		var saved cargo.Manifest
		if !r.Manifest.IsZero() {
			if saved, err = w.store.Manifest(r.Manifest); err != nil {
				return err
			}
		}
		paths, present, setups := []string{r.Path}, saved.Within("."), w.madeBySetup(folder)
		bySetup := func(e cargo.Entry) bool { return setups != nil && setups(e) }
		if err := folder.Prune(w.ctx, paths, func(e cargo.Entry) bool { return present.Has(e.Path) || bySetup(e) }); err != nil {
			return err
		}
		submitted, err := w.store.Merged(cargoHold(w.id))
		if err != nil {
			return err
		}
		id, err := w.store.Save(submitted.Under(paths).Keep(func(e *cargo.Entry) bool { return !saved.Has(e.Path) && !bySetup(*e) }))
		if err != nil {
			return err
		}
		return folder.Overlay(w.ctx, id)
	})
}
