package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/site"
	"charter/internal/unit"
)

const (
	minute = unit.Minute
	hour   = unit.Hour
	cent   = unit.Dollar / 100
)

func size(cpus, gib int) unit.Resources {
	return unit.Resources{CPUs: unit.CPUs(cpus) * unit.CPU, Memory: unit.Bytes(gib) * unit.GiB}
}

func typeOf(name string, size unit.Resources, hourly unit.Money, billed unit.Duration) site.MachineType {
	return site.MachineType{Name: name, Size: size, Tariff: price.Tariff{Hourly: hourly, Unit: billed}}
}

func cloudOf(machines int, boot unit.Duration, types ...site.MachineType) site.Cloud {
	return site.Cloud{Name: "sky", Types: types, Boot: boot, Quota: site.Quota{Machines: machines}}
}

func siteOf(cloud site.Cloud, own ...site.Group) *site.Site {
	s := site.OfGroups(own...)
	s.Clouds = []site.Cloud{cloud}
	return s
}

// stepOf returns a step of so many tasks, each of one CPU.
func stepOf(tasks int, limit unit.Duration, after ...int) job.Step {
	step := job.Step{Nodes: 1, Need: size(1, 1), Limit: limit, After: after}
	if tasks > 1 {
		step.Array, _ = job.ParseArray(fmt.Sprintf("1-%d", tasks))
	}
	return step
}

// demandOf returns the demand of a new job on an idle site, with no terms.
func demandOf(s *site.Site, goal job.Goal, steps ...job.Step) *plan.Demand {
	spec := &job.Spec{Kind: job.Deadline, Steps: steps}
	room := &plan.Room{Layout: plan.NewLayout(s, func(int) (bool, []unit.Span) { return true, nil })}
	for g := range room.Groups {
		room.Free = append(room.Free, calendar.New(room.Groups[g].Capacity()))
	}
	for _, cloud := range s.Clouds {
		room.Quotas = append(room.Quotas, calendar.New(cloud.Quota.Amount()))
	}
	d := &plan.Demand{
		Job: 1, Spec: spec, Goal: goal, Due: unit.Never, Money: unit.MaxMoney,
		Offerings: plan.Offerings(s, spec), NextNumber: 1, Room: room, Effort: 100,
	}
	for i := range steps {
		d.Work = append(d.Work, plan.Work{Tasks: steps[i].Tasks(), Costs: new(plan.CostsOf(s, &steps[i], job.Evidence{})), Pace: 1})
	}
	return d
}

// dice makes random demands, with every feature that the planner has.
type dice struct{ *rand.Rand }

func diceOf(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 1))} }

func (r dice) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r dice) upTo(most unit.Duration) unit.Duration { return unit.Duration(r.Int64N(int64(most) + 1)) }

func (r dice) site() *site.Site {
	var own []site.Group
	for range r.IntN(3) {
		own = append(own, site.Group{Hosts: 1 + r.IntN(3), Size: size(2+r.IntN(3), 4+r.IntN(8)), Shared: r.oneIn(2)})
	}
	s := site.OfGroups(own...)
	s.Start, s.Stop = r.upTo(unit.Second), r.upTo(unit.Second)
	for c := range 1 + r.IntN(2) {
		cloud := site.Cloud{Name: fmt.Sprint("sky", c), Boot: r.upTo(3 * minute), Stop: r.upTo(minute), Quota: site.Quota{Machines: 3 + r.IntN(6)}}
		if r.oneIn(3) {
			cloud.Quota.CPUs = 24 * unit.CPU
		}
		billed := []unit.Duration{1, unit.Second, hour}[r.IntN(3)]
		for t := range 1 + r.IntN(6) {
			cpus := 8 >> r.IntN(1+min(t, 3))
			m := typeOf(fmt.Sprint("type", t), size(cpus, cpus*(1+r.IntN(4))), unit.Money(cpus*(3+r.IntN(4)))*cent, billed)
			m.Tariff.Minimum, m.Speeds = minute, map[string]unit.Factor{"cpu": unit.Same/2 + unit.Factor(r.Int64N(int64(unit.Same)))}
			cloud.Types = append(cloud.Types, m)
		}
		gpu := typeOf("withgpu", size(4, 16), unit.Dollar, billed)
		gpu.Size.GPUs, gpu.GPUType = 2, "g"
		cloud.Types = append(cloud.Types, gpu)
		s.Clouds = append(s.Clouds, cloud)
	}
	return s
}

func (r dice) step(index int) job.Step {
	step := stepOf(1, unit.Second+r.upTo(30*minute))
	if r.oneIn(3) {
		step = stepOf(2+r.IntN(60), step.Limit)
		if r.oneIn(3) {
			step.Array.Throttle = 1 + r.IntN(8)
		}
	}
	step.Need, step.Profile, step.Stage = size(1+r.IntN(3), r.IntN(6)), []string{"", "cpu"}[r.IntN(2)], r.upTo(minute)
	if r.oneIn(6) {
		step.Nodes = 2 + r.IntN(2)
	}
	if r.oneIn(10) {
		step.Need.GPUs, step.GPUType = 1, "g"
	}
	for parent := range index {
		if r.oneIn(4) {
			step.After = append(step.After, parent)
		}
	}
	return step
}

// demand returns one that has no terms, and so has a plan.
func (r dice) demand() *plan.Demand {
	var steps []job.Step
	for i := range 1 + r.IntN(12) {
		steps = append(steps, r.step(i))
	}
	d := demandOf(r.site(), []job.Goal{job.Cheapest, job.Soonest}[r.IntN(2)], steps...)
	d.Effort, d.Opens = r.IntN(8), unit.Time(r.upTo(5*minute))
	for i := range d.Work {
		if w := &d.Work[i]; r.oneIn(8) {
			w.Pace, w.Learned, w.Opens = 0.1+0.9*r.Float64(), map[string]float64{"type1": 0.5 + r.Float64()}, unit.Time(r.upTo(hour))
		} else if r.oneIn(8) {
			w.From = steps[i].Limit / 2
		}
	}
	for _, o := range d.Offerings {
		if r.oneIn(8) {
			o.From = unit.Time(r.upTo(hour))
		}
	}
	r.crowd(d)
	return d
}

// crowd lets other jobs book what they can of some hosts and quotas.
func (r dice) crowd(d *plan.Demand) {
	book := func(c *calendar.Calendar, amount unit.Resources) {
		if span := d.Now.Add(r.upTo(2 * hour)).For(1 + r.upTo(hour)); r.oneIn(2) && c.Free(span).Covers(amount) {
			c.Take(span, amount)
		}
	}
	if len(d.Fixed)+len(d.Live) > 0 {
		return
	}
	for g := range d.Room.Free {
		book(&d.Room.Free[g], d.Room.Groups[g].Takes(size(2, 1), 1))
	}
	for c := range d.Room.Quotas {
		book(&d.Room.Quotas[c], site.QuotaFor(size(4, 0)).Times(2))
	}
}

// advanced returns a demand as it stands at a time, if it has gone by a plan until then.
func advanced(d *plan.Demand, s plan.Solution, now unit.Time) *plan.Demand {
	next := *d
	next.Now, next.Old, next.Memo = now, s.Plan, s.Memo
	next.Work, next.Room, next.Fixed, next.Live = slices.Clone(d.Work), d.Room.Snapshot(), slices.Clone(d.Fixed), nil
	for _, segment := range s.Segments {
		for round := 0; round < segment.Rounds && segment.Slot(round).Start < now; round++ {
			next.Work[segment.Step].Tasks -= segment.Width
			if slot := segment.Slot(round); slot.End > now {
				fixed := &plan.Segment{Job: d.Job, Step: segment.Step, Place: segment.Place, Span: slot, Width: 1, Rounds: 1}
				for range segment.Width {
					next.Fixed = append(next.Fixed, fixed)
					next.Room.Edit(fixed, d.Spec.Steps[segment.Step].Need, plan.Take)
				}
			}
		}
	}
	for _, r := range s.Rentals {
		switch next.NextNumber = max(next.NextNumber, r.Number+1); {
		case r.Span.End <= now:
			next.Money -= r.Held()
		case r.Span.Start < now:
			next.Live = append(next.Live, r)
		}
	}
	return &next
}

func held(p plan.Plan) (sum unit.Money) {
	for _, r := range p.Rentals {
		sum += r.Held()
	}
	return sum
}
