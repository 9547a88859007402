package fleet

import (
	"cmp"
	"slices"

	"charter/internal/place"
	"charter/internal/unit"
)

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

// cursors say where the last look at a crowd of hosts or machines stopped, and which of them was chosen.
type cursors struct{ host, machine cursor }

type cursor struct{ next, chosen int }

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

func (b *board) ownOptions() []option {
	k := b.paths[b.step].kind
	b.options = b.options[:0]
	if k.Nodes > 1 && len(k.hosts) > 0 {
		return append(b.options, option{how: onHosts})
	}
	for _, groups := range k.hosts {
		b.host.among(groups.High-groups.Low, b.reach, func(i int) {
			b.options = append(b.options, option{how: onGroup, index: groups.Low + i})
		})
	}
	return b.options
}

func (b *board) rentedOptions() []option {
	b.dropBlanks()
	at := &b.paths[b.step]
	b.options = b.options[:0]
	if at.kind.Nodes == 1 {
		b.machine.among(len(b.machines), b.reach, func(i int) {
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
