package cargo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Store keeps blobs in a folder, one file each. A blob has its name only once it is whole and on disk, and its
// time of modification is that of its last use. Any number of goroutines and processes may share a store.
type Store struct {
	dir  string
	lent sync.Map // by ID, the Snapshots of harvests for which there was no room
}

// The folders of a store.
const (
	blobsDir  = "blobs"
	holdsDir  = "holds"
	labelsDir = "labels"
	tempDir   = "temp"
)

// Open returns the store in a folder, which it makes if need be. A store needs no closing.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir}
	for _, name := range []string{blobsDir, holdsDir, labelsDir, tempDir} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Store) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

func (s *Store) blobPath(id ID) string { return s.path(blobsDir, id.String()) }

// Manifest reads a manifest. The error is an [fs.ErrNotExist] if the store lacks it.
func (s *Store) Manifest(id ID) (Manifest, error) {
	data, err := os.ReadFile(s.blobPath(id))
	if err != nil {
		if lender := s.lender(id); lender != nil {
			return lender.Manifest(id)
		}
		return nil, err
	}
	if sha256.Sum256(data) != id {
		return nil, s.doubt(id)
	}
	return decode(data)
}

// Whole reads a manifest, and makes sure that all its content is here. It counts as a use of that content.
// The error is an [fs.ErrNotExist] if anything is missing.
func (s *Store) Whole(id ID) (Manifest, error) {
	m, err := s.Manifest(id)
	if err != nil {
		return nil, err
	}
	lacking, err := s.lacks(append(m.blobs(), id))
	if err == nil && len(lacking) > 0 {
		err = fmt.Errorf("blob %v of manifest %v: %w", lacking[0], id, fs.ErrNotExist)
	}
	return m, err
}

// Verify is Whole, but also reads all the content. See [Damaged].
func (s *Store) Verify(ctx context.Context, id ID) (Manifest, error) {
	m, err := s.Whole(id)
	if err != nil {
		return nil, err
	}
	return m, inParallel(ctx, m.blobs(), func(blob ID) error {
		data, err := os.ReadFile(s.blobPath(blob))
		if err == nil && sha256.Sum256(data) != blob {
			return s.doubt(blob)
		}
		return err
	})
}

// Damaged reports whether an error says that content is missing or wrong, which no patience will mend.
func Damaged(err error) bool {
	_, wrong := errors.AsType[*damagedError](err)
	return wrong || errors.Is(err, fs.ErrNotExist)
}

// lacks returns those of ids that are not here, and marks the rest as used.
func (s *Store) lacks(ids []ID) ([]ID, error) {
	unlock, err := s.lock(unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var lacking []ID
	now := time.Now()
	for _, id := range ids {
		switch err := os.Chtimes(s.blobPath(id), now, now); {
		case errors.Is(err, fs.ErrNotExist):
			lacking = append(lacking, id)
		case err != nil:
			return nil, err
		}
	}
	return lacking, nil
}

// lock keeps the removal of blobs (LOCK_EX) apart from promises that they are here (LOCK_SH).
func (s *Store) lock(how int) (unlock func(), err error) {
	file, err := os.OpenFile(s.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), how)
	}
	if err != nil {
		file.Close()
		return nil, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return func() { file.Close() }, nil
}

func (s *Store) open(id ID) (io.ReadCloser, int64, error) {
	file, err := os.Open(s.blobPath(id))
	if err != nil {
		if lender := s.lender(id); lender != nil {
			return lender.open(id)
		}
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func (s *Store) size(id ID) (int64, error) {
	info, err := os.Stat(s.blobPath(id))
	if err != nil {
		if lender := s.lender(id); lender != nil {
			return lender.size(id)
		}
		return 0, err
	}
	return info.Size(), nil
}

func (s *Store) lender(id ID) *Snapshot {
	for _, snapshot := range s.lent.Range {
		if snapshot := snapshot.(*Snapshot); snapshot.has(id) {
			return snapshot
		}
	}
	return nil
}

// doubt removes a blob if the disk has damaged it, so that it can be sent again.
func (s *Store) doubt(id ID) error {
	if data, err := os.ReadFile(s.blobPath(id)); err == nil && sha256.Sum256(data) != id {
		os.Remove(s.blobPath(id))
	}
	return &damagedError{id}
}

// Save puts a manifest in the store, durably. Its content must be there already.
func (s *Store) Save(m Manifest) (ID, error) {
	id, data := m.seal()
	in := s.newIntake()
	_, err := in.keep(id, data)
	return id, errors.Join(err, in.commit())
}

// damagedError says that a blob's bytes are not those that its name stands for.
type damagedError struct{ blob ID }

func (e *damagedError) Error() string {
	return fmt.Sprintf("blob %.12s does not match its checksum", e.blob)
}

func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
