package fleet

import (
	"slices"

	"charter/internal/job"
	"charter/internal/unit"
)

// knobs decide a pass. Those of a climb's best are the memo for the next search.
type knobs struct {
	target  unit.Time // to finish by
	spread  float64   // how much of the slack is kept for later levels; at zero, the first to come may use it all
	thrift  float64   // the weight of what a task adds to the bill, against its share of a full machine
	opening float64   // multiplies what a new machine adds
	haste   float64   // what waiting costs, against running
	caution float64   // how far billing units are counted by the limits, and not by the pace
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
	k := knobs{target: target, spread: 1, thrift: 0.3, opening: 1, haste: 0.01, caution: 0.15}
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

// tempoOf returns the share of their slots that some knobs count on tasks to take.
func (p *problem) tempoOf(k *knobs) float64 {
	if p.exact {
		return 1
	}
	return 1 - (1-p.meanPace)*(1-k.caution)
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
	return min(p.critical.Add(scale(p.serial, 2)), lastMoment)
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
		at := &k.stages[r.below(min(stages, len(p.levels)))]
		if r.below(2) == 0 { // favour the stages with many steps
			at = &k.stages[p.stage(p.paths[p.waiting[r.below(len(p.waiting))]].level)]
		}
		switch which := r.below(13); {
		case which == 0:
			k.thrift = max(0.01, min(k.thrift+0.3*r.swing(), 1))
		case which == 1:
			k.opening = max(0.05, min(k.opening*r.factor(1), 20))
		case which == 2:
			k.haste = max(1e-4, min(k.haste*r.factor(2.5), 10))
		case which == 3:
			k.spread = max(0, min(k.spread+0.4*r.swing(), 1.2))
		case which == 4:
			at.weight = max(1e-6, min(at.weight*r.factor(1.5), 1e6))
		case which == 5:
			at.size = p.nearSize(at.size, r)
		case which == 6:
			k.resize(p.nearSize(at.size, r))
		case which == 7:
			k.order.seed, k.order.noise = r.next(), 0.3*r.float()*r.float()
		case which == 8:
			k.order.bulk, k.order.depth = float64(r.below(3))/2, float64(r.below(2))
		case which == 9 && !p.exact:
			k.caution = max(0, min(k.caution+0.4*r.swing(), 1))
		default:
			k.target = p.nearTarget(k, r)
		}
	}
}

func (p *problem) nearSize(size unit.CPUs, r *random) unit.CPUs {
	return p.rung(size, (1+r.below(1+len(p.sizes)/6))*(2*r.below(2)-1))
}

// nearTarget returns another target for some knobs: mostly a little off, and now and then the end of a billing unit.
func (p *problem) nearTarget(k *knobs, r *random) unit.Time {
	span := scale(max(k.target.Sub(p.Now), unit.Second), r.factor(0.4*r.float()*r.float()))
	if len(p.catalog) > 0 && r.below(4) == 0 {
		o, tempo, age := p.catalog[r.below(len(p.catalog))], p.tempoOf(k), unit.Duration(0)
		if len(p.Live) > 0 {
			age = p.Now.Sub(p.Live[r.below(len(p.Live))].Span.Start)
		}
		units := max((age+scale(span, tempo))/o.Tariff.Unit+unit.Duration(r.below(2)), 1)
		span = scale(units*o.Tariff.Unit-o.Stop-age, 1/tempo)
	}
	return min(p.Now.Add(span), lastMoment)
}
