package workloadcsv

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
func Recognizes(text string) bool {
	_, found := findHeader(text)
	return found
}

// findHeader returns the first line that names two columns, which a title does not, or else one.
func findHeader(text string) (best header, found bool) {
	var h header
	for line := range strings.Lines(text) {
		if h.line++; h.line > maxTitleLines+1 {
			break
		}
		for _, h.delimiter = range ",;\t" {
			cells, _ := newCSVReader(line, h.delimiter).Read()
			switch known := slices.DeleteFunc(cells, func(cell string) bool { return columnNamed(cell) == nil }); {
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

func columnNamed(cell string) *column {
	for i := range columns {
		if strings.EqualFold(strings.TrimSpace(cell), columns[i].name) {
			return &columns[i]
		}
	}
	return nil
}

// layout is the file's columns by position, with nil for one that has no name.
type layout []*column

func readLayout(cells []string) (layout, error) {
	l := make(layout, len(cells))
	for i, cell := range cells {
		if cell = strings.TrimSpace(cell); cell == "" {
			continue
		}
		c := columnNamed(cell)
		if c == nil {
			return nil, fmt.Errorf("unknown column %.40q; %s", cell, spelling.Hint(cell, columnNames()))
		}
		if slices.Contains(l, c) {
			return nil, fmt.Errorf("column %s is given twice; keep one", c.name)
		}
		l[i] = c
	}
	for _, required := range []string{"id", "duration"} {
		if !l.has(required) {
			return nil, fmt.Errorf("the header has no column %s; every workload needs id and duration", required)
		}
	}
	for l[len(l)-1] == nil {
		l = l[:len(l)-1]
	}
	return l, nil
}

func (l layout) has(name string) bool { return slices.Contains(l, columnNamed(name)) }

func columnNames() []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}
