package fleet

import (
	"charter/internal/site"
	"charter/internal/unit"
)

// lengthOn returns how long a task of a step holds a place, or less than zero if the place does not suit it.
func (b *board) lengthOn(step int, place []node) unit.Duration {
	if place[0].hosts > 0 {
		return b.ownLength(step)
	}
	var longest unit.Duration
	for _, n := range place {
		length := b.run(b.machines[n.index].model, step).length[b.view]
		if length < 0 {
			return length
		}
		longest = max(longest, length)
	}
	return longest
}

func (b *board) ownLength(step int) unit.Duration {
	return b.lengths(step, b.Work[step].Costs, 1)[b.view]
}

// slide moves a block to the first start in [from, latest] at which its place and its throttle have room
// for it, and reports whether there is one. It minds the quota only for blank machines; see allowed.
func (b *board) slide(k *block, from, latest unit.Time) bool {
	need, length := b.steps[k.step].Need, k.length.Times(k.rounds)
	latest = min(latest, unit.Never.Add(-length-1))
	lanes := b.lanes[k.step]
	for from <= latest {
		k.start = from
		var blank *machine
		var quota unit.Resources
		for _, n := range k.place {
			if n.hosts > 0 {
				from = b.draft.Calendar(n.index).Earliest(b.Room.Groups[n.index].Takes(need, n.hosts*k.width), length, from, latest)
				continue
			}
			m := &b.machines[n.index]
			if m.blank() {
				blank, quota = m, quota.Plus(site.QuotaFor(m.Size))
			}
			from = m.free.earliest(need.Times(k.width), length, from, latest)
		}
		if blank != nil && from <= latest && !b.spare[blank.Cloud].Covers(quota) {
			life := blank.life(from.For(length))
			from = b.quotas[blank.Cloud].Earliest(quota, life.Length(), life.Start, latest.Add(-blank.Boot)).Add(blank.Boot)
		}
		if lanes != nil {
			from = lanes.earliest(oneLane.Times(k.width), length, from, latest)
		}
		if from == k.start || len(k.place) == 1 && lanes == nil {
			k.start = from
			return from <= latest
		}
	}
	return false
}

// readyFor returns when all of a place's machines are ready, as they are booked.
func (b *board) readyFor(place []node) unit.Time {
	var ready unit.Time
	for _, n := range place {
		if n.hosts == 0 {
			ready = max(ready, b.machines[n.index].ready)
		}
	}
	return ready
}

// widthOver returns how many of a step's tasks have room side by side in a place, throughout a span.
func (b *board) widthOver(step int, place []node, span unit.Span) int {
	need, width := b.steps[step].Need, b.Work[step].Tasks
	for _, n := range place {
		if n.hosts > 0 {
			width = min(width, b.draft.Calendar(n.index).Free(span).Holds(b.Room.Groups[n.index].Takes(need, n.hosts)))
		} else {
			width = min(width, b.machines[n.index].free.least(span).Holds(need))
		}
	}
	if lanes := b.lanes[step]; lanes != nil {
		width = min(width, lanes.least(span).Holds(oneLane))
	}
	return width
}

// allowed reports whether the quota lets a place's machines live long enough for a slot.
func (b *board) allowed(place []node, slot unit.Span) bool {
	return place[0].hosts > 0 || len(place) == 1 && b.ample(&b.machines[place[0].index]) || b.withinQuota(place, slot)
}

func (b *board) withinQuota(place []node, slot unit.Span) bool {
	m := &b.machines[place[0].index]
	quota, need, more := &b.quotas[m.Cloud], site.QuotaFor(m.Size), m.lacks(slot)
	for _, span := range more {
		if span.Start < span.End && quota.Until(need, span) < span.End {
			return false
		}
	}
	if len(place) == 1 {
		return true
	}
	quota.Take(more[0], need)
	quota.Take(more[1], need)
	ok := b.withinQuota(place[1:], slot)
	quota.Give(more[0], need)
	quota.Give(more[1], need)
	return ok
}

// ample reports whether the quota would let a machine, and all the others on the board, live for ever.
func (b *board) ample(m *machine) bool {
	if m.blank() {
		return b.spare[m.Cloud].Covers(site.QuotaFor(m.Size))
	}
	return b.spare[m.Cloud].Covers(unit.Resources{})
}
