package cargo

import (
	"path"
	"slices"
	"strings"
)

// selection is the paths that a user named, each cut at its slashes. A path stands for all that is beneath it.
// A piece matches the same name, or as a pattern of [path.Match].
type selection [][]string

func selectPaths(paths []string) selection {
	s := make(selection, len(paths))
	for i, name := range paths {
		if name = path.Clean(name); name != "." {
			s[i] = strings.Split(name, "/")
		}
	}
	return s
}

// all reports whether everything is selected.
func (s selection) all() bool {
	return slices.ContainsFunc(s, func(pieces []string) bool { return len(pieces) == 0 })
}

// within returns what is selected beneath a name. It is empty if nothing is.
func (s selection) within(name string) selection {
	if s.all() {
		return s
	}
	var rest selection
	for _, pieces := range s {
		if matched, _ := path.Match(pieces[0], name); matched || pieces[0] == name {
			rest = append(rest, pieces[1:])
		}
	}
	return rest
}

// at returns what is selected beneath a path.
func (s selection) at(name string) selection {
	for piece := range strings.SplitSeq(name, "/") {
		s = s.within(piece)
	}
	return s
}

// names returns the only names that can match, or false if the folder must be read to know.
func (s selection) names() ([]string, bool) {
	var names []string
	for _, pieces := range s {
		if len(pieces) == 0 || strings.ContainsAny(pieces[0], `*?[\`) {
			return nil, false
		}
		names = append(names, pieces[0])
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// Under returns the entries that some paths or patterns select, and the folders above them.
func (m Manifest) Under(paths []string) Manifest {
	s := selectPaths(paths)
	return m.Keep(func(e *Entry) bool { return s.at(e.Path).all() })
}

// Keep returns the entries that pass a test, and the folders above them.
func (m Manifest) Keep(wanted func(*Entry) bool) Manifest {
	var kept Manifest
	needed := map[string]bool{}
	for i := range slices.Backward(m) {
		if e := &m[i]; needed[e.Path] || wanted(e) {
			kept = append(kept, *e)
			needed[path.Dir(e.Path)] = true
		}
	}
	slices.Reverse(kept)
	return kept
}
