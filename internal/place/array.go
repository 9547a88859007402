package place

import (
	"slices"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// array books many like tasks in blocks: at the earliest slot, as wide as fits there, for as many rounds
// as stay free. No block takes more than half of a fair share of what is left, so hosts end together.
func (f *fitting) array(left int, window unit.Span) bool {
	d, step := f.d, f.step
	length, abreast := f.Costs.Length(0), min(step.AtOnce(), mostAbreast(d, step))
	throttle := plan.NewThrottle(step)
	for _, kept := range slices.Concat(f.Kept, f.found[f.first:]) {
		throttle.Take(kept.Span, plan.Lanes(kept.Width))
	}
	finders, warmth := appendFinders(nil, d, step, length), f.warmth()
	for i := range finders {
		finders[i].warmth = warmth
	}
	first := len(f.found)
	for left > 0 {
		block := finders.earliest(window)
		if block == nil {
			return false
		}
		length := block.Span.Length()
		if window.Start = throttle.Earliest(plan.Lanes(1), length, block.Span.Start, unit.Never); window.Start > block.Span.Start {
			continue
		}
		block.Width = min(left, widthFree(d, step, &throttle, block.Place, block.Span))
		rounds := min(left/(2*abreast), int(window.End.Sub(window.Start)/length))
		if g, _ := d.Named(block.Place[0].Group); warmth != nil && !block.Warm && d.Groups[g].Count == 1 {
			warmth.from[g], rounds = block.Span.End, 1
		}
		for ; rounds > 1; rounds /= 2 {
			span := window.Start.For(length.Times(rounds))
			if widthFree(d, step, &throttle, block.Place, span) >= block.Width {
				block.Span, block.Rounds = span, rounds
				break
			}
		}
		f.take(block)
		throttle.Take(block.Span, plan.Lanes(block.Width))
		left -= block.Slots()
	}
	f.found = append(f.found[:first], joined(f.found[first:])...)
	return true
}

// warmth returns where the part's slots are warm to begin with, or nil if none can ever be.
func (f *fitting) warmth() *warmth {
	if f.Costs.Stage == 0 || f.step.Nodes > 1 {
		return nil
	}
	w := &warmth{from: map[int]unit.Time{}, stage: f.Costs.Stage}
	for _, host := range f.Staged {
		if g, found := f.d.Named(host); found && f.d.Groups[g].Count == 1 {
			w.from[g] = 0
		}
	}
	return w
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
		if last != nil && last.Span.End == b.Span.Start && last.Width == b.Width && last.Warm == b.Warm && slices.Equal(last.Place, b.Place) {
			last.Span.End, last.Rounds = b.Span.End, last.Rounds+b.Rounds
			continue
		}
		lastIn[b.Place[0].Group] = b
		all = append(all, b)
	}
	return all
}
