package fleet

import (
	"cmp"
	"math"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// outset is what a baseline makes of a job when it first sees it. After a restart, or on new terms, what is
// left of the job counts as a new one.
type outset struct {
	spec   *job.Spec
	window unit.Span
	budget unit.Money
	work   float64

	order []int   // the steps that machines can be rented for, by longest path to the end
	kinds []*kind // by step
	types []int   // indexes in Offerings: those that serve the most work first, and of those the cheapest for it
}

// kind is the steps that differ only in length, as far as machines go.
type kind struct {
	*job.Step
	time  float64 // the limits of all its tasks' nodes
	types []int   // indexes in Offerings of those that serve it, by what a run costs
}

func (t *turn) survey() *outset {
	o := &outset{spec: t.Spec, window: unit.Span{Start: t.Now, End: t.Due}, budget: t.money, kinds: make([]*kind, len(t.Work))}
	kinds := o.sortKinds(t.Demand)
	served, cost := make([]float64, len(t.Offerings)), make([]float64, len(t.Offerings))
	for _, k := range kinds {
		runs := make([]float64, len(t.Offerings))
		for i, offering := range t.Offerings {
			if offering.Serves(t.Room.Site, k.Step) {
				k.types, runs[i] = append(k.types, i), runCost(offering, k.Step)
				served[i], cost[i] = served[i]+float64(k.time*float64(k.Need.CPUs)), cost[i]+float64(k.time*runs[i])
			}
		}
		slices.SortStableFunc(k.types, func(a, b int) int { return cmp.Or(cmp.Compare(runs[a], runs[b]), t.bySize(a, b)) })
	}
	for i := range t.Offerings {
		if served[i] > 0 {
			o.types = append(o.types, i)
		}
	}
	slices.SortStableFunc(o.types, func(a, b int) int {
		return cmp.Or(cmp.Compare(served[b], served[a]), cmp.Compare(cost[a], cost[b]), t.bySize(a, b))
	})
	o.sortSteps()
	return o
}

// bySize orders types on which work costs the same: large ones do more within a quota, and small ones waste less.
func (t *turn) bySize(a, b int) int {
	if t.Goal == job.Soonest {
		a, b = b, a
	}
	return cmp.Compare(t.Offerings[a].Size.CPUs, t.Offerings[b].Size.CPUs)
}

func (o *outset) sortKinds(d *plan.Demand) (kinds []*kind) {
	type key struct {
		need                   unit.Resources
		pool, gpuType, profile string
		nodes                  int
		tied                   bool
	}
	known := map[key]*kind{}
	for i := range d.Work {
		step := &d.Spec.Steps[i]
		key := key{step.Need, step.Pool, step.GPUType, step.Profile, step.Nodes, step.Tied}
		if known[key] == nil {
			known[key] = &kind{Step: step}
			kinds = append(kinds, known[key])
		}
		o.kinds[i] = known[key]
		o.kinds[i].time += float64(float64(step.Limit) * float64(d.Work[i].Tasks*step.Nodes))
	}
	return kinds
}

func (o *outset) sortSteps() {
	paths := make([]unit.Duration, len(o.spec.Steps))
	for i := range slices.Backward(paths) {
		paths[i] += o.spec.Steps[i].Limit
		for _, parent := range o.spec.Steps[i].After {
			paths[parent] = max(paths[parent], paths[i])
		}
		if len(o.kinds[i].types) > 0 {
			o.order = append(o.order, i)
		}
	}
	slices.SortFunc(o.order, func(a, b int) int { return cmp.Or(cmp.Compare(paths[b], paths[a]), a-b) })
}

// runCost returns what a node of the step costs on a full machine of a type, for an hour of its limit.
func runCost(o *plan.Offering, step *job.Step) float64 {
	return float64(o.Tariff.Hourly) * o.Speed(step).Float() / float64(o.Size.Holds(step.Need))
}

// workOf returns the CPU time of some of a step's tasks, at their limits.
func workOf(step *job.Step, tasks int) float64 {
	return float64(float64(step.Limit) * float64(step.Need.CPUs) * float64(tasks*step.Nodes))
}

// affords returns for how many machines of a type the budget pays, if each is kept so long.
func (o *outset) affords(of *plan.Offering, life unit.Duration) float64 {
	n := float64(o.budget) * float64(unit.Hour) / (float64(of.Tariff.Hourly) * float64(max(life, 1)))
	return min(n, math.MaxInt16)
}
