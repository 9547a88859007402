package cargo

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// carriesTarget reports whether a link among some outputs must travel as what it leads to. That is so if tasks
// have made or changed that, elsewhere in the folder: it would not come along otherwise.
func (s *scan) carriesTarget(name string, outputs selection, made func(name string, now stamp) bool) bool {
	target, inside := s.resolve(name)
	if !inside || target == "." || outputs.at(target).all() {
		return false
	}
	for above := range parents(name) {
		if at, _ := s.resolve(above); isWithin(at, target) { // a loop
			return false
		}
	}
	fresh := false
	_ = filepath.Walk(filepath.Join(s.top, target), func(file string, info fs.FileInfo, err error) error {
		relative, _ := filepath.Rel(s.top, file)
		if fresh = err != nil || made(relative, stampOf(info)); fresh { // the scan tells of the error
			return fs.SkipAll
		}
		return nil
	})
	return fresh
}

// portable returns a target for a link that holds in another copy of the folder, where the folders above the
// link are no links themselves.
func (s *scan) portable(name, target string) string {
	dir := path.Dir(name)
	if at, _ := s.resolve(dir); at == dir && !filepath.IsAbs(target) {
		return target
	}
	resolved, inside := s.resolve(name)
	if !inside {
		return target
	}
	for above := range parents(name) {
		if at, _ := s.resolve(above); isWithin(resolved, at) {
			resolved = path.Join(above, strings.TrimPrefix(resolved, at))
			break
		}
	}
	target, _ = filepath.Rel(dir, resolved)
	return target
}

// hasLinkAbove reports whether the scan has found a link on the way to a name, and so has not looked there.
func (s *scan) hasLinkAbove(name string) bool {
	return slices.ContainsFunc(slices.Collect(parents(name)), func(above string) bool { return s.found[above].Kind == Link })
}

// resolve returns where a name leads, if that is in the folder.
func (s *scan) resolve(name string) (_ string, inside bool) {
	top, _ := filepath.EvalSymlinks(s.top)
	resolved, err := filepath.EvalSymlinks(filepath.Join(s.top, name))
	if err != nil || !isWithin(resolved, top) {
		return "", false
	}
	relative, _ := filepath.Rel(top, resolved)
	return relative, true
}

// sharedName returns the path under one of some folders to which a file leads, or "".
func sharedName(file string, shared []string) string {
	for _, folder := range shared {
		resolved, _ := filepath.EvalSymlinks(file)
		if top, err := filepath.EvalSymlinks(folder); err == nil && isWithin(resolved, top) {
			return filepath.Join(folder, strings.TrimPrefix(resolved, top))
		}
	}
	return ""
}

func isWithin(name, folder string) bool {
	relative, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(relative)
}
