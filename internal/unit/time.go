// Package unit holds the quantities that charter counts in: time, money and resources.
//
// All are integers, so that sums are exact and a replay gives the same bytes. The parsers refuse
// anything past the Max constants, which leave room to add and multiply without overflow.
package unit

import "time"

// Time is a moment: milliseconds since the Unix epoch, or since the start of a simulation.
type Time int64

// Duration is a length of time in milliseconds.
type Duration int64

// Common durations.
const (
	Millisecond Duration = 1
	Second               = 1000 * Millisecond
	Minute               = 60 * Second
	Hour                 = 60 * Minute
	Day                  = 24 * Hour
	Year                 = 365 * Day
)

const (
	// Never is later than every real moment. Arithmetic on times stops there.
	Never Time = 1 << 61
	// MaxDuration is the longest duration that a user may give.
	MaxDuration = 10 * Year
)

// FromTime converts from the standard library's time.
func FromTime(t time.Time) Time { return Time(t.UnixMilli()) }

// Std converts to the standard library's time, in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Add returns t+d, or Never if that is later.
func (t Time) Add(d Duration) Time { return min(t+Time(d), Never) }

// Sub returns t-u.
func (t Time) Sub(u Time) Duration { return Duration(t - u) }

// Ceil rounds t up to a multiple of d.
func (t Time) Ceil(d Duration) Time { return (t + Time(d) - 1) / Time(d) * Time(d) }

// FromDuration converts from the standard library's duration.
func FromDuration(d time.Duration) Duration { return Duration(d.Milliseconds()) }

// Std converts to the standard library's duration, which ends at about 292 years.
func (d Duration) Std() time.Duration { return time.Duration(min(d, 290*Year)) * time.Millisecond }

// Times returns d*n for a d and n that are not negative, or the length of time until Never if that is less.
func (d Duration) Times(n int) Duration {
	if n > 1 && d > Duration(Never)/Duration(n) {
		return Duration(Never)
	}
	return d * Duration(n)
}

// Ceil rounds d up to a multiple of m.
func (d Duration) Ceil(m Duration) Duration { return Duration(Time(d).Ceil(m)) }

// Span is the time from Start up to, and not including, End. So spans that are back to back do not overlap.
type Span struct {
	Start Time `json:"start"`
	End   Time `json:"end"`
}

// For returns the span of length d that starts at t.
func (t Time) For(d Duration) Span { return Span{t, t.Add(d)} }

// Length returns how long s lasts.
func (s Span) Length() Duration { return s.End.Sub(s.Start) }

// Overlaps reports whether some moment is in both spans.
func (s Span) Overlaps(o Span) bool { return s.Start < o.End && o.Start < s.End }
