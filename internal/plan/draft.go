package plan

import (
	"charter/internal/calendar"
	"charter/internal/unit"
)

// Draft is where a plan is worked out: a Room with a Change laid over it. Nothing done to a draft
// reaches the books until the checker has passed its Change.
type Draft struct {
	*Room
	Now    unit.Time
	Change Change
	// Others returns the leases that may be moved or interrupted: those near the one that is being planned.
	Others func() []*Lease

	effort int
	// The calendars that have been edited. The first is kept apart, since most drafts edit no other.
	first      calendar.Calendar
	firstGroup *calendar.Calendar // of which first is a fork
	edited     map[int]*calendar.Calendar
}

// Limits on the work of one search, in steps of about one calendar query each.
const (
	InlineEffort = 4_000     // on the engine's loop
	SearchEffort = 4_000_000 // off it
)

// NewDraft returns an empty draft that allows so many steps of work. Once edited, it is good until room changes.
func NewDraft(room *Room, now unit.Time, effort int) *Draft {
	return new(Draft).Renew(room, now, effort)
}

// Renew makes d what NewDraft would return, at less cost.
func (d *Draft) Renew(room *Room, now unit.Time, effort int) *Draft {
	*d = Draft{Room: room, Now: now, Others: func() []*Lease { return nil }, effort: effort, first: d.first}
	return d
}

// Reset undoes all that has been drafted. The effort stays spent.
func (d *Draft) Reset() { d.Change, d.firstGroup, d.edited = Change{}, nil, nil }

// Spend counts steps of work, and reports whether the search may go on.
func (d *Draft) Spend(steps int) bool {
	d.effort -= steps
	return !d.Spent()
}

// Affords reports whether so many steps of work are left.
func (d *Draft) Affords(steps int) bool { return d.effort >= steps }

// Spent reports whether the search ran out of steps, so that its failure proves nothing.
func (d *Draft) Spent() bool { return d.effort < 0 }

// Calendar returns a group's calendar as drafted, to be read only.
func (d *Draft) Calendar(group int) *calendar.Calendar {
	if d.firstGroup == &d.Free[group] {
		return &d.first
	}
	if len(d.edited) > 0 {
		if c := d.edited[group]; c != nil {
			return c
		}
	}
	return &d.Free[group]
}

// Add books a segment whose tasks have a need. It does not check that there is room.
func (d *Draft) Add(s *Segment, need unit.Resources) {
	d.Change.Add = append(d.Change.Add, s)
	d.Take(s, need)
}

// Drop frees a segment that is in the books.
func (d *Draft) Drop(s *Segment, need unit.Resources) {
	d.Change.Drop = append(d.Change.Drop, s)
	d.Give(s, need)
}

// Take is Add for a trial: it leaves the Change alone.
func (d *Draft) Take(s *Segment, need unit.Resources) { d.edit(s, need, Take, d.writable) }

// Give undoes a Take.
func (d *Draft) Give(s *Segment, need unit.Resources) { d.edit(s, need, Give, d.writable) }

// Fits reports whether there is room, from now on, for a segment whose tasks have a need.
func (d *Draft) Fits(s *Segment, need unit.Resources) bool { return d.fits(d.Now, s, need, d.Calendar) }

func (d *Draft) writable(group int) *calendar.Calendar {
	c := d.Calendar(group)
	switch {
	case c != &d.Free[group]:
		return c
	case d.firstGroup == nil:
		c.ForkOver(&d.first)
		d.firstGroup = c
		return &d.first
	case d.edited == nil:
		d.edited = map[int]*calendar.Calendar{}
	}
	d.edited[group] = new(c.Fork())
	return d.edited[group]
}
