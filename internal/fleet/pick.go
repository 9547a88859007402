package fleet

import (
	"math"

	"charter/internal/unit"
)

// picker is a board's means to choose places for the tasks of one step.
type picker struct {
	knobs *knobs
	cursors

	step    int
	ready   unit.Time
	haste   float64 // what a millisecond sooner is worth
	reach   int     // how many hosts of a pool, or machines, are looked at
	options []option
	place   []node // of the last option that was tried
}

// bid is the block that an option makes, and how bad that is for each of its tasks.
type bid struct {
	block
	score float64
}

// fill finds places for some of a step's tasks, and reports whether it could. To keep a pass near linear, it
// looks at all of a crowd of hosts or machines only if a part has no place at all.
func (b *board) fill(step, tasks int, due unit.Time) bool {
	b.step, b.ready, b.haste = step, b.readyAt(step), b.knobs.haste*b.paths[step].kind.rate
	for _, b.reach = range [...]int{max(128, 1<<18/len(b.waiting), 2*tasks), math.MaxInt} {
		if tasks > 1 {
			tasks = b.array(tasks, due)
		} else if tasks == 1 && b.lone(due) {
			tasks = 0
		}
	}
	b.dropBlanks()
	return tasks == 0
}

// lone places one task, and reports whether it could.
func (b *board) lone(due unit.Time) bool {
	// Of the places that are in time, own hosts come first and then the best bid. Failing those, the soonest.
	var best option
	var k bid
	end, score := unit.Never, math.MaxFloat64
	consider := func(options []option) {
		for _, o := range options {
			if o.how == onMachine && b.outbid(&b.machines[o.index], end, due, score) || !b.try(o, &k.block, end) {
				continue
			}
			k.score = b.score(&k.block)
			if late := max(k.start.Add(k.length), due); (late < end || k.score < score) && b.allowed(k.place, k.span()) {
				best, end, score = o, late, k.score
				if !k.rented() && k.start == b.ready {
					return
				}
			}
		}
	}
	if consider(b.ownOptions()); end > due {
		consider(b.rentedOptions())
	}
	if end == unit.Never || !b.try(best, &k.block, end) {
		return false
	}
	b.accept(best, k.block)
	return true
}

// outbid reports, at a fraction of the cost of a try, that a machine cannot better an end and a score.
func (b *board) outbid(m *machine, end, due unit.Time, score float64) bool {
	b.toil++
	r := b.run(m.model, b.step)
	length := r.length[b.view]
	if length < 0 {
		return true
	}
	start := m.free.earliest(b.steps[b.step].Need, length, max(b.ready, m.ready), end.Add(-length))
	if start == unit.Never || max(start.Add(length), due) < end {
		return start == unit.Never
	}
	added := m.rate * float64(max(0, start.Add(length+m.Stop).Sub(m.span.Start)-m.paid))
	return b.weigh(added, r.share, start.Sub(b.ready)+length) >= score
}

// score weighs, for each task of a block, what it adds to the bill, what it would cost if its machines were
// full, and how long it waits for its end.
func (b *board) score(k *block) float64 {
	wait := k.start.Sub(b.ready) + k.length
	if !k.rented() {
		return float64(wait) * ownHaste
	}
	var added, share float64
	span := k.span()
	for _, n := range k.place {
		m := &b.machines[n.index]
		share += m.runs[k.step].share
		if life := m.life(span); life.Length() > m.paid {
			more := m.rate * float64(max(0, b.paidFor(m, life)-m.paid))
			if m.blank() {
				more *= b.knobs.opening
			}
			added += more
		}
	}
	return b.weigh(added/float64(k.slots()), share, wait)
}

func (b *board) weigh(added, share float64, wait unit.Duration) float64 {
	return b.knobs.thrift*added + (1-b.knobs.thrift)*share + b.haste*float64(wait)
}

// ownHaste is so small that own hosts outbid any machine, and among themselves the soonest wins.
const ownHaste = 1e-30

// accept books the block of the option that was last tried.
func (b *board) accept(o option, k block) {
	b.put(k)
	switch o.how {
	case onGroup:
		for _, groups := range b.paths[b.step].kind.hosts {
			if groups.Low <= o.index && o.index < groups.High {
				b.host.chosen = o.index - groups.Low
			}
		}
	case onHosts:
	default:
		b.machine.chosen = k.place[0].index
	}
}
