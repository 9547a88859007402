package plan

import (
	"slices"

	"charter/internal/calendar"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Room is the free capacity of a site. The book owns it; others only read it.
type Room struct {
	*Layout
	Free   []calendar.Calendar // by group
	Quotas []calendar.Calendar // what is left of each cloud's; see site.Quota

	Experience *Experience // nil on a site with no clouds

	// What no grant holds at present. It spares a look at the calendars when work could start now.
	Idle     []unit.Resources // by group
	Open     ranges.Set       // the groups with an idle CPU
	IdleCPUs unit.CPUs
}

// Snapshot returns a copy that stays as it is, for use on another goroutine.
func (r *Room) Snapshot() *Room {
	return &Room{r.Layout, snapshots(r.Free), snapshots(r.Quotas), r.Experience.clone(), slices.Clone(r.Idle), slices.Clone(r.Open), r.IdleCPUs}
}

func snapshots(calendars []calendar.Calendar) []calendar.Calendar {
	copies := make([]calendar.Calendar, len(calendars))
	for i := range copies {
		copies[i] = calendars[i].Snapshot()
	}
	return copies
}

// Edit is the sign of a change to what is free.
type Edit int

// The two edits.
const (
	Take Edit = -1
	Give Edit = 1
)

// Edit takes, or gives back, the room of a segment whose tasks have a need. It is for the book, and
// for holding room for a moment.
func (r *Room) Edit(s *Segment, need unit.Resources, edit Edit) { r.edit(s, need, edit, r.calendar) }

// Fits reports whether there is room, from a time on, for a segment whose tasks have a need.
func (r *Room) Fits(from unit.Time, s *Segment, need unit.Resources) bool {
	return r.fits(from, s, need, r.calendar)
}

func (r *Room) calendar(group int) *calendar.Calendar { return &r.Free[group] }

func (l *Layout) edit(s *Segment, need unit.Resources, edit Edit, of func(group int) *calendar.Calendar) {
	if s.Place.Rented() {
		return // that room is its job's alone
	}
	for _, share := range s.Place {
		g, _ := l.Named(share.Group)
		for span, held := range s.Holds(need) {
			of(g).Give(span, l.Groups[g].Takes(held, int(edit)*share.Nodes*s.Width))
		}
	}
}

func (l *Layout) fits(from unit.Time, s *Segment, need unit.Resources, of func(group int) *calendar.Calendar) bool {
	for _, share := range s.Place {
		g, found := l.Named(share.Group)
		// Dividing what there is, before multiplying the need, rules out an overflow.
		if !found || s.Width > 1 && l.Groups[g].Capacity().Holds(l.Groups[g].Takes(need, share.Nodes)) < s.Width {
			return false
		}
		for span, held := range s.Holds(need) {
			span.Start = max(span.Start, from)
			if of(g).Until(l.Groups[g].Takes(held, share.Nodes*s.Width), span) < span.End {
				return false
			}
		}
	}
	return true
}
