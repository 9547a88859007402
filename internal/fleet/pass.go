package fleet

import (
	"cmp"
	"math"
	"slices"

	"charter/internal/unit"
)

// order says which steps go first: those with the longest path to the end, as these knobs measure it.
type order struct {
	bulk  float64 // the power of its CPUs that multiplies a step's length
	depth float64 // at one, a level counts for more than any length
	noise float64 // the most by which a length is off
	seed  uint64
}

// passer makes plans from nothing but knobs.
type passer struct {
	*board
	order  order
	sorted []int     // the waiting steps, in that order
	ranks  []float64 // by step
	later  []float64 // by level: the share of the slack that is kept for those after it
}

// pass places every step in turn, and reports whether it could.
func (p *passer) pass(k *knobs) bool {
	p.clear(p.tempoOf(k))
	p.knobs = k
	p.sort(k.order)
	p.share(k)
	slack := max(0, k.target.Sub(p.critical))
	for _, step := range p.sorted {
		at := &p.paths[step]
		due := k.target.Add(-at.tail - scale(slack, p.later[at.level]))
		if !p.fill(step, p.Work[step].Tasks, due) {
			return false
		}
	}
	return true
}

func (p *passer) sort(o order) {
	if p.sorted != nil && o == p.order {
		return
	}
	if p.order = o; p.sorted == nil {
		p.sorted, p.ranks = make([]int, len(p.waiting)), make([]float64, len(p.steps))
	}
	clear(p.ranks)
	for _, i := range slices.Backward(p.waiting) {
		step, r := &p.steps[i], random(o.seed+uint64(i))
		length := float64(p.paths[i].length) * (1 + o.noise*r.swing())
		if o.bulk > 0 {
			length *= math.Pow(float64(step.Need.CPUs)/float64(unit.CPU)*float64(step.Nodes), o.bulk)
		}
		p.ranks[i] += length + o.depth*float64(p.critical.Sub(p.Now))
		for _, parent := range step.After {
			p.ranks[parent] = max(p.ranks[parent], p.ranks[i])
		}
	}
	copy(p.sorted, p.waiting)
	slices.SortFunc(p.sorted, func(x, y int) int { return cmp.Or(cmp.Compare(p.ranks[y], p.ranks[x]), x-y) })
}

// share divides the slack among the levels, by their work.
func (p *passer) share(k *knobs) {
	p.later = append(p.later[:0], p.levels...)
	sum := math.SmallestNonzeroFloat64
	for level, work := range slices.Backward(p.levels) {
		p.later[level], sum = sum, sum+work*k.stages[p.stage(level)].weight
	}
	for level := range p.later {
		p.later[level] = min(p.later[level]/sum*k.spread, 1)
	}
}
