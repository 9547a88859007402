package place

import (
	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Earliest returns the first slot of a length within a window for one task of the step, or nil.
func Earliest(d *plan.Draft, step *job.Step, length unit.Duration, window unit.Span) *plan.Segment {
	var room [2]finder
	return appendFinders(room[:0], d, step, length).earliest(window)
}

// In a shared pool of more than largePool hosts, a few are tried first for each node.
const (
	largePool = 64
	choices   = 4
)

// soon is Earliest at less cost. Finding the very earliest slot on a large or crowded site takes a look at
// every host or hole, and gains little, since the task starts early anyway if there is room. So on the
// engine's loop a few are tried, as salt picks them, and all of them only if those are too late.
func soon(d *plan.Draft, step *job.Step, length unit.Duration, window unit.Span, salt int) *plan.Segment {
	var room [2]finder
	all, size, sampled := appendFinders(room[:0], d, step, length), choices*step.Nodes, false
	for i := 0; i < len(all) && !d.Affords(plan.InlineEffort+1); i++ {
		f := &all[i]
		if f.hasty = true; f.unseen.High-f.unseen.Low > max(size, largePool) {
			count := f.unseen.High - f.unseen.Low
			low := f.unseen.Low + min(salt*size%count, count-size)
			f.unseen, f.hosts, sampled = ranges.Range{Low: low, High: low + size}, size, true
		}
	}
	if slot := all.earliest(window); slot != nil || !sampled {
		return slot
	}
	return Earliest(d, step, length, window)
}

// finders look for one step's slots in each pool that suits it.
type finders []finder

// finder looks in some groups of one pool. It remembers how late each group was found to be taken, so
// the windows that it is asked about must not start earlier from one call to the next.
type finder struct {
	d      *plan.Draft
	step   *job.Step
	length unit.Duration
	hasty  bool         // it may miss a hole in a crowd
	hosts  int          // in all its groups
	unseen ranges.Range // groups not yet looked at
	later  heap.Heap[int]
	warmth *warmth // nil if every slot is staged
}

// warmth is where the slots of an array need no stage, and so are shorter.
type warmth struct {
	from  map[int]unit.Time // by group
	stage unit.Duration
}

// saving returns how much shorter a slot in a group is, and from when.
func (w *warmth) saving(g int) (unit.Duration, unit.Time) {
	if w != nil {
		if from, warm := w.from[g]; warm {
			return w.stage, from
		}
	}
	return 0, 0
}

// slot returns a slot in a place whose first group is g.
func (f *finder) slot(place plan.Place, g int, at unit.Time) *plan.Segment {
	saving, _ := f.warmth.saving(g)
	s := newSlot(place, at.For(f.length-saving))
	s.Warm = saving > 0
	return s
}

func appendFinders(all finders, d *plan.Draft, step *job.Step, length unit.Duration) finders {
	for p, groups := range d.Pools {
		if plan.Suits(&d.Site.Pools[p], step) && d.InService[p] >= step.Nodes {
			all = append(all, finder{d: d, step: step, length: length, hosts: d.InService[p], unseen: groups})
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
	latest, grace := window.End.Add(-f.length), unit.Duration(0)
	if f.warmth != nil {
		grace = f.warmth.stage
	}
	if g := f.unseen.Low; g < f.unseen.High && f.d.Groups[g].Count == f.hosts {
		// One group needs no gathering.
		if at := f.freeFrom(g, f.step.Nodes, window.Start, latest); f.d.Spend(1) && at != unit.Never {
			return f.slot(plan.Place{{Group: f.d.Groups[g].Name, Nodes: f.step.Nodes}}, g, at)
		}
		return nil
	}
	var place plan.Place
	var used []int
	for at := window.Start; at <= latest.Add(grace) && f.d.Spend(1); {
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
			return f.slot(place, used[0], at)
		}
		at = next
	}
	return nil
}

func newSlot(place plan.Place, span unit.Span) *plan.Segment {
	return &plan.Segment{Place: place, Span: span, Width: 1, Rounds: 1}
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
	need := f.d.Groups[g].Takes(f.step.Need, nodes)
	if f.hasty {
		return f.d.Calendar(g).Soon(need, f.length, from, latest)
	}
	saving, warm := f.warmth.saving(g)
	return f.d.Calendar(g).Earliest(need, f.length-saving, max(from, warm), latest.Add(saving))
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
