package place

import (
	"charter/internal/calendar"
	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Earliest returns the first slot within a window for one task of the step, or nil.
func Earliest(d *plan.Draft, step *job.Step, window unit.Span) *plan.Segment {
	return newFinders(d, step, thorough).earliest(window)
}

// finders look for one step's slots in each pool that suits it.
type finders []finder

// finder looks in some groups of one pool. It remembers how late each group was found to be taken, so
// the windows that it is asked about must not start earlier from one call to the next.
type finder struct {
	d      *plan.Draft
	step   *job.Step
	length unit.Duration
	hosts  int          // in all its groups
	unseen ranges.Range // groups not yet looked at
	later  heap.Heap[int]
	search func(*calendar.Calendar, unit.Resources, unit.Duration, unit.Time, unit.Time) unit.Time
}

// thorough leaves a finder to look in every group, and at every hole.
func thorough(*finder) {}

func newFinders(d *plan.Draft, step *job.Step, narrow func(*finder)) finders {
	var all finders
	for p, groups := range d.Pools {
		if pool := &d.Site.Pools[p]; plan.Suits(pool, step) {
			f := finder{d: d, step: step, length: plan.SlotLength(d.Site, step), unseen: groups, search: (*calendar.Calendar).Earliest}
			narrow(&f)
			f.hosts = f.unseen.High - f.unseen.Low
			for g := f.unseen.Low; pool.Exclusive && g < f.unseen.High; g++ {
				f.hosts += d.Groups[g].Count - 1
			}
			if f.hosts >= step.Nodes {
				all = append(all, f)
			}
		}
	}
	return all
}

// earliest returns the first slot in any pool; of equals, the one in the first pool.
func (all finders) earliest(window unit.Span) *plan.Segment {
	var best *plan.Segment
	for i := range all {
		if slot := all[i].earliest(window); slot != nil && (best == nil || slot.Span.Start < best.Span.Start) {
			best = slot
		}
	}
	return best
}

// earliest gathers nodes from the groups that are free at a time. While there are too few, it moves on
// to the first time at which there could be enough.
func (f *finder) earliest(window unit.Span) *plan.Segment {
	latest := window.End.Add(-f.length)
	var place plan.Place
	var used []int
	for at := window.Start; at <= latest && f.d.Spend(1); {
		place, used = place[:0], used[:0]
		lacking := f.step.Nodes
		for lacking > 0 {
			g, found := f.next(at)
			if !found || !f.d.Spend(1) {
				break
			}
			// The other groups cannot make up for more nodes than they have hosts.
			least := max(1, f.step.Nodes-(f.hosts-f.d.Groups[g].Count))
			if free := f.freeFrom(g, least, at, latest); free > at {
				f.later.Push(free, g)
				continue
			}
			nodes := least
			if most := min(lacking, f.d.Groups[g].Count); most > least {
				nodes = min(most, nodesFree(f.d, g, f.step, at.For(f.length)))
			}
			nodes = min(nodes, lacking)
			place, used = append(place, plan.Share{Group: f.d.Groups[g].Name, Nodes: nodes}), append(used, g)
			lacking -= nodes
		}
		next := at
		if lacking > 0 {
			next = f.nextChance(place, used, lacking, at, latest)
		}
		for _, g := range used {
			f.later.Push(at, g)
		}
		if lacking == 0 {
			return &plan.Segment{Place: place, Span: at.For(f.length), Width: 1, Rounds: 1}
		}
		at = next
	}
	return nil
}

// next returns a group that is not known to be taken at a time.
func (f *finder) next(at unit.Time) (int, bool) {
	switch {
	case f.later.Next() <= at:
		return f.later.Pop(), true
	case f.unseen.Low < f.unseen.High:
		f.unseen.Low++
		return f.unseen.Low - 1, true
	}
	return 0, false
}

func (f *finder) freeFrom(g, nodes int, from, latest unit.Time) unit.Time {
	return f.search(f.d.Calendar(g), f.d.Groups[g].Takes(f.step.Need, nodes), f.length, from, latest)
}

// nextChance returns a time before which the nodes that are lacking cannot be found: either a group in
// use must have more room, or enough of the others must have come free.
func (f *finder) nextChance(place plan.Place, used []int, lacking int, at, latest unit.Time) unit.Time {
	chance := unit.Never
	for i, g := range used {
		if place[i].Nodes < f.d.Groups[g].Count {
			chance = min(chance, f.freeFrom(g, place[i].Nodes+1, at, latest))
		}
	}
	for free, g := range f.later.InOrder() {
		if lacking -= f.d.Groups[g].Count; lacking <= 0 || free >= chance {
			return min(chance, free)
		}
	}
	return chance
}
