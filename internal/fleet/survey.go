package fleet

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// survey is the shape of the work, and of what could do it.
type survey struct {
	kinds   []*kind
	catalog []listing
	sizes   []unit.CPUs // in the catalog, in order

	paths  []path    // by step
	levels []float64 // the work at each, in CPUs times time
	// No plan ends before the critical path, or holds less than the least cost.
	critical  unit.Time
	leastCost float64
	meanPace  float64       // of the steps that wait
	serial    unit.Duration // of all tasks, one after another
}

// kind is the steps that differ only in length, as far as machines go.
type kind struct {
	*job.Step
	first   int
	time    float64        // the limits of all its tasks' nodes
	hosts   []ranges.Range // the groups of own hosts that suit it
	lanes   int            // no more of its tasks run on them at once
	speed   unit.Factor    // the best of any machine that suits it; zero if none does
	boot    unit.Duration  // the least until one of those is ready
	rate    float64        // the least that one node's CPUs cost on one, for a millisecond of its limit
	choices [][]*model     // by rung on the ladder of sizes
}

// path is where a step stands in the graph, with every task at its fastest.
type path struct {
	kind   *kind
	level  int           // the most steps that lead to it
	length unit.Duration // of the step
	tail   unit.Duration // of the longest path after it
}

// look makes the survey, unless it has been made.
func (p *problem) look() {
	if p.survey != nil {
		return
	}
	p.survey = &survey{paths: make([]path, len(p.steps))}
	p.sortKinds()
	p.list()
	for _, k := range p.kinds {
		p.appraise(k)
	}
	p.trace()
}

func (p *problem) sortKinds() {
	type key struct {
		need                   unit.Resources
		pool, gpuType, profile string
		nodes                  int
		tied                   bool
		seenBy                 string
	}
	known := map[key]*kind{}
	for _, i := range p.waiting {
		step := &p.steps[i]
		key := key{step.Need, step.Pool, step.GPUType, step.Profile, step.Nodes, step.Tied, strings.Join(step.SeenBy, " ")}
		k := known[key]
		if k == nil {
			k = &kind{Step: step, first: i}
			known[key], p.kinds = k, append(p.kinds, k)
		}
		k.time += float64(max(p.Work[i].Costs.Limit, 1)) * float64(p.Work[i].Tasks*step.Nodes)
		p.paths[i].kind, p.meanPace = k, p.meanPace+p.pace(i)/float64(len(p.waiting))
	}
}

func (p *problem) appraise(k *kind) {
	for _, pool := range p.Room.Usable(k.Step) {
		each := p.Room.Site.Pools[pool].Size.Holds(k.Need)
		if p.Room.Site.Pools[pool].Exclusive {
			each = 1
		}
		k.hosts, k.lanes = append(k.hosts, p.Room.Pools[pool]), k.lanes+p.Room.InService[pool]*each/k.Nodes
	}
	k.boot, k.rate = unit.Duration(unit.Never), math.MaxFloat64
	note := func(o *plan.Offering, boot unit.Duration) {
		if o.Suits(k.Step) {
			speed := o.Speed(k.Step)
			k.speed, k.boot = min(cmp.Or(k.speed, speed), speed), min(k.boot, boot)
			k.rate = min(k.rate, rateOf(o)*load(k.Need, o.Size)[0]*speed.Float())
		}
	}
	for _, l := range p.catalog {
		note(l.Offering, p.soonest(l.Offering).Sub(p.Now))
	}
	for _, r := range p.Live {
		note(r.Offering, r.Ready.Sub(p.Now))
	}
	if k.speed == 0 {
		k.rate = 1
	}
}

// trace finds the levels, the paths and the bounds.
func (p *problem) trace() {
	ends := make([]unit.Time, len(p.steps))
	for _, s := range p.Fixed {
		ends[s.Step] = max(ends[s.Step], s.Span.End)
	}
	p.critical = p.opens
	for i := range p.steps {
		step, at, start := &p.steps[i], &p.paths[i], max(p.opens, p.Work[i].Opens)
		for _, parent := range step.After {
			at.level, start = max(at.level, p.paths[parent].level+1), max(start, ends[parent])
		}
		if at.level == len(p.levels) {
			p.levels = append(p.levels, 0)
		}
		if k, w := at.kind, &p.Work[i]; k != nil {
			one := unit.Duration(unit.Never)
			if k.speed != 0 {
				one = new(w.Costs.Rented(k.speed)).Length(w.From)
			}
			if len(k.hosts) > 0 {
				one = min(one, w.Costs.Length(w.From))
			} else {
				start = max(start, p.Now.Add(k.boot))
				p.leastCost += k.rate * float64(max(w.Costs.Limit-w.From, 0)) * float64(w.Tasks*step.Nodes)
			}
			at.length = one.Times((w.Tasks-1)/step.AtOnce() + 1)
			ends[i] = max(ends[i], start.Add(at.length))
			p.serial = unit.Duration(unit.Time(p.serial).Add(one.Times(w.Tasks)))
			p.levels[at.level] += float64(one) * float64(w.Tasks*step.Nodes) * float64(step.Need.CPUs)
		}
		p.critical = max(p.critical, ends[i])
	}
	for _, i := range slices.Backward(p.waiting) {
		for _, parent := range p.steps[i].After {
			p.paths[parent].tail = max(p.paths[parent].tail, min(p.paths[i].length+p.paths[i].tail, unit.Duration(unit.Never)))
		}
	}
}

// hopeless reports whether the bounds rule out every plan.
func (p *problem) hopeless() bool {
	const rounding = 1e-9
	return len(p.waiting) > 0 && (p.critical > p.Due || p.critical == unit.Never) || p.leastCost*(1-rounding) > float64(p.Money)
}
