package fleet

import (
	"cmp"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// problem is a demand, and what all the passes over it have in common.
type problem struct {
	*plan.Demand
	steps   []job.Step
	opens   unit.Time      // of the first new slot
	waiting []int          // the steps with tasks to place
	begun   []int          // by step, the slots in Fixed
	crumb   unit.Resources // the least that any of them needs
	exact   bool           // every task is expected to take its limit
	untried bool           // no task has ended, so nothing shows how generous the limits are
	models  map[*plan.Offering]*model
	live    map[int]int // by a rental's number, its index in Live

	toil int // done so far, in glances at a machine

	*survey // nil until a task has to be given a place
}

const lastMoment = unit.Never - 1

// What a try and a booking take, in glances.
const (
	tryToil = 4
	putToil = 16
)

func newProblem(d *plan.Demand) *problem {
	p := &problem{
		Demand: d, steps: d.Spec.Steps, opens: max(d.Now, d.Opens), exact: true, untried: true,
		begun: make([]int, len(d.Work)), waiting: make([]int, 0, len(d.Work)), models: map[*plan.Offering]*model{}, live: make(map[int]int, len(d.Live)),
	}
	for _, s := range d.Fixed {
		p.begun[s.Step] += s.Slots()
	}
	for i := range d.Work {
		w := &d.Work[i]
		p.exact = p.exact && p.pace(i) == 1 && len(w.Learned) == 0
		p.untried = p.untried && w.Tasks+p.begun[i] >= p.steps[i].Tasks()
		if w.Tasks > 0 {
			p.crumb = cmp.Or(p.crumb, p.steps[i].Need).Min(p.steps[i].Need)
			p.waiting = append(p.waiting, i)
		}
	}
	for i, r := range d.Live {
		p.live[r.Number] = i
	}
	return p
}

func (p *problem) pace(step int) float64 { return cmp.Or(p.Work[step].Pace, 1) }

// model is a machine type that is in use.
type model struct {
	*plan.Offering
	rate    float64   // money a millisecond
	soonest unit.Time // that a new one can be ready
	runs    []run     // by step, each worked out when it is first asked for
}

// run is one task of a step on one kind of machine.
type run struct {
	length [2]unit.Duration // by view; negative if the machine does not suit it
	share  float64          // what it costs there if the machine is full
}

// view says how long tasks are taken to be.
type view int

const (
	atLimits view = iota
	asExpected
)

func (p *problem) model(o *plan.Offering) *model {
	if p.models[o] == nil {
		p.models[o] = &model{Offering: o, rate: rateOf(o), soonest: p.soonest(o), runs: make([]run, len(p.steps))}
	}
	return p.models[o]
}

func (p *problem) soonest(o *plan.Offering) unit.Time { return max(p.Now, o.From).Add(o.Boot) }

func rateOf(o *plan.Offering) float64 { return float64(o.Tariff.Hourly) / float64(unit.Hour) }

func (p *problem) run(m *model, step int) *run {
	r := &m.runs[step]
	if r.length[atLimits] == 0 {
		*r = p.reckon(m, step)
	}
	return r
}

func (p *problem) reckon(m *model, i int) run {
	step := &p.steps[i]
	if !m.Suits(step) {
		return run{length: [2]unit.Duration{-1, -1}}
	}
	costs, learned := p.Work[i].Costs.Rented(m.Speed(step)), p.learned(i, m.Offering)
	length := p.lengths(i, &costs, learned)
	return run{length, m.rate * load(step.Need, m.Size).most() * float64(length[atLimits]) * learned}
}

func (p *problem) learned(step int, o *plan.Offering) float64 {
	return cmp.Or(p.Work[step].Learned[o.Name], 1)
}

// lengths returns how long a task holds its place, by view.
func (p *problem) lengths(step int, c *plan.Costs, learned float64) [2]unit.Duration {
	from := p.Work[step].From
	length, work := c.Length(from), c.Speed.Scale(max(c.Limit-from, 0))
	spared := unit.Duration(float64(work) * max(0, 1-p.pace(step)*learned))
	return [2]unit.Duration{length, max(length-spared, 1)}
}

// fractions are how much of a machine's CPUs, memory and GPUs something takes.
type fractions [3]float64

func load(need, size unit.Resources) fractions {
	return fractions{
		float64(need.CPUs) / float64(size.CPUs),
		float64(need.Memory) / float64(max(size.Memory, 1)),
		float64(need.GPUs) / float64(max(size.GPUs, 1)),
	}
}

func (f fractions) most() float64 { return max(f[0], f[1], f[2]) }

// likelyEnd returns when a slot that has begun is expected to end. One that has outlasted its pace is still
// expected to beat its limit.
func (p *problem) likelyEnd(s *plan.Segment) unit.Time {
	pace := p.pace(s.Step)
	if pace >= 1 || s.Span.End <= p.Now {
		return s.Span.End
	}
	return max(s.Span.Start.Add(scale(s.Span.Length(), pace)), p.Now.Add(scale(s.Span.End.Sub(p.Now), pace/2)))
}

func scale(d unit.Duration, by float64) unit.Duration {
	return unit.Duration(min(float64(d)*by, float64(unit.Never)))
}
