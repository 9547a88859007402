package cargo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// harvest is a manifest that has been put in the store and not yet delivered.
type harvest struct {
	known map[string]version // what its delivery settles
	made  []ID               // the blobs that the store has only for its sake
	at    time.Time
}

// Harvest puts in the store what has changed under some paths or patterns, and has not been delivered. It
// returns the zero ID if nothing has, and has then read and written nothing: the cost is one stat for each
// file under the paths. So let one harvest serve all the tasks that ended before it began.
//
// A harvest that is never delivered loses nothing, since the next takes the same files. If the store has no
// room, the harvest is served from the files themselves, by this Store value only; should they change
// meanwhile, its transfer fails, and a new harvest is needed.
func (f *Folder) Harvest(ctx context.Context, paths []string) (ID, error) {
	return f.harvest(ctx, paths, nil)
}

// Glean is Harvest, but leaves out what it has no permission to read, and names that.
func (f *Folder) Glean(ctx context.Context, paths []string) (_ ID, unreadable []string, _ error) {
	denied := map[string]bool{}
	id, err := f.harvest(ctx, paths, denied)
	return id, slices.Sorted(maps.Keys(denied)), err
}

func (f *Folder) harvest(ctx context.Context, paths []string, denied map[string]bool) (ID, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	selected := selectPaths(paths)
	s := f.scan(denied)
	s.follow = func(link string) bool { return s.carriesTarget(link, selected, f.isTasksWork) }
	m, err := f.look(ctx, s, selected, func(version) bool { return true })
	if err != nil {
		return ID{}, err
	}
	f.ledger.walk(".", selected, func(name string) {
		if _, there := s.found[name]; !there && !s.hides(name) {
			m, s.found[name] = append(m, Entry{Path: name, Kind: Gone, Modified: f.ledger.Known[name].Given}), stamp{Kind: Gone}
		}
	})
	if len(m) == 0 {
		return ID{}, nil
	}
	for i := range m {
		m[i].origin = f.ledger.Origin
	}
	m.sort()
	taken, err := f.gather(ctx, m, s.found, true)
	if err != nil {
		return ID{}, err
	}
	return taken.ID, nil
}

func (f *Folder) scan(denied map[string]bool) *scan {
	return &scan{top: f.Path(), throughLinks: true, found: map[string]stamp{}, denied: denied}
}

func (f *Folder) isTasksWork(name string, now stamp) bool {
	was := f.ledger.Known[name]
	return !was.Original || was.Stamp != now
}

// look lists what is selected, less the known versions that are to be left out.
func (f *Folder) look(ctx context.Context, s *scan, selected selection, leave func(version) bool) (Manifest, error) {
	if err := s.walk(ctx, ".", selected); err != nil {
		return nil, err
	}
	return s.manifest(func(name string, now stamp) bool {
		was, known := f.ledger.Known[name]
		return (!known || was.Stamp != now || !leave(was)) && selected.at(name).all()
	})
}

// gather stores a manifest and its content. A file that a task removes or cuts short meanwhile is left out.
func (f *Folder) gather(ctx context.Context, m Manifest, stamps map[string]stamp, settles bool) (*Snapshot, error) {
	h := &harvest{known: make(map[string]version, len(m))}
	for i := range m {
		h.known[m[i].Path] = version{Stamp: stamps[m[i].Path], Given: f.ledger.Known[m[i].Path].Given}
	}
	settle(newest(h.known))

	s, lost, err := f.copyToStore(ctx, m, h)
	if err != nil {
		// Most likely the disk is full, and only the delivery of these files will lead to room.
		if s, lost, err = takeSnapshot(ctx, f.Path(), m, nil); err != nil {
			return nil, err
		}
		f.store.lent.Store(s.ID, s)
	}
	id := s.ID
	for name := range lost {
		delete(h.known, name)
	}
	if !settles {
		h.known = nil
	}
	if earlier := f.pending[id]; earlier != nil {
		h.made = append(h.made, earlier.made...)
		if !settles {
			h.known = earlier.known
		}
	}
	h.at, f.pending[id] = time.Now(), h
	return s, nil
}

func (f *Folder) copyToStore(ctx context.Context, m Manifest, h *harvest) (*Snapshot, map[string]bool, error) {
	var mu sync.Mutex
	in := f.store.newIntake()
	keep := func(id ID, blob []byte) error {
		added, err := in.keep(id, blob)
		if added {
			mu.Lock()
			h.made = append(h.made, id)
			mu.Unlock()
		}
		return err
	}
	s, lost, err := takeSnapshot(ctx, f.Path(), m, keep)
	if err == nil {
		err = keep(s.ID, s.encoded)
	}
	if err = errors.Join(err, in.commit()); err != nil {
		return nil, nil, errors.Join(err, f.store.discard(h.made, time.Now()))
	}
	return s, lost, nil
}

// Delivered says that a harvest or a capture is safe elsewhere. The store gives up its copy, and the files of a
// harvest are not harvested again until they change. An ID that is not waiting is ignored.
func (f *Folder) Delivered(id ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	h := f.pending[id]
	if h == nil {
		return nil
	}
	if len(h.known) > 0 {
		if err := f.ledger.add(page{Boot: f.boot, Base: f.ledger.Base, Known: h.known}); err != nil {
			return err
		}
	}
	return f.forget(id)
}

func (f *Folder) forget(id ID) error {
	h := f.pending[id]
	delete(f.pending, id)
	f.store.lent.Delete(id)
	return f.store.discard(h.made, h.at)
}
