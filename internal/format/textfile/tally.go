package textfile

import "fmt"

// Tally counts the rows that one thing was done to.
type Tally struct{ rows, firstLine int }

// Add counts the row on this line.
func (t *Tally) Add(line int) {
	if t.rows++; t.rows == 1 {
		t.firstLine = line
	}
}

// AppendNote appends a note such as "3 rows left out: cancelled (first on line 7)", unless no row was counted.
func (t *Tally) AppendNote(notes []string, noun, what string) []string {
	switch t.rows {
	case 0:
		return notes
	case 1:
		return append(notes, fmt.Sprintf("1 %s %s (line %d)", noun, what, t.firstLine))
	}
	return append(notes, fmt.Sprintf("%d %ss %s (first on line %d)", t.rows, noun, what, t.firstLine))
}
