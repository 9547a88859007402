package cargo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// fetchPrefix begins the name of the folder in which a fetch gathers its files. It is beside them, so that
// they can be moved into place, and it stays after a failure, so that the next fetch goes on from there.
const fetchPrefix = ".charter-fetch"

// Placing says where fetched files go, and what they may replace: a file that went along and has not changed
// since, or one that an earlier fetch put there. All else is local work. It stays, and the fetched file is put
// beside it.
type Placing struct {
	Dir     string
	Sent    ID        // the snapshot of Dir that went along; may be zero
	Since   time.Time // when that was taken
	Earlier []ID      // manifests that have been fetched before
	Force   bool      // replace local work too, though never a folder
	Suffix  string    // for the name of what is put beside local work; it tells this fetch from others in Dir
}

// Placed is what a fetch has done.
type Placed struct {
	Written   int // files and links
	Size      int64
	Same      int // those that were there already
	Conflicts []Conflict
}

// Conflict is local work that has been kept, and where the fetched file or folder is instead.
type Conflict struct{ Path, Beside string }

// Fetch puts a manifest's files in a folder, durably. It deletes nothing, and replaces each file in one step.
// Fetches into one folder take turns.
func (r *Remote) Fetch(ctx context.Context, id ID, how Placing, progress Progress) (*Placed, error) {
	root, err := os.OpenRoot(how.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	turn := flock.New(how.Dir, flock.SetFlag(os.O_RDONLY))
	if _, err := turn.TryLockContext(ctx, shortestTick); err != nil {
		return nil, err
	}
	defer turn.Close()
	how.Suffix = cmp.Or(how.Suffix, ".fetched")
	work := fetchPrefix + how.Suffix
	store, err := Open(filepath.Join(how.Dir, work))
	if err != nil {
		return nil, err
	}

	p := &placer{Placing: how, root: root, store: store}
	m, err := r.pullManifest(ctx, store, id)
	if err != nil {
		return nil, err
	}
	for _, id := range how.Earlier {
		earlier, err := r.pullManifest(ctx, store, id)
		if err != nil {
			return nil, err
		}
		p.earlier = append(p.earlier, earlier)
	}
	if !how.Sent.IsZero() {
		if p.sent, err = r.pullManifest(ctx, store, how.Sent); err != nil {
			return nil, err
		}
	}
	wanted := m.Keep(p.lacks)
	if err := r.pull(ctx, store, wanted.blobs(), progress); err != nil {
		return nil, err
	}
	if err := p.place(ctx, wanted, path.Join(work, asideDir)); err != nil {
		return nil, err
	}
	files, _ := m.Total()
	p.Same = files - p.Written
	return &p.Placed, root.RemoveAll(work)
}

type placer struct {
	Placing
	Placed
	root    *os.Root
	store   *Store
	sent    Manifest
	earlier []Manifest
}

func (p *placer) lacks(e *Entry) bool {
	there, err := stampAt(p.root, e.Path)
	return e.Kind != Gone && (err != nil || !there.matches(e))
}

// place writes all files aside first. So they take one sync, and each decision comes just before its move.
func (p *placer) place(ctx context.Context, m Manifest, staging string) error {
	var files, made Manifest
	for _, e := range m {
		if e.Kind != Dir {
			files = append(files, e)
		}
	}
	if err := errors.Join(p.store.unpackAside(ctx, p.root, staging, files), p.sync()); err != nil {
		return err
	}
	dirs := map[string]string{".": "."} // where each folder has gone; none is a link
	position := 0
	for _, e := range m {
		staged := aside(staging, position)
		if e.Kind != Dir {
			position++
		}
		to, there, same, err := p.choose(&e, path.Join(dirs[path.Dir(e.Path)], path.Base(e.Path)), staged)
		switch {
		case err != nil:
		case e.Kind == Dir:
			if dirs[e.Path] = to; !same {
				if there.Kind != Gone {
					err = p.root.Remove(to)
				}
				err = errors.Join(err, p.root.Mkdir(to, 0o700))
				made = append(made, Entry{Path: to, Kind: Dir, Mode: e.Mode})
			}
		case !same:
			err = p.root.Rename(staged, to)
			p.Written, p.Size = p.Written+1, p.Size+e.Size
		}
		if err != nil {
			return fmt.Errorf("cannot put %q in place: %w", e.Path, err)
		}
	}
	return errors.Join(setDirModes(p.root, made), p.sync())
}

// choose returns the name for an entry, what has that name now, and whether that is as good as the entry.
func (p *placer) choose(e *Entry, name, staged string) (to string, there stamp, same bool, err error) {
	// A repository that a task has made must neither be mixed into the user's nor give git its settings.
	if to = name; strings.EqualFold(path.Base(name), ".git") {
		to += p.Suffix
	}
	for ; ; to += p.Suffix {
		if there, err = stampAt(p.root, to); err != nil {
			return "", there, false, err
		}
		replace := there.Kind == Gone || p.mayReplace(e, there, to != name)
		if there.Kind == e.Kind && (!replace || e.Kind == Link) {
			if same, err = p.same(e, there, to, staged); err != nil {
				return "", there, false, err
			}
		}
		if replace || same {
			if to != name {
				p.Conflicts = append(p.Conflicts, Conflict{name, to})
			}
			return to, there, same, nil
		}
	}
}

func (p *placer) mayReplace(e *Entry, there stamp, beside bool) bool {
	for _, m := range p.earlier {
		if was := m.find(e.Path); was != nil && was.Kind == File && there.matches(was) {
			return true
		}
	}
	if there.Kind == Dir || beside {
		return false
	}
	// A link where a folder is wanted is the user's way to keep it elsewhere.
	was := p.sent.find(e.Path)
	wentAlong := was != nil && there.Kind == e.Kind && (there.matches(was) || was.Kind == Link)
	return p.Force || wentAlong && !there.changedSince(p.Since)
}

// same compares an entry with something of its kind.
func (p *placer) same(e *Entry, there stamp, name, staged string) (bool, error) {
	switch {
	case e.Kind == Dir:
		return true, nil
	case e.Kind == Link:
		target, err := p.root.Readlink(name)
		return target == e.Target, err
	case there.Size != e.Size:
		return false, nil
	}
	local, err := p.checksum(name)
	if err != nil {
		return false, err
	}
	fetched, err := p.checksum(staged)
	return local == fetched, err
}

func (p *placer) checksum(name string) (ID, error) {
	file, err := p.root.Open(name)
	if err != nil {
		return ID{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return ID(hash.Sum(nil)), err
}

func (p *placer) sync() error {
	dir, err := p.root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	return syncAll(dir)
}
