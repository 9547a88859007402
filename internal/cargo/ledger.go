package cargo

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
)

// ledger is what a Folder knows to be safe elsewhere. Its file is a row of pages, each of which amends the last.
type ledger struct {
	page
	path string
	size int64 // of the whole pages in the file
}

type page struct {
	Boot  string
	Base  ID                 // the manifest that is checked out in full
	Known map[string]version // one of kind Gone takes a path out
}

type version struct {
	Stamp    stamp
	Original bool // it came with the checkout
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
func (l *ledger) load(path string) error {
	*l = ledger{path: path, page: page{Known: map[string]version{}}}
	data, err := os.ReadFile(path)
	for rest := bytes.NewReader(data); ; l.size = int64(len(data) - rest.Len()) {
		var p page
		if gob.NewDecoder(rest).Decode(&p) != nil {
			return unlessMissing(err)
		}
		l.amend(p)
	}
}

func (l *ledger) amend(p page) {
	l.Boot, l.Base = p.Boot, p.Base
	for name, v := range p.Known {
		if l.Known[name] = v; v.Stamp.Kind == Gone {
			delete(l.Known, name)
		}
	}
}

func (l *ledger) add(p page) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data.Bytes(), l.size)
	if err == nil && !l.begun() { // without its first page, the folder would be filled afresh
		err = errors.Join(file.Sync(), syncDir(filepath.Dir(l.path)))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	l.size += int64(data.Len())
	l.amend(p)
	return nil
}

func (l *ledger) remove() error {
	if err := unlessMissing(os.Remove(l.path)); err != nil {
		return err
	}
	return l.load(l.path)
}
