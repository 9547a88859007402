package cargo

import (
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
)

// Kind says what is at a path.
type Kind byte

// The kinds of entry. Sockets, pipes and devices do not travel.
const (
	File Kind = iota
	Dir
	Link
	Gone // it was in an earlier harvest, and has been removed
)

// Entry is one name in a folder.
type Entry struct {
	Path     string // relative, with slashes; any bytes but NUL
	Kind     Kind
	Mode     fs.FileMode // permission bits only
	Modified int64       // of a file, in nanoseconds since 1970; of a removal, that of the version that its folder had been given
	Size     int64       // of a file
	Target   string      // of a link
	parts    []part
	origin   int64 // of the folder that it was harvested from; zero if it overrides all others
}

// part is a stretch of a blob. A file is its parts, end to end.
type part struct {
	blob         ID
	offset, size int64
}

// Manifest lists a folder, or changes to one. It is sorted by path, and the folder above each entry is in it.
type Manifest []Entry

// Total returns how many files and links m lists, and their size.
func (m Manifest) Total() (files int, size int64) {
	for i := range m {
		if m[i].Kind == File || m[i].Kind == Link {
			files++
			size += m[i].Size
		}
	}
	return files, size
}

// blobs returns those that m needs, each once, in the order of first use.
func (m Manifest) blobs() []ID {
	var ids []ID
	seen := map[ID]bool{}
	for i := range m {
		for _, p := range m[i].parts {
			if !seen[p.blob] {
				seen[p.blob] = true
				ids = append(ids, p.blob)
			}
		}
	}
	return ids
}

func (m Manifest) sort() {
	slices.SortFunc(m, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
}

// Within returns the files, folders and links of m, moved into a private folder.
func (m Manifest) Within(dir string) Manifest {
	var moved Manifest
	for _, e := range m {
		if e.Path = path.Join(dir, e.Path); e.Kind != Gone {
			moved = append(moved, e)
		}
	}
	if len(moved) == 0 {
		return nil
	}
	for ; dir != "."; dir = path.Dir(dir) {
		moved = slices.Insert(moved, 0, Entry{Path: dir, Kind: Dir, Mode: 0o700})
	}
	return moved
}

// Has reports whether m lists a path.
func (m Manifest) Has(name string) bool { return m.find(name) != nil }

// find returns the entry at a path, or nil.
func (m Manifest) find(name string) *Entry {
	i, found := slices.BinarySearchFunc(m, name, func(e Entry, name string) int { return strings.Compare(e.Path, name) })
	if !found {
		return nil
	}
	return &m[i]
}

// parents yields the folders above a path, from the nearest, without the top.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if !yield(dir) {
				return
			}
		}
	}
}
