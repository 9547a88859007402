package plan

import (
	"slices"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Room is the free capacity of a site. The book owns it; others only read it.
type Room struct {
	*Layout
	Free []calendar.Calendar // by group

	// What no grant holds at present. It spares a look at the calendars when work could start now.
	Idle     []unit.Resources // by group
	Open     ranges.Set       // the groups with an idle CPU
	IdleCPUs unit.CPUs
}

// Snapshot returns a copy that stays as it is, for use on another goroutine.
func (r *Room) Snapshot() *Room {
	free := make([]calendar.Calendar, len(r.Free))
	for g := range free {
		free[g] = r.Free[g].Snapshot()
	}
	return &Room{r.Layout, free, slices.Clone(r.Idle), slices.Clone(r.Open), r.IdleCPUs}
}

// Draft is where a plan is worked out: a Room with a Change laid over it. Nothing done to a draft
// reaches the books until the checker has passed its Change.
type Draft struct {
	*Room
	Now    unit.Time
	Change Change

	effort int
	edited map[int]*calendar.Calendar
}

// Limits on the work of one search, in steps of about one calendar query each.
const (
	InlineEffort = 4_000     // on the engine's loop
	SearchEffort = 4_000_000 // off it
)

// NewDraft returns an empty draft that allows so many steps of work. It is good until room changes.
func NewDraft(room *Room, now unit.Time, effort int) *Draft {
	return &Draft{Room: room, Now: now, effort: effort}
}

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
	d.edit(s, need, (*calendar.Calendar).Take)
}

// Drop frees a segment, whether it is in the books or was added to this draft.
func (d *Draft) Drop(s *Segment, need unit.Resources) {
	d.edit(s, need, (*calendar.Calendar).Give)
	for i, added := range slices.Backward(d.Change.Add) {
		if added == s {
			d.Change.Add = slices.Delete(d.Change.Add, i, i+1)
			return
		}
	}
	d.Change.Drop = append(d.Change.Drop, s)
}

func (d *Draft) edit(s *Segment, need unit.Resources, apply func(*calendar.Calendar, unit.Span, unit.Resources)) {
	for _, share := range s.Place {
		g := d.named[share.Group]
		c := d.edited[g]
		if c == nil {
			if d.edited == nil {
				d.edited = map[int]*calendar.Calendar{}
			}
			c = new(d.Free[g].Fork())
			d.edited[g] = c
		}
		apply(c, s.Span, d.Groups[g].Takes(need, share.Nodes*s.Width))
	}
}

// Request is the slots that a job lacks.
type Request struct {
	Job    job.ID
	Spec   *job.Spec
	Window unit.Span // every slot must lie within it
	Steps  []Lack    // one for each step
}

// Lack is how many slots a step needs, beside the segments that it keeps.
type Lack struct {
	Slots int
	Kept  []*Segment
}
