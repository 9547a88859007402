package cargo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// asGiven is the origin, in a capture, of an entry that is as an overlay left it.
const asGiven = 1

// Capture puts in the store all under some paths or patterns that is not as the checkout left it, whether
// delivered or not, and what has been removed. With an Overlay, it takes a checkpoint to another host.
//
// It also names the files that changed meanwhile, other than by growing. What it has of those may be torn.
func (f *Folder) Capture(ctx context.Context, paths []string) (_ ID, rewritten []string, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	selected := selectPaths(paths)
	s := f.scan(nil)
	m, err := f.look(ctx, s, selected, isOriginal)
	if err != nil {
		return ID{}, nil, err
	}
	for i, e := range m {
		if was, known := f.ledger.Known[e.Path]; known && was.Given == e.Modified && was.Stamp == s.found[e.Path] {
			m[i].origin = asGiven
		}
	}
	for name := range f.ledger.seen {
		if _, there := s.found[name]; !there && selected.at(name).all() && !s.hasLinkAbove(name) {
			m = append(m, Entry{Path: name, Kind: Gone})
		}
	}
	m.sort()
	taken, err := f.gather(ctx, m, s.found, false)
	if err != nil {
		return ID{}, nil, err
	}
	for _, e := range m {
		if e.Kind == File && !f.stillBegins(ctx, e.Path, s.found[e.Path], taken.manifest.find(e.Path)) {
			rewritten = append(rewritten, e.Path)
		}
	}
	return taken.ID, rewritten, nil
}

func isOriginal(v version) bool { return v.Original }

// stillBegins reports whether a file begins with what was taken of it, which is nil if it was cut short.
func (f *Folder) stillBegins(ctx context.Context, name string, was stamp, taken *Entry) bool {
	name = filepath.Join(f.Path(), name)
	if info, err := os.Stat(name); taken == nil || err != nil || stampOf(info).Kind != File {
		return false
	} else if stampOf(info) == was {
		return true
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	content, then, now := reader{store: f.store}, sha256.New(), sha256.New()
	defer content.close()
	_, err = io.CopyN(now, file, taken.Size)
	return err == nil && content.copy(ctx, then, taken) == nil && bytes.Equal(then.Sum(nil), now.Sum(nil))
}

// Join returns what the captures of several folders come to, which were all given the same files. A change
// or a removal in one holds against the others' untouched copies, and the later of two changes holds.
func Join(captures ...Manifest) Manifest {
	entries := slices.Concat(captures...)
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(b.origin, a.origin), cmp.Compare(a.Modified, b.Modified))
	})
	for i := range entries {
		entries[i].origin = 0
	}
	h := history{}
	h.add(entries)
	return h.latest()
}

// Prune removes what tasks have made or changed under some paths or patterns, unless it is to be spared. The
// folders that those name stay, as does what is beyond a link.
func (f *Folder) Prune(ctx context.Context, paths []string, spare func(Entry) bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	selected, s := selectPaths(paths), f.scan(nil)
	m, err := f.look(ctx, s, selected, isOriginal)
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(m) {
		inner := selected.all() || selected.at(path.Dir(e.Path)).all()
		if spare(e) || e.Kind == Dir && !inner || s.hasLinkAbove(e.Path) {
			continue
		}
		if err := os.Remove(filepath.Join(f.Path(), e.Path)); e.Kind != Dir && unlessMissing(err) != nil { // a folder may not be empty
			return err
		}
	}
	return nil
}
