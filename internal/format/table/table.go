// Package table reads CSV files by their headers, as people and spreadsheets save them: with commas,
// semicolons or tabs, in any case, and with titles and empty rows.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Schema describes a kind of table whose rows are read into values of type R.
type Schema[R any] struct {
	Columns []Column[R]
	Blank   R    // holds the value of each column that is empty or absent
	Open    bool // other columns are passed over, where they would be refused

	Headerless []string // the columns of a file that has no header, the first a number or a date; nil to refuse one
}

// Column is a column that a table may have.
type Column[R any] struct {
	Name     string
	Also     []string                        // other names that a header may give it
	Read     func(row *R, text string) error // is given each cell that is not empty
	Required bool                            // in the header
	Spills   bool                            // as the last column, it also gets the cells that follow it
}

// Table is a file whose header has been read.
type Table[R any] struct {
	name       string
	blank      R
	source     *csv.Reader
	titleLines int
	layout     []*Column[R] // by position, with nil for a column that has no name
}

// Errorf returns an error that begins with the place of a cell.
func Errorf(name string, line int, column, format string, args ...any) error {
	return fmt.Errorf("%s:%d: column %s: %w", name, line, column, fmt.Errorf(format, args...))
}

// IsBlank knows how programs and people write that there is no value.
func IsBlank(text string) bool {
	switch strings.ToLower(text) {
	case "na", "n/a", "#n/a", "nan", "none", "null", "-":
		return true
	}
	return false
}

// Errorf returns an error that begins with the place of the header.
func (t *Table[R]) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", t.name, t.titleLines+1, fmt.Errorf(format, args...))
}

// Has reports whether the header names a column of the schema.
func (t *Table[R]) Has(name string) bool {
	return slices.ContainsFunc(t.layout, func(c *Column[R]) bool { return c != nil && c.Name == name })
}

// Each calls visit for each row that is not empty, until there is an error. It uses one R for them all.
func (t *Table[R]) Each(visit func(line int, row *R) error) error {
	var row R
	for {
		line, cells, err := t.next()
		if cells == nil {
			return err
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			continue
		}
		row = t.blank
		if err := t.readRow(line, cells, &row); err != nil {
			return err
		}
		if err := visit(line, &row); err != nil {
			return err
		}
	}
}

// next returns no cells at the end of the file.
func (t *Table[R]) next() (line int, cells []string, err error) {
	cells, err = t.source.Read()
	if errors.Is(err, io.EOF) {
		return 0, nil, nil
	}
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		return 0, nil, fmt.Errorf("%s:%d: %w; put the whole cell in quotes, and double each quote inside it",
			t.name, t.titleLines+syntax.StartLine, syntax.Err)
	} else if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", t.name, err)
	}
	line, _ = t.source.FieldPos(0)
	return t.titleLines + line, cells, nil
}

func (t *Table[R]) readRow(line int, cells []string, row *R) error {
	if len(cells) < len(t.layout) {
		return fmt.Errorf("%s:%d: the row ends after %d of the header's %d columns; give every cell, even an empty one",
			t.name, line, len(cells), len(t.layout))
	}
	if last := len(t.layout) - 1; t.layout[last].Spills {
		cells = append(cells[:last], strings.Join(cells[last:], ","))
	}
	for i, cell := range cells {
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
		case i < len(t.layout) && t.layout[i] != nil:
			if err := t.layout[i].Read(row, cell); err != nil {
				return Errorf(t.name, line, t.layout[i].Name, "%w", err)
			}
		case i > 0: // a first column without a name holds row numbers, as pandas and R write them
			return Errorf(t.name, line, strconv.Itoa(i+1),
				"%.40q has no name above it; name the column, or quote a cell that holds the separator", cell)
		}
	}
	return nil
}
