package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"
)

// addJSONFlag gives cmd the --json flag that present obeys.
func addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("json", false, "print JSON")
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// present prints a command's result: value if --json was given, and otherwise whatever text writes.
func present(cmd *cobra.Command, value any, text func(w io.Writer)) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), value)
	}
	// Gathering the text first leaves one write, and so one error, to check.
	var page strings.Builder
	text(&page)
	_, err := io.WriteString(cmd.OutOrStdout(), page.String())
	return err
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printJSONLine prints one value of a stream.
func printJSONLine(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) }

// table sets rows in columns. Its cells may hold any text: see printable.
type table struct {
	indent string
	rows   [][]string
}

// newTable returns a table whose first row is header, if one is given.
func newTable(header ...string) *table {
	t := &table{}
	if len(header) > 0 {
		t.add(header...)
	}
	return t
}

func (t *table) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = printable(cell)
	}
	t.rows = append(t.rows, row)
}

// addLines adds a row for each line, with the label on the first.
func (t *table) addLines(label string, lines []string) {
	for _, line := range lines {
		t.add(label, line)
		label = ""
	}
}

// write prints the table. The last cell of a row does not widen its column, so it may be long.
func (t *table) write(w io.Writer) {
	const gap = 3
	widths := map[int]int{}
	for _, row := range t.rows {
		for i, cell := range row[:max(len(row)-1, 0)] {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	for _, row := range t.rows {
		var line strings.Builder
		line.WriteString(t.indent)
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(cell, widths[i]+gap))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

// printable escapes whatever in s would command a terminal, break a line or reorder the text around it.
// Joiners stay, since Persian and emoji are spelled with them.
func printable(s string) string {
	var clean strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if char := s[:size]; (unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r)) && utf8.ValidString(char) {
			clean.WriteString(char)
		} else {
			clean.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		s = s[size:]
	}
	return clean.String()
}
