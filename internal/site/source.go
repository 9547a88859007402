package site

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"charter/internal/format/textfile"
	"charter/internal/format/yamlfile"
)

// source is a table that a setting names, and what has been left out of it.
type source struct {
	path, text string
	leftOut    map[string]*textfile.Tally // by reason
}

func openSource(setting yamlfile.Entry, base string) (*source, error) {
	return yamlfile.Parse(setting, func(text string) (*source, error) {
		path, err := resolvePath(base, text)
		if err != nil {
			return nil, err
		}
		if text, err = textfile.Read(path); errors.Is(err, fs.ErrNotExist) {
			// Not wrapped: to the callers of Load, fs.ErrNotExist means that there is no site file.
			return nil, fmt.Errorf("there is no file %s; a relative path starts at the site file's folder", path)
		}
		return &source{path, text, map[string]*textfile.Tally{}}, err
	})
}

func (s *source) leaveOut(line int, reason string) {
	if s.leftOut[reason] == nil {
		s.leftOut[reason] = new(textfile.Tally)
	}
	s.leftOut[reason].Add(line)
}

func (s *source) notes() (notes []string) {
	for _, reason := range slices.Sorted(maps.Keys(s.leftOut)) {
		notes = s.leftOut[reason].AppendNote(notes, "row", "left out: "+reason)
	}
	return notes
}

// record adds a source that has been read to the site's files and notes.
func (s *Site) record(read *source) {
	s.Files = append(s.Files, read.path)
	for _, note := range read.notes() {
		if note = read.path + ": " + note; !slices.Contains(s.Notes, note) {
			s.Notes = append(s.Notes, note)
		}
	}
}
