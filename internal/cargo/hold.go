package cargo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Hold is a named list of manifests, whose content the store keeps.
type Hold struct {
	Name    string
	Changed time.Time
}

func (s *Store) holdPath(name string) (string, error) {
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return "", fmt.Errorf("%q cannot name a hold", name)
	}
	return s.path(holdsDir, name), nil
}

// Hold adds a manifest to the end of a hold, durably. The name must be fit for a file. A manifest may be held
// before it arrives.
func (s *Store) Hold(name string, id ID) error {
	return s.changeHold(name, func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
			return err
		}
		info, err := file.Stat()
		if err != nil {
			return err
		}
		// A crash or a full disk may have left part of an ID at the end.
		if _, err := file.WriteAt(id[:], info.Size()-info.Size()%int64(len(id))); err != nil {
			return err
		}
		return file.Sync()
	})
}

// HoldOnly makes some manifests the only ones in a hold, durably and in one step.
func (s *Store) HoldOnly(name string, ids ...ID) error {
	var data []byte
	for _, id := range ids {
		data = append(data, id[:]...)
	}
	return s.changeHold(name, func(path string) error { return s.replace(path, data) })
}

func (s *Store) changeHold(name string, change func(path string) error) error {
	path, err := s.holdPath(name)
	if err != nil {
		return err
	}
	unlock, err := s.lock(unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer unlock()
	if err := change(path); err != nil {
		return err
	}
	return syncDir(s.path(holdsDir))
}

// replace writes a file whole or not at all.
func (s *Store) replace(path string, data []byte) error {
	file, err := os.CreateTemp(s.path(tempDir), "")
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		file.Close()
		os.Remove(file.Name())
		return err
	}
	return install(file, path)
}

// Held returns the manifests in a hold, oldest first, or none if there is no such hold.
func (s *Store) Held(name string) ([]ID, error) {
	path, err := s.holdPath(name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	var ids []ID
	for id := range slices.Chunk(data, len(ID{})) {
		if len(id) == len(ID{}) && !ID(id).IsZero() {
			ids = append(ids, ID(id))
		}
	}
	return ids, unlessMissing(err)
}

// Release ends a hold, if there is one. Its content becomes part of the cache.
func (s *Store) Release(name string) error {
	path, err := s.holdPath(name)
	if err != nil {
		return err
	}
	if err := unlessMissing(os.Remove(s.path(labelsDir, name))); err != nil {
		return err
	}
	return unlessMissing(os.Remove(path))
}

// HoldChanged returns when a hold was last added to.
func (s *Store) HoldChanged(name string) (time.Time, error) {
	path, err := s.holdPath(name)
	if err != nil {
		return time.Time{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// Holds lists the holds.
func (s *Store) Holds() ([]Hold, error) {
	files, err := list(s.path(holdsDir))
	holds := make([]Hold, len(files))
	for i, file := range files {
		holds[i] = Hold{file.Name(), file.ModTime()}
	}
	return holds, err
}

// list describes what is in a folder, less what vanishes meanwhile.
func list(dir string) ([]fs.FileInfo, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdir(0)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
