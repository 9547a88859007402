package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Private tells the paths in a folder that hold secrets which no .gitignore is likely to name: charter's own
// state, and the hidden files in the user's home.
func (d Dir) Private(folder string) func(string) bool {
	within := func(path string, err error) string {
		top, topErr := filepath.EvalSymlinks(folder)
		path, pathErr := filepath.EvalSymlinks(path)
		if errors.Join(err, topErr, pathErr) != nil {
			return ""
		}
		relative, _ := filepath.Rel(top, path)
		return relative
	}
	state, user := within(string(d), nil), within(os.UserHomeDir())
	return func(path string) bool {
		return path == state || strings.HasPrefix(filepath.Base(path), ".") && filepath.Dir(path) == user
	}
}
