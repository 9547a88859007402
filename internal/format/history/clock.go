package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"charter/internal/unit"
)

// setClock brings all tracks to one clock.
func (h *History) setClock(markets [][]*track, tick unit.Duration) error {
	for _, tracks := range markets {
		if err := h.timeTicks(tracks, tick); err != nil {
			return err
		}
	}
	tracks := slices.Concat(markets...)
	var earliest *track // of those that know where they are in time
	for _, t := range tracks {
		switch {
		case t.clock == Elapsed:
		case earliest != nil && t.clock != earliest.clock:
			return fmt.Errorf("%s: of this file and %s, one has dates and the other seconds; write them in one way", t.path, earliest.path)
		case earliest == nil || t.first() < earliest.first():
			earliest = t
		}
	}
	if h.Clock = Elapsed; earliest == nil {
		return nil
	}
	h.Clock = earliest.clock
	for _, t := range tracks {
		if t.clock == Elapsed {
			t.retime(h.Clock, func(at unit.Time) unit.Time { return at + earliest.first() })
			h.note(t.path, "it has no dates, and is taken to begin when %s does", earliest.path)
		}
	}
	return nil
}

// timeTicks gives a market's lists of prices the times of its probes, or else times a tick apart.
func (h *History) timeTicks(market []*track, tick unit.Duration) error {
	probed := slices.IndexFunc(market, func(t *track) bool { return t.up != nil })
	for _, t := range market {
		switch {
		case t.clock != ticks:
		case probed < 0:
			t.retime(Elapsed, func(place unit.Time) unit.Time { return place * unit.Time(tick) })
			h.note(t.path, "prices with no times and no availability are taken to be a tick of %v apart", tick)
		case len(t.prices) != len(market[probed].up):
			return fmt.Errorf("%s: %.40q has %d prices, and %s has %d probes; give a price for each probe",
				t.path, t.zone, len(t.prices), market[probed].path, len(market[probed].up))
		default:
			t.retime(market[probed].clock, func(place unit.Time) unit.Time { return market[probed].up[place].at })
		}
	}
	return nil
}

// ParseTick reads the time between two prices of a list.
func ParseTick(text string) (unit.Duration, error) {
	tick, err := unit.ParseDuration(text)
	if err == nil && (tick == 0 || tick > unit.Day) {
		err = fmt.Errorf("%v cannot be the time between two prices; give more than nothing, up to a day", tick)
	}
	return tick, err
}

// Moment reads a time in the history: a date, or a duration after its first sample.
func (h *History) Moment(text string) (unit.Time, error) {
	date, err := ParseDate(text)
	if err == nil && h.Clock != Dates {
		return 0, errors.New("the history has no dates; give the time since it began, as in 7d")
	} else if err == nil {
		return date, nil
	}
	since, durationErr := unit.ParseDuration(strings.TrimPrefix(text, "+"))
	if durationErr != nil {
		return 0, fmt.Errorf("%w, or the time since the history began, as in 7d", err)
	}
	return h.Span.Start.Add(since), nil
}

// Halfway returns where a replay starts unless it is told: with as much to learn from as to run on, and on the
// hour if the span is long.
func Halfway(span unit.Span) unit.Time {
	middle := span.Start.Add(span.Length() / 2)
	if span.Length() >= unit.Day {
		return middle / unit.Time(unit.Hour) * unit.Time(unit.Hour)
	}
	return middle
}

// Format writes a time on the clock, to the minute.
func (c Clock) Format(at unit.Time) string {
	switch since := unit.Duration(at) / unit.Minute * unit.Minute; {
	case c == Dates:
		return at.Std().Format("2006-01-02 15:04")
	case since < 0:
		return "-" + (-since).String()
	default:
		return since.String()
	}
}

// dateLayouts are those in which the day and the month cannot be confused. Any may have parts of a second.
var dateLayouts = func() (layouts []string) {
	for _, day := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"} {
		for _, clock := range []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z0700", " UTC"} {
				layouts = append(layouts, day+clock+zone)
			}
		}
		layouts = append(layouts, day)
	}
	return layouts
}()

// ParseDate reads a date with or without a time of day. One that has no offset is in UTC.
func ParseDate(text string) (unit.Time, error) { return new(dateReader).read(text) }

// dateReader tries the last layout first, since a file keeps to one.
type dateReader struct{ last int }

func (d *dateReader) read(text string) (unit.Time, error) {
	for range dateLayouts {
		if t, err := time.Parse(dateLayouts[d.last], text); err == nil && t.Year() >= 1970 && t.Year() < 2200 {
			return unit.FromTime(t), nil
		}
		d.last = (d.last + 1) % len(dateLayouts)
	}
	if strings.Count(text, "/") == 2 {
		return 0, fmt.Errorf(`%.40q may have the day or the month first; write a date as in "2023-02-15 22:08"`, text)
	}
	return 0, fmt.Errorf(`%.40q is not a date; write one as in "2023-02-15 22:08"`, text)
}
