package cargo

import (
	"bytes"
	"encoding/gob"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// ledger is what a Folder knows to be safe elsewhere. Its file is a row of pages, each of which amends the last.
type ledger struct {
	page
	seen   map[string]bool            // every path that has been known
	within map[string]map[string]bool // the known names in each folder
	file   string
	size   int64 // of the whole pages in the file
}

type page struct {
	Origin int64 // tells this folder's harvests from those of others
	Boot   string
	Base   ID                 // the manifest that is checked out in full
	Known  map[string]version // one of kind Gone takes a path out
}

type version struct {
	Stamp    stamp
	Original bool  // it came with the checkout
	Given    int64 // the time of modification with which an overlay last brought it, if one has
}

func newest(versions map[string]version) (changed int64) {
	for _, v := range versions {
		changed = max(changed, v.Stamp.Changed)
	}
	return changed
}

// begun reports whether a checkout has ever been finished, so that tasks may have worked in the folder.
func (l *ledger) begun() bool { return l.size > 0 }

// load reads up to the first page that is not whole. To forget a page is safe: files are harvested again.
func (l *ledger) load(file string) error {
	*l = ledger{file: file, seen: map[string]bool{}, within: map[string]map[string]bool{}, page: page{Origin: rand.Int64() | 1, Known: map[string]version{}}}
	data, err := os.ReadFile(file)
	for rest := bytes.NewReader(data); ; l.size = int64(len(data) - rest.Len()) {
		var p page
		if gob.NewDecoder(rest).Decode(&p) != nil {
			return unlessMissing(err)
		}
		l.amend(p)
	}
}

func (l *ledger) amend(p page) {
	l.Origin, l.Boot, l.Base = p.Origin, p.Boot, p.Base
	for name, v := range p.Known {
		dir, base := path.Dir(name), path.Base(name)
		if v.Stamp.Kind == Gone {
			delete(l.Known, name)
			delete(l.within[dir], base)
			continue
		}
		if l.within[dir] == nil {
			l.within[dir] = map[string]bool{}
		}
		l.Known[name], l.within[dir][base], l.seen[name] = v, true, true
	}
}

// walk visits the known paths that are selected in a folder, without a look at the others.
func (l *ledger) walk(dir string, selected selection, visit func(name string)) {
	names, few := selected.names()
	if !few {
		names = slices.Collect(maps.Keys(l.within[dir]))
	}
	for _, base := range names {
		if beneath := selected.within(base); len(beneath) > 0 && l.within[dir][base] {
			name := path.Join(dir, base)
			if beneath.all() {
				visit(name)
			}
			l.walk(name, beneath, visit)
		}
	}
}

// add fails only for the first page, without which the folder would be filled afresh. A full disk may cost
// later ones, and must not keep a harvest from being settled.
func (l *ledger) add(p page) error {
	p.Origin = l.Origin
	if err := l.write(p); err != nil && !l.begun() {
		return err
	}
	l.amend(p)
	return nil
}

func (l *ledger) write(p page) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return err
	}
	file, err := os.OpenFile(l.file, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data.Bytes(), l.size)
	if err == nil && !l.begun() {
		err = errors.Join(file.Sync(), syncDir(filepath.Dir(l.file)))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Truncate(l.file, l.size))
	}
	l.size += int64(data.Len())
	return nil
}

func (l *ledger) remove() error {
	if err := unlessMissing(os.Remove(l.file)); err != nil {
		return err
	}
	return l.load(l.file)
}
