package cargo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// Folder is where tasks work: a checkout of a manifest, and what they have made of it. It is safe for
// concurrent use, but only one Folder, in one process, may have a path at a time.
type Folder struct {
	store *Store
	dir   string
	boot  string

	mu      sync.Mutex
	ledger  ledger
	pending map[ID]*harvest
}

// What is in a Folder's own folder.
const (
	filesDir   = "files"
	asideDir   = "aside"
	ledgerFile = "ledger"
)

// OpenFolder returns the work folder that is kept in dir, which need not exist yet. Boot must differ each time
// that the machine starts: a checkout is not synced, so after a restart it is looked over.
func (s *Store) OpenFolder(dir, boot string) (*Folder, error) {
	f := &Folder{store: s, dir: dir, boot: boot, pending: map[ID]*harvest{}}
	if err := f.ledger.load(filepath.Join(dir, ledgerFile)); err != nil {
		return nil, err
	}
	if f.ledger.Boot != "" && f.ledger.Boot != boot {
		return f, f.dropTorn()
	}
	return f, nil
}

// Path returns the folder in which tasks run.
func (f *Folder) Path() string { return FolderPath(f.dir) }

// FolderPath returns the Path of the Folder that is kept in dir.
func FolderPath(dir string) string { return filepath.Join(dir, filesDir) }

// Has reports whether a manifest has been checked out, so that its content need not be sent.
func (f *Folder) Has(id ID) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger.Base == id
}

// Checkout fills the folder from a manifest in the store. It does nothing if that has been done. After a
// restart of the machine it puts back what is missing, and leaves the tasks' work alone.
func (f *Folder) Checkout(ctx context.Context, id ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ledger.Base == id {
		return nil
	}
	m, err := f.store.Whole(id)
	if err != nil {
		return err
	}
	var known map[string]version
	if f.ledger.begun() {
		known, err = f.lay(ctx, m, func(_ *Entry, there stamp) bool { return there.Kind == Gone })
	} else {
		known, err = f.fill(ctx, m)
	}
	if err != nil {
		return err
	}
	for name, v := range known {
		v.Original = true
		known[name] = v
	}
	settle(newest(known))
	return f.ledger.add(page{Boot: f.boot, Base: id, Known: known})
}

func (f *Folder) fill(ctx context.Context, m Manifest) (map[string]version, error) {
	if err := errors.Join(removeAll(f.Path()), os.MkdirAll(f.Path(), 0o700)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(f.Path())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	stamps, err := f.store.unpack(ctx, root, m)
	known := make(map[string]version, len(stamps))
	for i, s := range stamps {
		if m[i].Kind != Gone {
			known[m[i].Path] = version{Stamp: s}
		}
	}
	return known, err
}

// Overlay lays a manifest in the store over a checkout: a checkpoint, or what other hosts have made. Each file
// is replaced in one step, and is not harvested unless it changes again.
func (f *Folder) Overlay(ctx context.Context, id ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, err := f.store.Whole(id)
	if err != nil {
		return err
	}
	known, err := f.lay(ctx, m, func(e *Entry, there stamp) bool { return !there.matches(e) })
	if err != nil || len(known) == 0 {
		return err
	}
	for name, v := range known {
		v.Given = m.find(name).Modified
		known[name] = v
	}
	settle(newest(known))
	return f.ledger.add(page{Boot: f.boot, Base: f.ledger.Base, Known: known})
}

// matches reports whether what has a stamp is taken to be an entry, unread. A link never is.
func (s stamp) matches(e *Entry) bool {
	return s.Kind == e.Kind && (e.Kind == Dir || e.Kind == File && s.Size == e.Size && s.Modified == e.Modified && s.Mode == e.Mode)
}

// lay writes the entries that are to replace what is there, and returns their versions.
func (f *Folder) lay(ctx context.Context, m Manifest, replace func(*Entry, stamp) bool) (map[string]version, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	known := map[string]version{}
	var dirs, files Manifest
	isDir := map[string]bool{filesDir: true}
	for _, e := range m {
		name := e.Path
		if e.Path = path.Join(filesDir, name); e.Kind == Gone {
			// Only a file as this folder last knew it: anything newer is another task's work.
			there, err := stampAt(root, e.Path)
			if err == nil && there.Kind != Gone && there.Kind != Dir && there == f.ledger.Known[name].Stamp && replace(&e, there) {
				if err := root.Remove(e.Path); err != nil {
					return nil, err
				}
				known[name] = version{}
			}
			continue
		}
		if !isDir[path.Dir(e.Path)] {
			continue
		}
		there, err := stampAt(root, e.Path)
		switch {
		case err != nil:
		case !replace(&e, there):
			isDir[e.Path] = there.Kind == Dir
			continue
		case e.Kind == Dir:
			dirs, isDir[e.Path] = append(dirs, e), true
			err = errors.Join(unlessMissing(root.Remove(e.Path)), root.Mkdir(e.Path, 0o700))
		default:
			if files = append(files, e); there.Kind == Dir {
				err = root.RemoveAll(e.Path)
			}
		}
		if err != nil {
			return nil, err
		}
		known[name] = version{}
	}
	if err := f.store.unpackAside(ctx, root, asideDir, files); err != nil {
		return nil, err
	}
	for i := range files {
		if err := root.Rename(aside(asideDir, i), files[i].Path); err != nil {
			return nil, err
		}
	}
	if err := setDirModes(root, dirs); err != nil {
		return nil, err
	}
	for name := range known {
		now, err := stampAt(root, path.Join(filesDir, name))
		if err != nil {
			return nil, err
		}
		known[name] = version{Stamp: now}
	}
	return known, nil
}

// dropTorn removes the files that a crash of the machine cut short, so that they are not taken for new work.
func (f *Folder) dropTorn() error {
	if err := os.MkdirAll(f.Path(), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.Path())
	if err != nil {
		return err
	}
	defer root.Close()
	lost := map[string]version{}
	for name, was := range f.ledger.Known {
		now, err := stampAt(root, name)
		if err != nil {
			continue // a task has put it out of reach
		}
		torn := now.Kind == File && now != was.Stamp && now.Changed <= was.Stamp.Changed
		if torn {
			if err := root.Remove(name); err != nil {
				return err
			}
		}
		if torn || now.Kind == Gone {
			lost[name] = version{Stamp: stamp{Kind: Gone}}
		}
	}
	return f.ledger.add(page{Boot: f.boot, Known: lost})
}

// Remove removes the folder and all that is in it. The Folder is then as new.
func (f *Folder) Remove() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The ledger goes first, so that half a folder is never taken for a checkout.
	if err := f.ledger.remove(); err != nil {
		return err
	}
	var err error
	for id := range f.pending {
		err = errors.Join(err, f.forget(id))
	}
	return errors.Join(err, removeAll(f.dir))
}

// removeAll removes folders that forbid writing too.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll says what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
