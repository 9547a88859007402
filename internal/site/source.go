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
			return nil, noFile(path)
		}
		return &source{path, text, map[string]*textfile.Tally{}}, err
	})
}

// noFile does not wrap fs.ErrNotExist, which to the callers of Load means that there is no site file.
func noFile(path string) error {
	return fmt.Errorf("there is no file %s; a relative path starts at the site file's folder", path)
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
		s.Notes = appendNew(s.Notes, read.path+": "+note)
	}
}

// appendNew appends each item that the list does not hold yet.
func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
