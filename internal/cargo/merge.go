package cargo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Merged returns what the harvests in a hold come to, the later over the earlier. See [Store.Save].
func (s *Store) Merged(name string) (Manifest, error) {
	h, err := s.history(name)
	return h.latest(), err
}

// Rivals returns the files and folders that Merged leaves out because another folder has since made something else of that
// name. Each is given the name with ".other1" or so added. The folders above them are not listed.
func (s *Store) Rivals(ctx context.Context, name string) (rivals []Rival, err error) {
	h, err := s.history(name)
	if err != nil {
		return nil, err
	}
	for _, winner := range h.latest() {
		versions, number := h[winner.Path], 0
		for _, e := range versions[:len(versions)-1] {
			if e.Kind == Link {
				continue
			}
			if same, err := s.sameContent(ctx, &e, &winner); err != nil {
				return nil, err
			} else if same {
				continue
			}
			for len(h[e.Path]) > 0 {
				number++
				e.Path = fmt.Sprint(winner.Path, ".other", number)
			}
			h[e.Path], rivals = []Entry{e}, append(rivals, Rival{winner.Path, e})
			if e.Kind == Dir {
				for _, inner := range h.beneath(winner.Path).latest().Within(e.Path) {
					if strings.HasPrefix(inner.Path, e.Path+"/") {
						rivals = append(rivals, Rival{winner.Path, inner})
					}
				}
				break // they are those of all who made a folder
			}
		}
	}
	return rivals, nil
}

// Rival is another version of the file at Of.
type Rival struct {
	Of string
	Entry
}

// With returns m and some rivals of its files.
func (m Manifest) With(rivals []Rival) Manifest {
	m = slices.Clone(m)
	for _, rival := range rivals {
		m = append(m, rival.Entry)
	}
	m.sort()
	return m
}

// Beneath returns m with another manifest laid over it.
func (m Manifest) Beneath(upper Manifest) Manifest {
	h := history{}
	for _, e := range slices.Concat(m, upper) {
		h[e.Path] = []Entry{e}
	}
	return h.latest()
}

// Without returns m less the files that another manifest has as modified after a time.
func (m Manifest) Without(other Manifest, after time.Time) Manifest {
	return m.Keep(func(e *Entry) bool {
		later := other.find(e.Path)
		return later == nil || later.Modified <= after.UnixNano()
	})
}

func (s *Store) sameContent(ctx context.Context, a, b *Entry) (bool, error) {
	if a.Kind != b.Kind || a.Size != b.Size || slices.Equal(a.parts, b.parts) {
		return a.Kind == b.Kind && a.Size == b.Size, nil
	}
	content := reader{store: s}
	defer content.close()
	var sums [2]ID
	for i, e := range []*Entry{a, b} {
		hash := sha256.New()
		if err := content.copy(ctx, hash, e); err != nil {
			return false, err
		}
		sums[i] = ID(hash.Sum(nil))
	}
	return sums[0] == sums[1], nil
}

// history has, for each path, the last version from each folder, oldest first.
type history map[string][]Entry

func (s *Store) history(hold string) (history, error) {
	ids, err := s.Held(hold)
	if err != nil {
		return nil, err
	}
	h := history{}
	for _, id := range ids {
		m, err := s.Manifest(id)
		if err != nil {
			return nil, err
		}
		h.add(m)
	}
	return h, nil
}

// beneath returns the history of what is in a folder.
func (h history) beneath(dir string) history {
	inner := history{}
	for name, versions := range h {
		if rest, found := strings.CutPrefix(name, dir+"/"); found {
			for _, e := range versions {
				e.Path = rest
				inner[rest] = append(inner[rest], e)
			}
		}
	}
	return inner
}

// add lets a folder take back only what it has made itself, or been given: to remove an input there says nothing
// of what another has made under that name.
func (h history) add(changes Manifest) {
	for _, e := range changes {
		versions := h[e.Path]
		if e.Kind == Gone && e.origin == 0 && len(versions) > 0 && versions[len(versions)-1].Kind == Dir {
			continue // others may have put files in it
		}
		versions = slices.DeleteFunc(versions, func(v Entry) bool {
			given := e.Kind == Gone && e.Modified != 0 && v.Modified == e.Modified
			return e.origin == 0 || v.origin == e.origin || given
		})
		if e.Kind != Gone || e.origin == 0 {
			versions = append(versions, e)
		}
		h[e.Path] = versions
	}
}

// latest lists the removals that override too, for a folder that still has those files.
func (h history) latest() Manifest {
	last := func(name string) Entry {
		if versions := h[name]; len(versions) > 0 {
			return versions[len(versions)-1]
		}
		return Entry{}
	}
	var m Manifest
	for name, versions := range h {
		orphan := false
		for above := range parents(name) {
			orphan = orphan || last(above).Kind != Dir
		}
		if e := last(name); len(versions) > 0 && (e.Kind == Gone || !orphan) {
			m = append(m, e)
		}
	}
	m.sort()
	return m
}
