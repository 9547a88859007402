package cargo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Snapshot is a folder as it was when it was read. It keeps a copy of small files only, and within
// bounds. The rest is read again if the far store lacks it, and if it has changed by then, other than by
// growing, the push fails with [ErrChanged].
type Snapshot struct {
	ID ID

	top      string
	manifest Manifest
	encoded  []byte
	recipes  map[ID]*recipe
}

// maxCopied bounds the bundles that a snapshot keeps in memory, which spares it opening their files again.
const maxCopied = 64 << 20

// ErrChanged is the error of a snapshot whose files do not stay as they were. A new one may fare better.
var ErrChanged = errors.New("it changed while it was being sent")

// Snapshot reads the files.
func (l *Listing) Snapshot(ctx context.Context) (*Snapshot, error) {
	s, lost, err := takeSnapshot(ctx, l.top, l.Manifest, nil)
	if len(lost) > 0 {
		return nil, fmt.Errorf("%q: %w", slices.Min(slices.Collect(maps.Keys(lost))), ErrChanged)
	}
	return s, err
}

// takeSnapshot reads the files of a manifest, and hands each blob to keep, if that is not nil. Calls of keep
// overlap. It leaves out, and returns, the files that shrank or vanished first.
func takeSnapshot(ctx context.Context, top string, m Manifest, keep func(ID, []byte) error) (*Snapshot, map[string]bool, error) {
	s, lost := &Snapshot{top: top, recipes: map[ID]*recipe{}}, map[string]bool{}
	var mu sync.Mutex
	var copied int64
	m = slices.Clone(m)
	err := inParallel(ctx, cut(m), func(r *recipe) error {
		buffer := blobBuffers.Get().(*[maxBlob]byte)
		defer blobBuffers.Put(buffer)
		blob, short, err := r.read(top, buffer)
		if err != nil {
			return err
		}
		id := r.name(blob)
		mu.Lock()
		s.recipes[id] = r
		if keep == nil && r.pieces[0].file.Size < largeFile && copied+r.size <= maxCopied {
			r.copy, copied = bytes.Clone(blob), copied+r.size
		}
		for _, name := range short {
			lost[name] = true
		}
		mu.Unlock()
		if keep == nil {
			return nil
		}
		return keep(id, blob)
	})
	if err != nil {
		return nil, nil, err
	}
	if len(lost) > 0 {
		m = m.Keep(func(e *Entry) bool { return !lost[e.Path] })
	}
	s.manifest = m
	s.ID, s.encoded = m.seal()
	return s, lost, nil
}

func (s *Snapshot) has(id ID) bool { return id == s.ID || s.recipes[id] != nil }

// Manifest returns the snapshot's, which is the only one that it has.
func (s *Snapshot) Manifest(id ID) (Manifest, error) {
	if id != s.ID {
		return nil, fs.ErrNotExist
	}
	return s.manifest, nil
}

func (s *Snapshot) size(id ID) (int64, error) {
	if id == s.ID {
		return int64(len(s.encoded)), nil
	}
	return s.recipes[id].size, nil
}

func (s *Snapshot) open(id ID) (io.ReadCloser, int64, error) {
	if id == s.ID {
		return inMemory(s.encoded, func() {})
	}
	if r := s.recipes[id]; r.copy != nil {
		return inMemory(r.copy, func() {})
	}
	buffer := blobBuffers.Get().(*[maxBlob]byte)
	blob, _, err := s.recipes[id].read(s.top, buffer) // the other side finds any change, by the checksum
	if err != nil {
		return nil, 0, err
	}
	return inMemory(blob, func() { blobBuffers.Put(buffer) })
}

func (s *Snapshot) doubt(id ID) error {
	r := s.recipes[id]
	if r == nil {
		return &damagedError{id}
	}
	name := r.pieces[0].file.Path
	for _, p := range r.pieces {
		if info, err := os.Stat(filepath.Join(s.top, p.file.Path)); err != nil || !stampOf(info).matches(p.file) {
			name = p.file.Path
		}
	}
	return fmt.Errorf("%q: %w", name, ErrChanged)
}

type memoryBlob struct {
	*bytes.Reader
	release func()
}

func (b memoryBlob) Close() error {
	b.release()
	return nil
}

func inMemory(data []byte, release func()) (io.ReadCloser, int64, error) {
	return memoryBlob{bytes.NewReader(data), release}, int64(len(data)), nil
}
