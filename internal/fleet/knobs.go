package fleet

import (
	"math"
	"slices"

	"charter/internal/job"
	"charter/internal/unit"
)

// knobs decide a pass. Those of the best pass are the memo for the next search.
type knobs struct {
	target  unit.Time // to finish by
	spread  float64   // how much of the slack is kept for later levels; at zero, the first to come may use it all
	thrift  float64   // the weight of what a task adds to the bill, against its share of a full machine
	opening float64   // multiplies what a new machine adds
	haste   float64   // what waiting costs, against running
	order   order
	stages  [stages]stage
}

// stage holds the knobs of some levels of the graph.
type stage struct {
	weight float64   // multiplies their work, in sharing out the slack
	size   unit.CPUs // the least of a new machine
}

const stages = 8

func (k *knobs) resize(size unit.CPUs) {
	for i := range k.stages {
		k.stages[i].size = size
	}
}

func (p *problem) stage(level int) int { return level * min(stages, len(p.levels)) / len(p.levels) }

// aim returns plain knobs for a target, with machines just large enough for the quota to do the work by then.
func (p *problem) aim(target unit.Time) knobs {
	const margin = 1.2
	k := knobs{target: target, spread: 1, thrift: 0.3, opening: 1, haste: 0.01}
	var machines, work float64
	for c := range p.Room.Quotas {
		machines += float64(p.Room.Site.Clouds[c].Quota.Machines)
	}
	for _, level := range p.levels {
		work += level
	}
	size := unit.CPUs(min(margin*work/max(machines, 1)/float64(max(target.Sub(p.opens), 1)), float64(unit.MaxCPUs)))
	for i := range k.stages {
		k.stages[i] = stage{1, p.rung(size, 0)}
	}
	return k
}

// rung returns the size that is some steps up the ladder from the first that is as large as another.
func (p *problem) rung(size unit.CPUs, steps int) unit.CPUs {
	if len(p.sizes) == 0 {
		return 0
	}
	i, _ := slices.BinarySearch(p.sizes, size)
	return p.sizes[max(0, min(i+steps, len(p.sizes)-1))]
}

// farthest returns the latest target that could be of use.
func (p *problem) farthest() unit.Time {
	return min(p.critical.Add(scale(p.serial, 2)), unit.Never-1)
}

// patching returns the knobs with which to place the tasks that a sketch leaves out.
func (p *problem) patching(old *sketch) *knobs {
	target := p.critical
	for i := range old.blocks {
		target = max(target, old.blocks[i].span().End)
	}
	if p.Goal != job.Soonest {
		target = min(p.Due, max(target, p.farthest()))
	}
	return new(p.aim(target))
}

// turn changes a knob or two at random.
func (p *problem) turn(k *knobs, r *random) {
	for more := true; more; more = r.float() < 0.4 {
		at := &k.stages[p.stage(p.paths[p.waiting[r.below(len(p.waiting))]].level)]
		if r.below(2) == 0 {
			at = &k.stages[r.below(min(stages, len(p.levels)))]
		}
		switch r.below(12) {
		case 0, 1, 2:
			p.retarget(k, r)
		case 3:
			k.thrift = max(0.01, min(k.thrift+0.3*r.swing(), 1))
		case 4:
			k.opening = max(0.05, min(k.opening*r.factor(1), 20))
		case 5:
			k.haste = max(1e-4, min(k.haste*r.factor(2.5), 10))
		case 6:
			at.weight *= r.factor(1.5)
		case 7:
			k.spread = max(0, min(k.spread+0.4*r.swing(), 1.2))
		case 8:
			at.size = p.resized(at.size, r)
		case 9:
			k.resize(p.resized(at.size, r))
		case 10:
			k.order.seed, k.order.noise = r.next(), 0.3*r.float()*r.float()
		case 11:
			k.order.bulk, k.order.depth = float64(r.below(3))/2, float64(r.below(2))
		}
	}
}

func (p *problem) resized(size unit.CPUs, r *random) unit.CPUs {
	return p.rung(size, (1+r.below(1+len(p.sizes)/6))*(2*r.below(2)-1))
}

// retarget moves the target: a little, a lot, or to the end of a billing unit.
func (p *problem) retarget(k *knobs, r *random) {
	span := scale(max(k.target.Sub(p.Now), unit.Second), r.factor(0.4*r.float()*r.float()))
	if len(p.catalog) > 0 && r.below(4) == 0 {
		o, from := p.catalog[r.below(len(p.catalog))], p.Now
		if len(p.Live) > 0 {
			from = p.Live[r.below(len(p.Live))].Span.Start
		}
		span += p.Now.Sub(from)
		span = max(span/o.Tariff.Unit+unit.Duration(r.below(2)), 1)*o.Tariff.Unit - o.Stop - p.Now.Sub(from)
	}
	k.target = min(p.Now.Add(span), unit.Never-1)
}

// random is SplitMix64.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) below(n int) int { return int(r.next() % uint64(n)) }
func (r *random) float() float64  { return float64(r.next()>>11) / (1 << 53) }
func (r *random) swing() float64  { return 2*r.float() - 1 }

// factor returns a number between e to the minus and the plus of a reach.
func (r *random) factor(reach float64) float64 { return math.Exp(reach * r.swing()) }
