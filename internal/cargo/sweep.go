package cargo

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Cache says what a store keeps of the blobs that no hold needs.
type Cache struct {
	Keep  []ID          // manifests to treat as held
	Size  int64         // those last used stay, up to so many bytes
	Age   time.Duration // but none that has not been used for so long; zero for no limit
	Grace time.Duration // and all that were used so lately stay, since a transfer may count on them
}

// abandoned is how long a temporary file may go unwritten before its writer is taken for dead.
const abandoned = time.Hour

// Empty reports whether there is nothing that a sweep could remove.
func (s *Store) Empty() (bool, error) {
	blobs, err := os.ReadDir(s.path(blobsDir))
	temps, tempErr := os.ReadDir(s.path(tempDir))
	return len(blobs)+len(temps) == 0, errors.Join(err, tempErr)
}

// Sweep removes the blobs that neither a hold nor the cache keeps.
func (s *Store) Sweep(cache Cache) error {
	unlock, err := s.lock(unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock()
	held, err := s.heldBlobs(cache.Keep)
	if err != nil {
		return err
	}
	blobs, err := list(s.path(blobsDir))
	if err != nil {
		return err
	}
	slices.SortFunc(blobs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := cache.Size
	for _, blob := range blobs {
		if id, err := ParseID(blob.Name()); err != nil || held[id] {
			continue
		}
		room -= blob.Size()
		age := max(0, time.Since(blob.ModTime()))
		if age >= cache.Grace && (room < 0 || cache.Age > 0 && age > cache.Age) {
			err = errors.Join(err, os.Remove(s.path(blobsDir, blob.Name())))
		}
	}
	return errors.Join(err, s.sweepTemp())
}

func (s *Store) sweepTemp() error {
	files, err := list(s.path(tempDir))
	for _, file := range files {
		if time.Since(file.ModTime()) > abandoned {
			err = errors.Join(err, unlessMissing(os.Remove(s.path(tempDir, file.Name()))))
		}
	}
	return err
}

func (s *Store) heldBlobs(manifests []ID) (map[ID]bool, error) {
	holds, err := s.Holds()
	if err != nil {
		return nil, err
	}
	for _, hold := range holds {
		ids, err := s.Held(hold.Name)
		if err != nil {
			return nil, err
		}
		manifests = append(slices.Clip(manifests), ids...)
	}
	held := map[ID]bool{}
	for _, id := range manifests {
		m, err := s.Manifest(id)
		if unlessMissing(err) != nil {
			return nil, err
		}
		for _, blob := range append(m.blobs(), id) {
			held[blob] = true
		}
	}
	return held, nil
}

// discard removes those of some blobs that nobody has used since a time.
func (s *Store) discard(blobs []ID, since time.Time) error {
	unlock, err := s.lock(unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock()
	for _, id := range blobs {
		if info, err := os.Stat(s.blobPath(id)); err == nil && !info.ModTime().After(since) {
			if err := os.Remove(s.blobPath(id)); err != nil {
				return err
			}
		}
	}
	return nil
}
