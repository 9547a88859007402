package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"charter/api"
)

// A timeline draws bookings against time:
//
//	              14:02       15:00       16:00
//	              |           |           |
//	job 7 train   ########
//	job 9 eval            ==========
//	gpu-1                               xxxxxx
type timeline struct {
	lanes      []lane
	from       time.Time
	perColumn  time.Duration
	labelWidth int
	columns    int
}

// lane is one line of a timeline: the bookings of a job, or the maintenance of a host.
type lane struct {
	label string
	bars  []bar
}

type bar struct {
	start, end time.Time // a zero end is none
	mark       byte
}

const (
	legend = "# running  = promised  - held for best-effort  . paused  x maintenance  > goes on"

	markPaused      = '.'
	markMaintenance = 'x'
	markGoesOn      = '>'

	mostLanes   = 40
	widestLabel = 24
	tickColumns = 12 // the least from one label of the axis to the next
)

var marks = map[string]byte{"running": '#', "paused": '#', "booked": '=', "held": '-'}

func lanesOf(bookings []api.Booking, hosts []api.Host) []lane {
	var lanes []lane
	laneOfJob := map[int64]int{}
	for _, b := range bookings {
		i, ok := laneOfJob[b.Job]
		if !ok {
			i, laneOfJob[b.Job] = len(lanes), len(lanes)
			lanes = append(lanes, lane{label: clip(fmt.Sprintf("job %d %s", b.Job, b.Name), widestLabel)})
		}
		lanes[i].bars = append(lanes[i].bars, bar{b.Start, b.End, marks[b.State]})
		for _, pause := range b.Pauses {
			lanes[i].bars = append(lanes[i].bars, bar{pause.Start, pause.End, markPaused})
		}
	}
	for _, host := range hosts {
		var bars []bar
		for _, window := range host.Maintenance {
			bars = append(bars, bar{window.Start, window.End, markMaintenance})
		}
		if len(bars) > 0 {
			lanes = append(lanes, lane{clip(host.Name, widestLabel), bars})
		}
	}
	return lanes
}

// newTimeline fits lanes into width columns. With a zero to, it reaches to the last moment that a bar names.
func newTimeline(lanes []lane, from, to time.Time, width int) *timeline {
	t := &timeline{lanes: lanes, from: from}
	last := from.Add(time.Minute)
	for _, lane := range t.shown() {
		t.labelWidth = max(t.labelWidth, runewidth.StringWidth(lane.label)+2)
		for _, bar := range lane.bars {
			if end := orElse(bar.end, bar.start); end.After(last) {
				last = end
			}
		}
	}
	t.columns = max(width-t.labelWidth-1, 2*tickColumns)
	t.perColumn = orElse(to, last).Sub(from)/time.Duration(t.columns) + 1
	return t
}

func (t *timeline) shown() []lane { return t.lanes[:min(len(t.lanes), mostLanes)] }

func (t *timeline) column(at time.Time) int { return int(max(at.Sub(t.from), 0) / t.perColumn) }

func (t *timeline) write(w io.Writer) {
	line := func(label, text string) {
		fmt.Fprintln(w, strings.TrimRight(runewidth.FillRight(label, t.labelWidth)+text, " "))
	}
	labels, ticks := t.axis()
	line("", labels)
	line("", ticks)
	for _, lane := range t.shown() {
		line(lane.label, t.draw(lane.bars))
	}
	if hidden := len(t.lanes) - mostLanes; hidden > 0 {
		line("", fmt.Sprintf("and %d more", hidden))
	}
	fmt.Fprintln(w, "\n"+legend)
}

func (t *timeline) blank() []byte { return bytes.Repeat([]byte{' '}, t.columns+1) }

func (t *timeline) draw(bars []bar) string {
	cells := t.blank()
	for _, bar := range bars {
		if !bar.end.IsZero() && bar.end.Before(t.from) {
			continue
		}
		first, end := t.column(bar.start), t.columns+1
		if !bar.end.IsZero() {
			end = max(t.column(bar.end), first+1) // however short, a booking shows
		}
		for i := first; i < min(end, t.columns); i++ {
			if cells[i] != marks["running"] || bar.mark == markPaused {
				cells[i] = bar.mark
			}
		}
		if end > t.columns {
			cells[t.columns] = markGoesOn
		}
	}
	return string(cells)
}

// axis returns a line of round times, and a line that marks their columns.
func (t *timeline) axis() (labels, ticks string) {
	step, layout := roundStep(tickColumns * t.perColumn)
	labelCells, tickCells := t.blank(), t.blank()
	year, month, day := t.from.Date()
	// Counting on the wall clock keeps ticks on round times across a change of daylight saving.
	for n := 0; ; n++ {
		at := time.Date(year, month, day, 0, 0, n*int(step.Seconds()), 0, t.from.Location())
		column, label := t.column(at), at.Format(layout)
		if column+len(label) > len(labelCells) {
			return string(labelCells), string(tickCells)
		}
		if !at.Before(t.from) {
			copy(labelCells[column:], label)
			tickCells[column] = '|'
		}
	}
}

// roundStep returns a round duration that is no shorter than least, and a layout that tells its multiples apart.
func roundStep(least time.Duration) (time.Duration, string) {
	const day = 24 * time.Hour
	for _, scale := range []struct {
		unit   time.Duration
		counts []time.Duration
		layout string
	}{
		{time.Second, []time.Duration{10, 15, 30}, time.TimeOnly},
		{time.Minute, []time.Duration{1, 2, 5, 10, 15, 30, 60}, "15:04"},
		{time.Hour, []time.Duration{2, 3, 6, 12}, "Mon 15:04"},
		{day, []time.Duration{1, 2, 7, 14, 28}, "Mon 2 Jan"},
	} {
		for _, n := range scale.counts {
			if n*scale.unit >= least {
				return n * scale.unit, scale.layout
			}
		}
	}
	return least.Truncate(day) + day, time.DateOnly
}

func terminalWidth() int {
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		return min(width, 160)
	}
	return 80
}
