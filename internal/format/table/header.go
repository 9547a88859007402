package table

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"charter/internal/spelling"
)

// maxTitleLines is how many lines may come before the header.
const maxTitleLines = 50

// header is the line that names the columns.
type header struct {
	line      int
	offset    int // of the line in the text
	delimiter rune
}

// Recognizes reports whether one of the first lines names a column.
func (s *Schema[R]) Recognizes(text string) bool {
	_, found := s.findHeader(text)
	return found
}

// Parse reads the header in text. Each error, of this and of the Table, begins with name and a line.
func (s *Schema[R]) Parse(name, text string) (*Table[R], error) {
	h, found := s.findHeader(text)
	if !found {
		return nil, fmt.Errorf("%s:1: no header; start the file with the names of its columns, as in %s", name, s.leastHeader())
	}
	t := &Table[R]{name: name, blank: s.Blank, source: newCSVReader(text[h.offset:], h.delimiter), titleLines: h.line - 1}
	_, cells, err := t.next()
	if err != nil {
		return nil, err
	}
	if t.layout, err = s.readLayout(cells); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, h.line, err)
	}
	return t, nil
}

// findHeader returns the first line that names two columns, which a title does not, or else one.
func (s *Schema[R]) findHeader(text string) (best header, found bool) {
	var h header
	for line := range strings.Lines(text) {
		if h.line++; h.line > maxTitleLines+1 {
			break
		}
		for _, h.delimiter = range ",;\t" {
			cells, _ := newCSVReader(line, h.delimiter).Read()
			switch known := slices.DeleteFunc(cells, func(cell string) bool { return s.columnNamed(cell) == nil }); {
			case len(known) > 1:
				return h, true
			case len(known) == 1 && !found:
				best, found = h, true
			}
		}
		h.offset += len(line)
	}
	return best, found
}

func newCSVReader(text string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = delimiter
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = delimiter != '\t' // or it would swallow empty cells
	return reader
}

func (s *Schema[R]) columnNamed(cell string) *Column[R] {
	for i := range s.Columns {
		if strings.EqualFold(strings.TrimSpace(cell), s.Columns[i].Name) {
			return &s.Columns[i]
		}
	}
	return nil
}

func (s *Schema[R]) readLayout(cells []string) ([]*Column[R], error) {
	layout := make([]*Column[R], len(cells))
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		switch c := s.columnNamed(cell); {
		case cell == "":
		case c == nil && s.Open:
			layout[i] = &Column[R]{Read: func(*R, string) error { return nil }}
		case c == nil:
			return nil, fmt.Errorf("unknown column %.40q; %s", cell, spelling.Hint(cell, s.names(false)))
		case slices.Contains(layout, c):
			return nil, fmt.Errorf("column %s is given twice; keep one", c.Name)
		default:
			layout[i] = c
		}
	}
	for _, name := range s.names(true) {
		if !slices.Contains(layout, s.columnNamed(name)) {
			return nil, fmt.Errorf("the header has no column %s; it needs at least %s", name, s.leastHeader())
		}
	}
	for layout[len(layout)-1] == nil {
		layout = layout[:len(layout)-1]
	}
	return layout, nil
}

func (s *Schema[R]) leastHeader() string { return strings.Join(s.names(true), ",") }

func (s *Schema[R]) names(onlyRequired bool) []string {
	var names []string
	for _, c := range s.Columns {
		if c.Required || !onlyRequired {
			names = append(names, c.Name)
		}
	}
	return names
}
