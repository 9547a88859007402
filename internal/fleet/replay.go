package fleet

import (
	"cmp"
	"slices"

	"charter/internal/site"
	"charter/internal/unit"
)

// launches says how soon a replay may launch the machines of its sketch.
type launches bool

const (
	whenNeeded launches = true
	asBooked   launches = false // never sooner; a sketch that still holds is then neither later nor dearer
)

// replayer lays a sketch on a board again: each block in its old place and order, as early as it fits. What
// no longer fits there, or has no block, is placed as in a pass.
type replayer struct {
	*board
	old      *sketch
	launches launches
	twins    []twin // by machine of the sketch
	left     []int  // tasks, by step
	opened   []bool // by step: all that it waits for is on the board
	stuck    bool
}

// twin is what has come of a machine in a sketch.
type twin struct {
	index  int // on the board, or negative if it is not there yet
	blocks int // that are still to come
}

// replay lays a sketch on the board, and reports whether every task has a place. The blocks are left sorted.
func (r *replayer) replay(old *sketch, how launches, k *knobs) bool {
	r.clear(1)
	r.old, r.launches, r.knobs, r.stuck = old, how, k, false
	r.twins, r.left, r.opened = r.twins[:0], r.left[:0], append(r.opened[:0], make([]bool, len(r.steps))...)
	for i := range r.Work {
		r.left = append(r.left, r.Work[i].Tasks)
	}
	for range old.machines {
		r.twins = append(r.twins, twin{index: -1})
	}
	slices.SortFunc(old.blocks, func(x, y block) int { return cmp.Compare(x.start, y.start) })
	for i := range old.blocks {
		if k := &old.blocks[i]; k.rented() {
			for _, n := range k.place {
				r.twins[n.index].blocks++
			}
		}
	}
	for i := range r.Live {
		if r.twins[i].index = i; r.twins[i].blocks > 0 {
			r.reserve(i)
		}
	}
	for i := range old.blocks {
		r.lay(&old.blocks[i])
	}
	for _, step := range r.waiting {
		r.complete(step)
	}
	r.dropBlanks()
	return !r.stuck
}

// reserve holds a machine's quota as far as its old end, lest one that is to follow it cut it short.
func (r *replayer) reserve(old int) {
	m, end := &r.machines[r.twins[old].index], r.old.machines[old].span.End
	if end > m.until {
		r.hold(m, r.quotas[m.Cloud].Until(site.QuotaFor(m.Size), unit.Span{Start: m.until, End: end}))
	}
}

func (r *replayer) lay(old *block) {
	r.begin(old.step)
	if old.slots() <= r.left[old.step] {
		r.retime(old)
	}
	if !old.rented() {
		return
	}
	for _, n := range old.place {
		t := &r.twins[n.index]
		if t.blocks--; t.blocks == 0 && t.index >= 0 {
			r.hold(&r.machines[t.index], r.machines[t.index].span.End)
		}
	}
}

func (r *replayer) retime(old *block) {
	r.dropBlanks()
	k, from, latest := *old, r.readyAt(old.step), unit.Never
	if known := len(r.machines); old.rented() {
		r.place = r.place[:0]
		for _, n := range old.place {
			i, was := r.twins[n.index].index, &r.old.machines[n.index]
			if i < 0 {
				if i = r.add(was.model); r.launches == asBooked {
					from = max(from, was.span.Start.Add(was.Boot))
				}
			}
			r.place = append(r.place, node{index: i})
		}
		k.place = r.place
		defer r.adopt(old, known)
	}
	if k.length = r.lengthOn(k.step, k.place); !k.rented() && r.view == atLimits {
		latest = r.Due.Add(-k.length.Times(k.rounds)) // if others have taken its room, it may do better elsewhere
	}
	if k.length > 0 && r.slide(&k, max(from, r.readyFor(k.place)), latest) && r.allowed(k.place, k.span()) {
		r.put(k)
		r.left[k.step] -= k.slots()
	}
}

// adopt notes the machines that were launched for a block, which are those past the known.
func (r *replayer) adopt(old *block, known int) {
	for i, n := range r.place {
		if n.index >= known && !r.machines[n.index].blank() {
			r.twins[old.place[i].index].index = n.index
			r.reserve(old.place[i].index)
		}
	}
}

func (r *replayer) begin(step int) {
	if !r.opened[step] {
		r.opened[step] = true
		for _, parent := range r.steps[step].After {
			r.complete(parent)
		}
	}
}

// complete places what is left of a step.
func (r *replayer) complete(step int) {
	if tasks := r.left[step]; tasks > 0 {
		r.begin(step)
		r.look()
		if r.knobs == nil {
			r.knobs = r.patching(r.old)
		}
		r.left[step] = 0
		r.stuck = r.stuck || !r.fill(step, tasks, min(r.knobs.target, r.Due).Add(-r.paths[step].tail))
	}
}
