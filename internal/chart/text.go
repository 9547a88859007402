package chart

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"

	"charter/internal/unit"
)

const (
	textMargin = 13 // for the labels on the left
	textSteps  = 5  // of the price scale, at most
	textRows   = 10 // that they share
)

// WriteText draws the chart in ASCII, in lines of at most so many columns.
func (c *Chart) WriteText(w io.Writer, width int) {
	fmt.Fprintf(w, "%s\n%s\n", c.Title, strings.Join(c.Summary, "\n"))
	for _, p := range c.panels() {
		t := text{w, p, max(width-textMargin-2, 20)}
		if fmt.Fprintln(w); p.withLanes {
			fmt.Fprintf(w, "%s\n\n", c.TaskText)
		}
		if c.Market.Priced {
			t.prices()
		}
		for _, s := range c.strips() {
			t.strip(s)
		}
		if p.withLanes {
			t.lanes()
		}
		t.axis()
	}
}

// TextKey explains the marks of WriteText.
const TextKey = `prices:     * mean   ^ peak   - bid   ~ moving average   . Bollinger bands
to be had:  # always   + mostly   : at times
the task:   = has a machine   s saves   X loses it   > is done
`

type text struct {
	out io.Writer
	panel
	width int
}

func (t text) blank() []byte { return bytes.Repeat([]byte{' '}, t.width) }

func (t text) column(place float64) int { return min(int(place*float64(t.width)), t.width-1) }

func (t text) line(label string, edge byte, marks []byte) {
	fmt.Fprintln(t.out, strings.TrimRight(fmt.Sprintf("%*s %c%s", textMargin-2, label, edge, marks), " "))
}

func (t text) prices() {
	scale := t.priceScale(textSteps)
	ticks := scale.ticks()
	top := textRows / (len(ticks) - 1) * (len(ticks) - 1) // so that each tick has a row
	rowAt := func(place float64) int { return int(math.Round(place * float64(top))) }
	rows, labels := make([][]byte, top+1), make([]string, top+1)
	for i := range rows {
		rows[i] = t.blank()
	}
	for _, tick := range ticks {
		labels[rowAt(tick.place)] = tick.label
	}
	bands, step := Bands(t.Market.Series, t.span)
	for x, column := range t.columns(t.width, t.Task.Bid) {
		mark := func(m unit.Money, mark byte) {
			if scale.holds(m) {
				rows[rowAt(scale.place(m))][x] = mark
			}
		}
		band := bands[min(int(t.part(x, t.width).End.Sub(t.span.Start)/step), len(bands)-1)]
		mark(band.Low, '.')
		mark(band.High, '.')
		mark(t.Task.Bid, '-')
		mark(band.Mean, '~')
		if column.High >= min(t.Task.Bid, scale.high) {
			mark(min(column.High, scale.high), '^')
		}
		mark(column.Mean, '*')
	}
	for y := top; y >= 0; y-- {
		t.line(labels[y], '|', rows[y])
	}
}

func (t text) strip(s strip) {
	marks := t.blank()
	for x, column := range t.columns(t.width, s.bid) {
		switch share := column.Open; {
		case share == 1:
			marks[x] = '#'
		case share >= 0.5:
			marks[x] = '+'
		case share > 0:
			marks[x] = ':'
		}
	}
	t.line(s.label, '|', marks)
}

func (t text) lanes() {
	for _, lane := range t.Lanes {
		lane := t.within(lane)
		marks := t.blank()
		at := func(at unit.Time) int { return t.column(t.along(at)) }
		for _, life := range t.lives(lane) {
			for x := at(life.Start); x <= at(life.End); x++ {
				marks[x] = '='
			}
		}
		for _, save := range lane.Saves {
			marks[at(save.Start)] = 's'
		}
		for _, reclaim := range lane.Reclaims {
			marks[at(reclaim.At)] = 'X'
		}
		if lane.Left == 0 {
			marks[at(lane.End)] = '>'
		}
		t.line(lane.Policy, '|', marks)
	}
}

func (t text) axis() {
	rule, labels := bytes.Repeat([]byte{'-'}, t.width), []byte{}
	for _, tick := range t.timeTicks(t.width / 10) {
		if x := t.column(tick.place); x >= len(labels) && x+len(tick.label) <= t.width {
			rule[x], labels = '+', fmt.Appendf(labels, "%*s%s ", x-len(labels), "", tick.label)
		}
	}
	t.line("", '+', rule)
	t.line("", ' ', labels)
}
