package place

import (
	"slices"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Job drafts the slots that a job lacks, step by step, each as early as it fits. It moves nothing.
// If it reports false, the draft holds the slots that it did find.
func Job(d *plan.Draft, r *plan.Request) bool {
	ends := make([]unit.Time, len(r.Steps))
	for i, lack := range r.Steps {
		window := r.Window
		for _, parent := range r.Spec.Steps[i].After {
			window.Start = max(window.Start, ends[parent])
		}
		first := len(d.Change.Add)
		switch step := &r.Spec.Steps[i]; {
		case lack.Slots == 0:
		case step.Tasks() == 1:
			slot := Single(d, r.Job, i, step, window)
			if slot == nil {
				return false
			}
			d.Add(slot, step.Need)
		case !array(d, r, i, window):
			return false
		}
		ends[i] = max(plan.End(lack.Kept), plan.End(d.Change.Add[first:]))
	}
	return true
}

// In a shared pool of more than largePool hosts, a few are tried first for each node.
const (
	largePool = 64
	choices   = 4
)

// Single returns a slot for a lone task, or nil. Finding the very earliest one on a large or crowded site
// takes a look at every host or hole, and gains little, since the task starts early anyway if there is room.
// So on the engine's loop a few are tried, and all of them only if those are too late.
func Single(d *plan.Draft, id job.ID, i int, step *job.Step, window unit.Span) *plan.Segment {
	size, sampled := choices*step.Nodes, false
	slot := newFinders(d, step, func(f *finder) {
		if d.Affords(plan.InlineEffort + 1) {
			return
		}
		f.search = (*calendar.Calendar).Soon
		if count := f.unseen.High - f.unseen.Low; count > max(size, largePool) {
			low := f.unseen.Low + min((int(id)+i)*size%count, count-size)
			f.unseen, sampled = ranges.Range{Low: low, High: low + size}, true
		}
	}).earliest(window)
	if slot == nil && sampled {
		slot = Earliest(d, step, window)
	}
	if slot != nil {
		slot.Job, slot.Step = id, i
	}
	return slot
}

// array books many like tasks in blocks: at the earliest slot, as wide as fits there, for as many rounds
// as stay free. No block takes more than half of a fair share of what is left, so hosts end together.
func array(d *plan.Draft, r *plan.Request, i int, window unit.Span) bool {
	step, left := &r.Spec.Steps[i], r.Steps[i].Slots
	length, abreast := plan.SlotLength(d.Site, step), min(step.AtOnce(), mostAbreast(d, step))
	throttle := plan.NewThrottle(step)
	for _, kept := range r.Steps[i].Kept {
		throttle.Take(kept.Span, plan.Lanes(kept.Width))
	}
	finders := newFinders(d, step, thorough)
	first := len(d.Change.Add)
	for left > 0 {
		block := finders.earliest(window)
		if block == nil {
			return false
		}
		if window.Start = throttle.Earliest(plan.Lanes(1), length, block.Span.Start, unit.Never); window.Start > block.Span.Start {
			continue
		}
		block.Job, block.Step = r.Job, i
		block.Width = min(left, widthFree(d, step, &throttle, block.Place, block.Span))
		rounds := min(left/(2*abreast), int(window.End.Sub(window.Start)/length))
		for ; rounds > 1; rounds /= 2 {
			span := window.Start.For(length.Times(rounds))
			if widthFree(d, step, &throttle, block.Place, span) >= block.Width {
				block.Span, block.Rounds = span, rounds
				break
			}
		}
		d.Add(block, step.Need)
		throttle.Take(block.Span, plan.Lanes(block.Width))
		left -= block.Slots()
	}
	d.Change.Add = append(d.Change.Add[:first], joined(d.Change.Add[first:])...)
	return true
}

// mostAbreast returns at least as many tasks of the step as the site could ever run at once.
func mostAbreast(d *plan.Draft, step *job.Step) int {
	most := 0
	for p := range d.Site.Pools {
		if pool := &d.Site.Pools[p]; plan.Suits(pool, step) {
			each := 1
			if !pool.Exclusive {
				each = pool.Size.Holds(step.Need)
			}
			most += (pool.Hosts.High - pool.Hosts.Low) * each / step.Nodes
		}
	}
	return most
}

// widthFree returns how many tasks fit side by side in a place throughout a span.
func widthFree(d *plan.Draft, step *job.Step, throttle *calendar.Calendar, place plan.Place, span unit.Span) int {
	width := throttle.Free(span).Holds(plan.Lanes(1))
	for _, share := range place {
		g, _ := d.Named(share.Group)
		width = min(width, d.Calendar(g).Free(span).Holds(d.Groups[g].Takes(step.Need, share.Nodes)))
	}
	return width
}

// joined makes one block of those that are alike and back to back. The blocks come in order of start.
func joined(blocks []*plan.Segment) []*plan.Segment {
	var all []*plan.Segment
	lastIn := map[string]*plan.Segment{}
	for _, b := range blocks {
		last := lastIn[b.Place[0].Group]
		if last != nil && last.Span.End == b.Span.Start && last.Width == b.Width && slices.Equal(last.Place, b.Place) {
			last.Span.End, last.Rounds = b.Span.End, last.Rounds+b.Rounds
			continue
		}
		lastIn[b.Place[0].Group] = b
		all = append(all, b)
	}
	return all
}
