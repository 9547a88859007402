package depot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"charter/internal/cargo"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/runner/proc"
)

// cache is what a host keeps of finished jobs' content, so that the next submit need not send it.
var cache = cargo.Cache{Size: 10 << 30, Age: 7 * 24 * time.Hour, Grace: 10 * time.Minute}

// Place names one of a job's folders on a host.
type Place struct {
	Job  job.ID
	Name string
}

// WorkFolder is the place in which a job's tasks run.
func WorkFolder(id job.ID) Place { return Place{id, "folder"} }

// SaveFolder is the place that is a task's $CHARTER_CHECKPOINT.
func SaveFolder(id job.ID, step, index int) Place {
	return Place{id, fmt.Sprintf("%d.%d", step, index)}
}

// Path returns where a place's files are, in a depot's home.
func (p Place) Path(home string) string { return cargo.FolderPath(p.dir(home)) }

func (p Place) dir(home string) string { return filepath.Join(jobDir(home, p.Job), p.Name) }

func workDir(home string) string { return filepath.Join(home, "work") }

func jobDir(home string, id job.ID) string {
	return filepath.Join(workDir(home), fmt.Sprint(int64(id)))
}

// A job's cargo is in one hold from when it is expected, and in another once tasks may run in its folder.
func cargoHold(id job.ID) string  { return id.Hold("cargo") }
func filledHold(id job.ID) string { return id.Hold("filled") }

// workplace is all that a depot has of one job.
type workplace struct {
	*Depot
	id     job.ID
	ctx    context.Context // ends when the job is cleared or the depot closed
	cancel context.CancelFunc
	users  sync.WaitGroup

	mu      sync.Mutex
	folders map[Place]*cargo.Folder
}

// inWorkplace calls use, which Close and Clear will wait for.
func (d *Depot) inWorkplace(id job.ID, use func(*workplace) error) error {
	d.mu.Lock()
	if d.open.Err() != nil {
		d.mu.Unlock()
		return errors.New("the link to the host is closing")
	}
	w := d.jobs[id]
	if w == nil {
		w = &workplace{Depot: d, id: id, folders: map[Place]*cargo.Folder{}}
		w.ctx, w.cancel = context.WithCancel(d.open)
		d.jobs[id] = w
	}
	w.users.Add(1)
	d.mu.Unlock()
	defer w.users.Done()
	return use(w)
}

// inFolder is inWorkplace for one place.
func (d *Depot) inFolder(place Place, use func(*workplace, *cargo.Folder) error) error {
	return d.inWorkplace(place.Job, func(w *workplace) error {
		folder, err := w.folder(place)
		if err != nil {
			return err
		}
		return use(w, folder)
	})
}

func (w *workplace) folder(place Place) (*cargo.Folder, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if folder := w.folders[place]; folder != nil {
		return folder, nil
	}
	folder, err := w.openFolder(place)
	if err == nil {
		w.folders[place] = folder
	}
	return folder, err
}

func (d *Depot) openFolder(place Place) (*cargo.Folder, error) {
	boot, err := proc.BootID()
	if err != nil {
		return nil, err
	}
	return d.store.OpenFolder(place.dir(d.home), boot)
}

// HasWork reports whether a home holds work folders.
func HasWork(home string) bool { return len(jobsIn(workDir(home))) > 0 }

func jobsIn(dir string) (ids []job.ID) {
	entries, _ := os.ReadDir(dir) // what cannot be listed now is cleared another time
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			ids = append(ids, job.ID(id))
		}
	}
	return ids
}

// Jobs returns the jobs of which there is something to clear.
func (c *Client) Jobs(ctx context.Context) ([]job.ID, error) {
	return call[[]job.ID](ctx, c, "Jobs", None{})
}

// Jobs serves [Client.Jobs].
func (s *Service) Jobs(_ None, ids *[]job.ID) error {
	d := s.depot
	if *ids = jobsIn(workDir(d.home)); d.remote {
		*ids = append(*ids, jobsIn(filepath.Dir(runner.LogFolder(d.home, 0)))...)
	}
	*ids = slices.Compact(slices.Sorted(slices.Values(*ids)))
	return nil
}

// Clear stops a job's set-up and removes its folders, and its logs unless they are the server's own.
func (c *Client) Clear(ctx context.Context, id job.ID) error { return tell(ctx, c, "Clear", id) }

// Clear serves [Client.Clear].
func (s *Service) Clear(id job.ID, _ *None) error {
	d := s.depot
	d.mu.Lock()
	old := d.jobs[id]
	delete(d.jobs, id)
	d.mu.Unlock()
	if old != nil {
		old.cancel()
		old.users.Wait()
	}
	err := errors.Join(stopErrand(jobDir(d.home, id)), d.removeWork(id))
	if !d.remote {
		return err
	}
	err = errors.Join(err, os.RemoveAll(runner.LogFolder(d.home, id)))
	return errors.Join(err, d.store.Release(cargoHold(id)), d.store.Release(filledHold(id)), d.store.Sweep(cache))
}

// removeWork leaves each place to its Folder, which also copes with folders that forbid writing.
func (d *Depot) removeWork(id job.ID) error {
	entries, _ := os.ReadDir(jobDir(d.home, id)) // RemoveAll says what is in the way
	for _, entry := range entries {
		if folder, err := d.openFolder(Place{id, entry.Name()}); err == nil && entry.IsDir() {
			_ = folder.Remove()
		}
	}
	return os.RemoveAll(jobDir(d.home, id))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
