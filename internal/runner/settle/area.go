// Package settle tells when a program has finished writing a save. It has only the files to go by.
package settle

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/runner/proc"
)

// Area is where a task saves.
type Area struct {
	Folder string // its own
	Dir    string // the job's folder
	Path   string // a path or pattern under Dir; empty for none
}

// Files has the time at which each file of an area last changed, which no program can set.
type Files map[string]time.Time

// Look lists the files. What cannot be read is passed over.
func (a Area) Look() Files {
	files := Files{}
	for _, root := range a.roots() {
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, _ error) error {
			if at, err := proc.ChangeTime(name); err == nil && entry != nil && !entry.IsDir() {
				files[name] = at
			}
			return nil
		})
	}
	return files
}

// roots go through links, so that files have the names by which the kernel knows them.
func (a Area) roots() (roots []string) {
	add := func(name string) {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			roots = append(roots, resolved)
		}
	}
	if add(a.Folder); a.Path != "" {
		matches, _ := fs.Glob(os.DirFS(a.Dir), path.Clean(a.Path)) // what is no pattern may still be a name
		for _, name := range slices.Compact(append(matches, path.Clean(a.Path))) {
			add(filepath.Join(a.Dir, name))
		}
	}
	return roots
}

// Version names the state of an area on one host. It is empty if there are no files.
type Version string

// Version returns that of the files.
func (f Files) Version() Version {
	if len(f) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintln(hash, name, f[name].UnixNano())
	}
	return Version(fmt.Sprintf("%x", hash.Sum(nil)[:12]))
}

// ChangedSince reports whether a file has changed at or after a time of the file system's clock.
func (f Files) ChangedSince(t time.Time) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f)), func(at time.Time) bool { return !at.Before(t) })
}

func (f Files) has(name string) bool {
	_, found := f[name]
	return found
}

// differing returns the files of f that other lacks, or has in another version.
func (f Files) differing(other Files) Files {
	differing := maps.Clone(f)
	maps.DeleteFunc(differing, func(name string, at time.Time) bool { return other[name].Equal(at) })
	return differing
}

// among returns the files of f whose names other has too.
func (f Files) among(other Files) Files {
	common := maps.Clone(f)
	maps.DeleteFunc(common, func(name string, _ time.Time) bool { return !other.has(name) })
	return common
}

func (f Files) equal(other Files) bool { return maps.EqualFunc(f, other, time.Time.Equal) }
