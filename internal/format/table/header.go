package table

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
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
	headerless := !found && s.Headerless != nil
	if headerless {
		h, found = findFirst(text, s.beginsRows)
	}
	if !found {
		return nil, fmt.Errorf("%s:1: no header; start the file with the names of its columns, as in %s", name, s.leastHeader())
	}
	t := &Table[R]{name: name, blank: s.Blank, source: newCSVReader(text[h.offset:], h.delimiter), titleLines: h.line - 1}
	var err error
	cells := s.Headerless
	if !headerless {
		if _, cells, err = t.next(); err != nil {
			return nil, err
		}
	}
	if t.layout, err = s.readLayout(cells); err != nil {
		return nil, t.Errorf("%w", err)
	}
	return t, nil
}

// findHeader returns the first line that names two columns, which a title does not, or else one.
func (s *Schema[R]) findHeader(text string) (header, bool) {
	naming := func(least int) func([]string) bool {
		return func(cells []string) bool {
			return len(slices.DeleteFunc(cells, func(cell string) bool { return s.columnNamed(cell) == nil })) >= least
		}
	}
	if h, found := findFirst(text, naming(2)); found {
		return h, true
	}
	return findFirst(text, naming(1))
}

var numberOrDate = regexp.MustCompile(`^\s*(-?\d|\pL+ \d\d?, \d{4})`)

// beginsRows tells the first row of a file with no header from a title. It does not read the cells, lest a
// row with a fault pass for a title.
func (s *Schema[R]) beginsRows(cells []string) bool {
	cells = slices.DeleteFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) == "" })
	return len(cells) >= len(s.Headerless) && numberOrDate.MatchString(cells[0])
}

// findFirst returns the first line whose cells are those sought, when split at one of the delimiters.
func findFirst(text string, sought func(cells []string) bool) (h header, found bool) {
	for line := range strings.Lines(text) {
		if h.line++; h.line > maxTitleLines+1 {
			break
		}
		for _, h.delimiter = range "\t;," {
			if cells, _ := newCSVReader(line, h.delimiter).Read(); sought(cells) {
				return h, true
			}
		}
		h.offset += len(line)
	}
	return h, false
}

func newCSVReader(text string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = delimiter
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = delimiter != '\t' // or it would swallow empty cells
	return reader
}

// wordJoiner makes "Spot Price" and spot_price the same as SpotPrice.
var wordJoiner = strings.NewReplacer(" ", "", "_", "")

func (s *Schema[R]) columnNamed(cell string) *Column[R] {
	cell = wordJoiner.Replace(strings.TrimSpace(cell))
	isCell := func(name string) bool { return strings.EqualFold(cell, wordJoiner.Replace(name)) }
	for i := range s.Columns {
		if isCell(s.Columns[i].Name) || slices.ContainsFunc(s.Columns[i].Also, isCell) {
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

func (s *Schema[R]) leastHeader() string {
	return cmp.Or(strings.Join(s.names(true), ","), strings.Join(s.Headerless, ","))
}

func (s *Schema[R]) names(onlyRequired bool) []string {
	var names []string
	for _, c := range s.Columns {
		if c.Required || !onlyRequired {
			names = append(names, c.Name)
		}
	}
	return names
}
