package fleet

import (
	"cmp"
	"slices"
	"sort"

	"charter/internal/plan"
	"charter/internal/unit"
)

// recall returns what is still of use in the demand's old plan.
func (p *problem) recall() *sketch {
	old := &sketch{machines: make([]machine, len(p.Live), len(p.Live)+len(p.Old.Rentals)), blocks: make([]block, 0, len(p.Old.Segments))}
	indexes := p.recallMachines(old)
	nodes, surplus := make([]node, 0, len(p.Old.Segments)), make([]int, len(p.steps))
	for _, s := range p.Old.Segments {
		if s.Grant != 0 || p.Work[s.Step].Tasks == 0 || min(s.Width, s.Rounds) < 1 || max(s.Width, s.Rounds) > p.steps[s.Step].Tasks() ||
			s.Span.Start < 0 || s.Span.End <= s.Span.Start || s.Span.End >= unit.Never {
			continue
		}
		first := len(nodes)
		if !s.Place.Rented() {
			nodes = p.ownPlace(nodes, s.Place)
		}
		for _, share := range s.Place {
			if i, found := indexes[share.Rental]; found {
				nodes = append(nodes, node{index: i})
			}
		}
		k := block{s.Step, nodes[first:], s.Span.Start, max(s.Slot(0).Length(), 1), s.Width, s.Rounds}
		if p.sound(&k, old) {
			old.blocks, surplus[s.Step] = append(old.blocks, k), surplus[s.Step]+k.slots()
		}
	}
	crowded := false
	for _, i := range p.waiting {
		surplus[i] -= p.Work[i].Tasks
		crowded = crowded || surplus[i] > 0
	}
	if crowded {
		old.blocks = trimmed(old.blocks, surplus)
	}
	return old
}

// sound reports whether a block's place is all of one task's nodes, each once, in one pool.
func (p *problem) sound(k *block, old *sketch) bool {
	step, nodes := &p.steps[k.step], 0
	poolOf := func(n node) string {
		if n.hosts == 0 {
			return old.machines[n.index].Pool
		}
		return p.Room.Groups[n.index].Pool.Name
	}
	for i, n := range k.place {
		if poolOf(n) != poolOf(k.place[0]) || slices.ContainsFunc(k.place[:i], func(o node) bool { return o.index == n.index }) ||
			n.hosts > 0 && !plan.Suits(p.Room.Groups[n.index].Pool, step) {
			return false
		}
		nodes += max(n.hosts, 1)
	}
	return nodes == step.Nodes
}

// recallMachines adds the old rentals that are live or could be launched, and returns their indexes by number.
func (p *problem) recallMachines(old *sketch) map[int]int {
	indexes, named := make(map[int]int, len(p.Old.Rentals)), map[[2]string]int{}
	for _, r := range p.Old.Rentals {
		if i, found := p.live[r.Number]; found && p.Live[i].Pool == r.Pool && p.Live[i].Type == r.Type {
			indexes[r.Number], old.machines[i] = i, machine{model: p.model(p.Live[i].Offering), span: r.Span}
			continue
		}
		name := [2]string{r.Pool, r.Type}
		o, known := named[name]
		if !known {
			o = slices.IndexFunc(p.Offerings, func(o *plan.Offering) bool { return o.Name == r.Type && o.Pool == r.Pool })
			named[name] = o
		}
		if o >= 0 {
			indexes[r.Number], old.machines = len(old.machines), append(old.machines, machine{model: p.model(p.Offerings[o]), span: r.Span})
		}
	}
	return indexes
}

// ownPlace appends the nodes of a place on own hosts, leaving out any group that is gone.
func (p *problem) ownPlace(nodes []node, place plan.Place) []node {
	for _, share := range place {
		if g, found := p.Room.Named(share.Group); found && share.Nodes > 0 && share.Nodes <= p.Room.Groups[g].Count {
			nodes = append(nodes, node{g, share.Nodes})
		}
	}
	return nodes
}

// trimmed returns blocks without each step's surplus of slots. The earliest go, as those have been used.
func trimmed(blocks []block, surplus []int) []block {
	slices.SortStableFunc(blocks, func(x, y block) int { return cmp.Compare(x.step, y.step) })
	kept := make([]block, 0, len(blocks))
	for len(blocks) > 0 {
		n := sort.Search(len(blocks), func(i int) bool { return blocks[i].step > blocks[0].step })
		kept, blocks = appendWithout(kept, blocks[:n], surplus[blocks[0].step]), blocks[n:]
	}
	return kept
}

func appendWithout(kept, blocks []block, surplus int) []block {
	if surplus <= 0 {
		return append(kept, blocks...)
	}
	roundsBefore := func(k *block, t unit.Time) int {
		return min(k.rounds, int(max(0, t.Sub(k.start)+k.length-1)/k.length))
	}
	slotsBefore := func(t unit.Time) (slots int) {
		for i := range blocks {
			slots += blocks[i].width * roundsBefore(&blocks[i], t)
		}
		return slots
	}
	// All the slots that start before the edge go, and some of those that start at it.
	edge := unit.Time(sort.Search(int(unit.Never), func(t int) bool { return slotsBefore(unit.Time(t+1)) > surplus }))
	surplus -= slotsBefore(edge)
	for _, k := range blocks {
		gone := roundsBefore(&k, edge)
		k.start, k.rounds = k.start.Add(k.length.Times(gone)), k.rounds-gone
		if cut := min(surplus, k.width); cut > 0 && k.rounds > 0 && k.start == edge {
			if surplus -= cut; cut < k.width {
				kept = append(kept, block{k.step, k.place, k.start, k.length, k.width - cut, 1})
			}
			k.start, k.rounds = k.start.Add(k.length), k.rounds-1
		}
		if k.rounds > 0 {
			kept = append(kept, k)
		}
	}
	return kept
}
