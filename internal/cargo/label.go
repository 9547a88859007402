package cargo

import (
	"os"
	"path/filepath"
)

// HoldLabelled makes some manifests the only ones in a hold, with a label that says what they are. It is
// durable, and whichever label a crash leaves, the hold has its manifests.
func (s *Store) HoldLabelled(name string, label []byte, ids []ID) error {
	held, err := s.Held(name)
	if err != nil {
		return err
	}
	if err := s.HoldOnly(name, append(held, ids...)...); err != nil {
		return err
	}
	if err := s.replace(s.path(labelsDir, name), label); err != nil {
		return err
	}
	if err := syncDir(s.path(labelsDir)); err != nil {
		return err
	}
	return s.HoldOnly(name, ids...)
}

// Label returns that of a hold, or nil if it has none.
func (s *Store) Label(name string) ([]byte, error) {
	label, err := os.ReadFile(s.path(labelsDir, filepath.Base(name)))
	return label, unlessMissing(err)
}
