package unit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	errNotAMoment = errors.New(`is not a time; write +6h, 17:30, "Fri 09:00", "tomorrow 9am" or "2027-01-08 09:00"`)

	// The layouts are matched against text in upper case.
	zonedLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"}
	clockLayouts = []string{"15:04", "15:04:05", "3PM", "3:04PM", "3:04:05PM"}
)

// ParseMoment reads RFC 3339, "2027-01-08 09:00", 17:30, "Fri 09:00", "tomorrow 9am", now or +6h.
//
// A time without an offset is in now's zone, and one without a date is the next such time.
// A local time that a change of the clocks skips or repeats is refused.
func ParseMoment(text string, now time.Time) (Time, error) {
	form := strings.Join(strings.Fields(text), " ")
	if strings.EqualFold(form, "now") {
		return FromTime(now), nil
	}
	if before, after, found := strings.Cut(form, "+"); found && (before == "" || strings.EqualFold(strings.TrimSpace(before), "now")) {
		d, err := ParseDuration(after)
		if err != nil {
			return 0, err
		}
		return FromTime(now).Add(d), nil
	}
	t, err := readMoment(strings.ToUpper(form), now)
	if err != nil {
		return 0, fmt.Errorf("%.40q %w", text, err)
	}
	if t.Sub(now).Abs() > MaxDuration.Std() {
		return 0, fmt.Errorf("%.40q is more than %d years from now; check the year", text, MaxDuration/Year)
	}
	return FromTime(t), nil
}

func readMoment(form string, now time.Time) (time.Time, error) {
	if t, ok := parseAny(zonedLayouts, strings.Replace(form, " ", "T", 1)); ok {
		return t, nil
	}
	day, clockText := splitMoment(form)
	date, repeat, dayOK := readDay(day, now)
	clock, clockOK := readTimeOfDay(clockText)
	if !dayOK || !clockOK {
		return time.Time{}, explainMoment(form, dayOK && day != "" && clockText == "")
	}
	wall := date.Add(clock)
	if repeat > 0 && hasPassed(wall, now) {
		wall = wall.AddDate(0, 0, repeat)
	}
	switch moments := momentsAt(wall, now.Location()); len(moments) {
	case 0:
		return time.Time{}, fmt.Errorf("does not exist on %s, when the clocks go forward; choose another time",
			wall.Format(time.DateOnly))
	case 1:
		return moments[0], nil
	default:
		return time.Time{}, fmt.Errorf("comes twice, since the clocks go back; write %s or %s",
			moments[0].Format(time.RFC3339), moments[1].Format(time.RFC3339))
	}
}

var dayThenClock = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|[A-Z]+)(?:T|,? |$)(.*)$`)

// splitMoment separates the day from the time of day. Either may be empty.
func splitMoment(form string) (day, clock string) {
	if match := dayThenClock.FindStringSubmatch(form); match != nil && form != "NOON" {
		return match[1], match[2]
	}
	return "", form
}

// readDay returns the first date from today on that day can mean, as midnight in UTC,
// and after how many days it means another one, or zero if it never does.
func readDay(day string, now time.Time) (date time.Time, repeat int, ok bool) {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	switch day {
	case "":
		return today, 1, true
	case "TODAY":
		return today, 0, true
	case "TOMORROW":
		return today.AddDate(0, 0, 1), 0, true
	}
	for ahead := range 7 {
		date = today.AddDate(0, 0, ahead)
		if len(day) >= len("FRI") && strings.HasPrefix(strings.ToUpper(date.Weekday().String()), day) {
			return date, 7, true
		}
	}
	date, err := time.Parse(time.DateOnly, day)
	return date, 0, err == nil
}

// readTimeOfDay returns how far past midnight a clock reads.
func readTimeOfDay(text string) (time.Duration, bool) {
	if text == "NOON" {
		return 12 * time.Hour, true
	}
	t, ok := parseAny(clockLayouts, strings.NewReplacer(" AM", "AM", " PM", "PM").Replace(text))
	return t.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)), ok
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// explainMoment names the likely mistake in a form that could not be read.
func explainMoment(form string, isDayAlone bool) error {
	if isDayAlone {
		return fmt.Errorf("needs a time of day, as in %q", strings.ToLower(form)+" 09:00")
	}
	if strings.Contains(form, "/") {
		return errors.New(`has slashes, which may put the day or the month first; write the date as in "2027-03-04 09:00"`)
	}
	if d, ok := readWithUnits(strings.ToLower(form)); ok && d <= MaxDuration {
		return fmt.Errorf("is a duration; write +%v for that long from now", d)
	}
	return errNotAMoment
}

// momentsAt returns, in order, each moment at which the zone's clocks read as wall does in UTC.
// time.Date would silently pick one where there are two, and invent one where there is none.
func momentsAt(wall time.Time, zone *time.Location) []time.Time {
	var moments []time.Time
	for _, days := range []int{-1, 0, 1} {
		_, offset := wall.AddDate(0, 0, days).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if wallClock(t).Equal(wall) && !slices.ContainsFunc(moments, t.Equal) {
			moments = append(moments, t)
		}
	}
	return moments
}

// wallClock returns the moment at which a clock in UTC reads as t does in its own zone.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// hasPassed reports whether the clocks are past wall, and will not go back to it.
func hasPassed(wall, now time.Time) bool {
	return !wall.After(wallClock(now)) && !slices.ContainsFunc(momentsAt(wall, now.Location()), now.Before)
}
