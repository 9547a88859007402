package fleet

import (
	"cmp"
	"math"
	"slices"

	"charter/internal/place"
	"charter/internal/unit"
)

// picker is a board's means to choose places for the tasks of one step.
type picker struct {
	knobs *knobs
	cursors

	step    int
	ready   unit.Time
	haste   float64 // what a millisecond sooner is worth
	options []option
	place   []node // of the last option that was tried
}

// cursors say where the last look at a crowd of hosts or machines stopped, and which of them was chosen.
type cursors struct{ host, machine cursor }

type cursor struct{ next, chosen int }

// option is somewhere that a task could go.
type option struct {
	how   how
	index int
	model *model
}

type how uint8

const (
	onGroup   how = iota // of own hosts
	onHosts              // wherever own hosts first have room for all its nodes
	onMachine            // once it is ready
	sooner               // on a machine that is launched sooner for it
	onNew                // machines of the model
	onAny                // the machines that first have room in the cloud with the index, and new ones of the model if need be
)

// bid is the block that an option makes, and how bad that is for each of its tasks.
type bid struct {
	block
	score float64
}

// fill finds places for some of a step's tasks, and reports whether it could.
func (b *board) fill(step, tasks int, due unit.Time) bool {
	b.step, b.ready, b.haste = step, b.readyAt(step), b.knobs.haste*b.paths[step].kind.rate
	if tasks > 1 {
		return b.array(tasks, due)
	}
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
	if consider(b.ownOptions(b.reach())); end > due {
		consider(b.rentedOptions(b.reach()))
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

// reach returns how many hosts, or machines, a lone task looks at. It keeps a pass near linear.
func (b *board) reach() int { return max(128, 1<<18/len(b.waiting)) }

// among yields up to reach of n indexes: the one that was last chosen, and then the next in turn.
func (c *cursor) among(n, reach int, yield func(int)) {
	if n <= reach {
		for i := range n {
			yield(i)
		}
		return
	}
	yield(c.chosen % n)
	for range reach {
		c.next = (c.next + 1) % n
		yield(c.next)
	}
}

func (b *board) ownOptions(reach int) []option {
	k := b.paths[b.step].kind
	b.options = b.options[:0]
	if k.Nodes > 1 && len(k.hosts) > 0 {
		return append(b.options, option{how: onHosts})
	}
	for _, groups := range k.hosts {
		b.host.among(groups.High-groups.Low, reach, func(i int) {
			b.options = append(b.options, option{how: onGroup, index: groups.Low + i})
		})
	}
	return b.options
}

func (b *board) rentedOptions(reach int) []option {
	at := &b.paths[b.step]
	b.options = b.options[:0]
	if at.kind.Nodes == 1 {
		b.machine.among(len(b.machines), reach, func(i int) {
			b.options = append(b.options, option{how: onMachine, index: i})
			if m := &b.machines[i]; i >= len(b.Live) && m.ready > max(b.ready, m.soonest) {
				b.options = append(b.options, option{how: sooner, index: i})
			}
		})
	} else {
		for cloud := range b.quotas {
			b.options = append(b.options, option{how: onAny, index: cloud})
		}
	}
	for _, m := range b.choices(at.kind, b.knobs.stages[b.stage(at.level)].size) {
		b.options = append(b.options, option{how: onNew, model: m})
		if at.kind.Nodes > 1 {
			b.options = append(b.options, option{how: onAny, index: m.Cloud, model: m})
		}
	}
	return b.options
}

// try makes k the first slot that an option has for one task, and reports whether that ends by a time.
// It is good until the next try.
func (b *board) try(o option, k *block, by unit.Time) bool {
	b.dropBlanks()
	b.place, b.toil = b.place[:0], b.toil+tryToil
	switch step := &b.steps[b.step]; o.how {
	case onGroup:
		b.place = append(b.place, node{o.index, 1})
	case onHosts:
		length := b.ownLength(b.step)
		if s := place.Earliest(&b.draft, step, length, unit.Span{Start: b.laneFree(length), End: by}); s != nil {
			b.place = b.ownPlace(b.place, s.Place)
		}
	case onMachine, sooner:
		b.place = append(b.place, node{index: o.index})
	case onAny, onNew:
		if o.how == onAny {
			b.gather(o.index)
		}
		for o.model != nil && len(b.place) < step.Nodes {
			b.place = append(b.place, node{index: b.add(o.model)})
		}
		if len(b.place) < step.Nodes {
			return false
		}
	}
	if len(b.place) == 0 {
		return false
	}
	*k = block{step: b.step, place: b.place, length: b.lengthOn(b.step, b.place), width: 1, rounds: 1}
	from, latest := max(b.ready, b.readyFor(b.place)), by.Add(-k.length)
	if o.how == sooner {
		m := &b.machines[o.index]
		from, latest = max(b.ready, m.soonest), min(latest, m.ready-1)
	}
	return k.length > 0 && b.slide(k, from, latest)
}

// laneFree returns when the step's throttle first lets a task run.
func (b *board) laneFree(length unit.Duration) unit.Time {
	if lanes := b.lanes[b.step]; lanes != nil {
		return lanes.earliest(oneLane, length, b.ready, unit.Never)
	}
	return b.ready
}

// dropBlanks takes away the machines that were added for a try that came to nothing.
func (b *board) dropBlanks() {
	for n := len(b.machines); n > 0 && b.machines[n-1].blank(); n-- {
		b.machines = b.machines[:n-1]
	}
}

// gather makes a place of the machines in a cloud that first have room for a node. It may have too few.
func (b *board) gather(cloud int) {
	type opening struct {
		at    unit.Time
		index int
	}
	var openings []opening
	b.toil += tryToil * len(b.machines)
	step := &b.steps[b.step]
	for i := range b.machines {
		m := &b.machines[i]
		if length := b.run(m.model, b.step).length[b.view]; m.Cloud == cloud && length > 0 {
			if at := m.free.earliest(step.Need, length, max(b.ready, m.ready), unit.Never); b.allowed([]node{{index: i}}, at.For(length)) {
				openings = append(openings, opening{at, i})
			}
		}
	}
	slices.SortStableFunc(openings, func(x, y opening) int { return cmp.Compare(x.at, y.at) })
	for _, o := range openings[:min(step.Nodes, len(openings))] {
		b.place = append(b.place, node{index: o.index})
	}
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
		if life := m.life(span).Length(); life > m.paid {
			more := m.rate * float64(m.Tariff.Paid(life)-m.paid)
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
