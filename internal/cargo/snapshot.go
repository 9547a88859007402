package cargo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Listing is what a snapshot of a folder would hold. No file has been read for it.
type Listing struct {
	Manifest Manifest
	Taken    time.Time // whatever was changed before then is in it
	top      string
}

// Choice says what to take of a folder, besides all that git does not ignore.
type Choice struct {
	Inputs []string               // paths or patterns to take whole, even through a link
	Skip   func(path string) bool // what to leave out unless it is an input; may be nil
	Limit  int64                  // the most bytes to take, not counting inputs
}

// TooLargeError says that a folder is over its limit.
type TooLargeError struct {
	Size    int64
	Largest []Entry // a few, from the largest down
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the folder holds %d bytes, which is over the limit", e.Size)
}

// NoInputError says that an input names nothing.
type NoInputError struct{ Input string }

func (e *NoInputError) Error() string { return fmt.Sprintf("there is no %q", e.Input) }

// List finds what is to be taken of a folder.
func List(ctx context.Context, dir string, choice Choice) (*Listing, error) {
	top, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	l := &Listing{top: top, Taken: time.Now()}
	time.Sleep(shortestTick) // from here on, a write leaves a time of change that is not before Taken
	inputs := &scan{top: top, follow: true, found: map[string]stamp{}}
	for _, input := range choice.Inputs {
		if err := inputs.addInput(ctx, input); err != nil {
			return nil, err
		}
	}
	git := ignores{top, map[string]bool{}, map[string]bool{}}
	rest := &scan{
		top: top, found: map[string]stamp{},
		enter: func(dir string, has []string) error { return git.enter(ctx, dir, has) },
		skip: func(name string) bool {
			return git.skip(name) || strings.HasPrefix(path.Base(name), fetchPrefix) || choice.Skip != nil && choice.Skip(name)
		},
	}
	if err := rest.walk(ctx, ".", selectPaths([]string{"."})); err != nil {
		return nil, err
	}
	maps.Copy(rest.found, inputs.found)
	if l.Manifest, err = rest.manifest(func(string, stamp) bool { return true }); err != nil {
		return nil, err
	}
	return l, checkLimit(l.Manifest, inputs.found, choice.Limit)
}

func (s *scan) addInput(ctx context.Context, input string) error {
	one, selected := *s, selectPaths([]string{input})
	one.found = map[string]stamp{}
	if err := one.walk(ctx, ".", selected); err != nil {
		return err
	}
	maps.Copy(s.found, one.found)
	for name := range one.found {
		if selected.at(name).all() {
			return nil
		}
	}
	if selected.all() {
		return nil
	}
	return &NoInputError{input}
}

func checkLimit(m Manifest, exempt map[string]stamp, limit int64) error {
	counted := slices.DeleteFunc(slices.Clone(m), func(e Entry) bool {
		_, named := exempt[e.Path]
		return named || e.Size == 0
	})
	_, size := counted.Total()
	if size <= limit {
		return nil
	}
	slices.SortStableFunc(counted, func(a, b Entry) int { return cmp.Compare(b.Size, a.Size) })
	return &TooLargeError{size, counted[:min(len(counted), 5)]}
}

// Snapshot is a folder as it was when it was read. It keeps no copy: what the far store lacks is read again,
// and if that has changed, other than by growing, the push fails with [ErrChanged].
type Snapshot struct {
	ID ID

	top      string
	manifest Manifest
	encoded  []byte
	recipes  map[ID]*recipe
}

// ErrChanged is the error of a snapshot whose files do not stay as they were. A new one may fare better.
var ErrChanged = errors.New("it changed while it was being sent")

// Snapshot reads the files. It may be called once.
func (l *Listing) Snapshot(ctx context.Context) (*Snapshot, error) {
	s := &Snapshot{top: l.top, manifest: l.Manifest, recipes: map[ID]*recipe{}}
	var mu sync.Mutex
	lost, err := pack(ctx, l.top, l.Manifest, func(id ID, r *recipe, _ []byte) error {
		mu.Lock()
		defer mu.Unlock()
		s.recipes[id] = r
		return nil
	})
	if err != nil {
		return nil, err
	}
	for name := range lost {
		return nil, fmt.Errorf("%q: %w", name, ErrChanged)
	}
	s.ID, s.encoded = l.Manifest.seal()
	return s, nil
}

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
