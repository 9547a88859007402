package cargo

import (
	"context"
	"errors"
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
// A harvest that is never delivered loses nothing, since the next takes the same files.
func (f *Folder) Harvest(ctx context.Context, paths []string) (ID, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	selected := selectPaths(paths)
	s, m, err := f.look(ctx, selected, func(version) bool { return true })
	if err != nil {
		return ID{}, err
	}
	for name := range f.ledger.Known {
		if _, there := s.found[name]; !there && selected.at(name).all() {
			m, s.found[name] = append(m, Entry{Path: name, Kind: Gone}), stamp{Kind: Gone}
		}
	}
	if len(m) == 0 {
		return ID{}, nil
	}
	m.sort()
	return f.gather(ctx, m, s.found, true)
}

// Capture puts in the store all under some paths or patterns that is not as the checkout left it, whether
// delivered or not. With an Overlay, it takes a checkpoint to another host.
func (f *Folder) Capture(ctx context.Context, paths []string) (ID, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s, m, err := f.look(ctx, selectPaths(paths), func(v version) bool { return v.Original })
	if err != nil {
		return ID{}, err
	}
	return f.gather(ctx, m, s.found, false)
}

// look lists what is selected, less the known versions that are to be left out.
func (f *Folder) look(ctx context.Context, selected selection, leave func(version) bool) (*scan, Manifest, error) {
	s := &scan{top: f.Path(), found: map[string]stamp{}}
	if err := s.walk(ctx, ".", selected); err != nil {
		return nil, nil, err
	}
	m, err := s.manifest(func(name string, now stamp) bool {
		was, known := f.ledger.Known[name]
		return (!known || was.Stamp != now || !leave(was)) && selected.at(name).all()
	})
	return s, m, err
}

// gather stores a manifest and its content. A file that a task removes or cuts short meanwhile is left out.
func (f *Folder) gather(ctx context.Context, m Manifest, stamps map[string]stamp, settles bool) (ID, error) {
	h := &harvest{known: make(map[string]version, len(m))}
	for i := range m {
		h.known[m[i].Path] = version{Stamp: stamps[m[i].Path]}
	}
	settle(newest(h.known))

	var mu sync.Mutex
	in := f.store.newIntake()
	keep := func(id ID, _ *recipe, blob []byte) error {
		added, err := in.keep(id, blob)
		if added {
			mu.Lock()
			h.made = append(h.made, id)
			mu.Unlock()
		}
		return err
	}
	lost, err := pack(ctx, f.Path(), m, keep)
	var id ID
	if err == nil {
		var data []byte
		id, data = slices.DeleteFunc(m, func(e Entry) bool { return lost[e.Path] }).seal()
		err = keep(id, nil, data)
	}
	if err = errors.Join(err, in.commit()); err != nil {
		return ID{}, errors.Join(err, f.store.discard(h.made, time.Now()))
	}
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
	return id, nil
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
	return f.store.discard(h.made, h.at)
}
