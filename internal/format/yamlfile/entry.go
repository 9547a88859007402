// Package yamlfile reads the YAML (and so JSON) of site files and job files.
//
// It keeps every value as it was typed, since YAML's own types misread 1:30:00, 010 and no,
// and it keeps every place, so that each error can name one.
package yamlfile

import (
	"fmt"

	"charter/internal/spelling"
	"charter/internal/unit"
)

// Kind is the shape of a value.
type Kind int

// The shapes of a value.
const (
	Empty Kind = iota // nothing follows the key
	Scalar
	List
	Mapping
)

// Entry is a key and its value, or one item of a list.
type Entry struct {
	Key     string // an item has the key of its list
	Place   string // file:line:col of the key or the item
	Kind    Kind
	Text    string  // of a Scalar, without its quotes
	Entries []Entry // of a List or a Mapping, in the file's order
}

// Errorf returns an error that begins with the entry's place and key.
func (e Entry) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", e.Place, e.Key, fmt.Errorf(format, args...))
}

// Unknown returns the error for an entry whose key is none of the known ones.
func (e Entry) Unknown(known ...string) error {
	return fmt.Errorf("%s: unknown key %q; %s", e.Place, e.Key, spelling.Hint(e.Key, known))
}

// Scalar returns the text of a single value.
func (e Entry) Scalar() (string, error) {
	switch e.Kind {
	case Scalar:
		return e.Text, nil
	case Empty:
		return "", e.Errorf("no value; give one, or leave it out")
	default:
		return "", e.Errorf("expected a single value; put it in quotes if it holds brackets or a colon")
	}
}

// List returns the texts in a list of single values. A single value is a list of one.
func (e Entry) List() ([]string, error) {
	items := []Entry{e}
	switch e.Kind {
	case Mapping:
		return nil, e.Errorf("expected a list, as in [a, b]")
	case List:
		items = e.Entries
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = item.Scalar(); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// Mapping returns the nested entries. A key with nothing after it has none.
func (e Entry) Mapping() ([]Entry, error) {
	if e.Kind != Mapping && e.Kind != Empty {
		return nil, e.Errorf(`expected indented lines of "key: value"`)
	}
	return e.Entries, nil
}

// Bool returns a value of true or false, which may also be written yes or no.
func (e Entry) Bool() (bool, error) { return Parse(e, unit.ParseBool) }

// Parse reads a single value with parse, and adds the place to any error.
func Parse[T any](e Entry, parse func(text string) (T, error)) (value T, err error) {
	text, err := e.Scalar()
	if err != nil {
		return value, err
	}
	if value, err = parse(text); err != nil {
		return value, e.Errorf("%w", err)
	}
	return value, nil
}
