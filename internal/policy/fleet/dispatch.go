package fleet

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
)

// dispatch gives ready tasks, longest path to the end first, to the oldest machines with room. If byCost,
// those on which a run costs least come before the others.
func (t *turn) dispatch(byCost bool) {
	full := map[*kind]bool{}
	for n := range t.ready {
		r := &t.ready[n]
		for k := t.kinds[r.step]; r.tasks > 0 && !full[k]; {
			nodes := t.roomFor(k.Step, byCost)
			if full[k] = nodes == nil; !full[k] {
				t.start(r, nodes)
			}
		}
	}
	t.ready = slices.DeleteFunc(t.ready, func(r ready) bool { return r.tasks == 0 })
}

// roomFor returns machines of one pool for the nodes of a task, or nil.
func (t *turn) roomFor(step *job.Step, byCost bool) []*machine {
	var open []*machine
	for _, m := range t.machines {
		if m.up() && m.free.Covers(step.Need) && m.Offering.Suits(step) {
			open = append(open, m)
		}
	}
	if byCost {
		slices.SortStableFunc(open, func(a, b *machine) int { return cmp.Compare(runCost(a.Offering, step), runCost(b.Offering, step)) })
	}
	return inOnePool(open, step.Nodes)
}

// inOnePool returns the first n of some machines that share a pool, or nil.
func inOnePool(machines []*machine, n int) []*machine {
	pools := map[string][]*machine{}
	for _, m := range machines {
		if pools[m.Pool] = append(pools[m.Pool], m); len(pools[m.Pool]) == n {
			return pools[m.Pool]
		}
	}
	return nil
}

func (t *turn) start(r *ready, nodes []*machine) {
	start := plan.Start{Step: r.step}
	for _, m := range nodes {
		m.free, start.Place = m.free.Minus(t.kinds[r.step].Need), append(start.Place, plan.Share{Rental: m.Number, Nodes: 1})
	}
	r.tasks, t.moves.Start = r.tasks-1, append(t.moves.Start, start)
}
