package engine

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
	"charter/internal/world"
)

// market is what is known of the spot market for one type in one zone.
type market struct {
	source    plan.Source
	series    price.Series
	sightings []price.Point
}

// latest returns how the market stands, even if the provider's clock is ahead.
func (m *market) latest() price.Point { return m.series.At(unit.Never) }

func (e *Engine) market(source plan.Source) *market {
	m := e.markets[source]
	if m == nil {
		m = &market{source: source, series: price.Series{Type: source.Type, Zone: source.Zone}}
		e.markets[source], e.marketsInOrder = m, append(e.marketsInOrder, m)
	}
	return m
}

func (e *Engine) seen(ev world.Seen) {
	m, points := e.market(plan.Source{Pool: ev.Pool, Type: ev.Type, Zone: ev.Zone}), ev.Points
	if n := len(m.series.Points); n > 0 {
		points = points[ev.Index(m.series.Points[n-1].At)+1:]
	}
	m.series.Points = append(m.series.Points, points...)
	e.riders = slices.DeleteFunc(e.riders, func(r *record) bool { return r.State.Final() || !r.Fleet.Rides })
	for _, r := range e.riders {
		e.reconsider(r)
	}
}

// sight notes what has become of a spot machine, if that is the only way to learn of its market.
func (e *Engine) sight(m *machine, at unit.Time, up bool) {
	if c, found := e.site.CloudNamed(m.Pool); m.Zone == "" || !found || e.site.Clouds[c].Spot == nil || e.site.Clouds[c].Spot.Visible {
		return
	}
	known := e.market(m.source())
	point := price.Point{At: at, Up: up, Price: known.series.At(at).Price}
	if n := len(known.sightings); n > 0 {
		point.At = max(at, known.sightings[n-1].At)
	}
	known.sightings = append(known.sightings, point)
	e.out.Records.Sightings = append(e.out.Records.Sightings, world.Sighting{Source: known.source, Point: point})
}

// sightLiving notes now and then that a job's spot machines still live, and returns when it next will.
func (e *Engine) sightLiving(r *record) unit.Time {
	every := plan.SightingHolds(price.Point{Up: true}) / 2
	if r.ride.sighted.Add(every) <= e.now {
		r.ride.sighted = e.now
		for _, m := range e.spotMachines(r) {
			if m.State == ledger.Up {
				e.sight(e.machines[m.Machine], e.now, true)
			}
		}
	}
	if len(r.grants) == 0 {
		return unit.Never
	}
	return r.ride.sighted.Add(every)
}

// outlet is a market in which a job may rent.
type outlet struct {
	*market
	offering *plan.Offering
	effort   float64    // how many of its machine-hours the job's work takes
	par      unit.Money // see plan.Zone
}

// outlets returns the markets whose machines could run every step of a job that any spot machine could.
func (e *Engine) outlets(spec *job.Spec, offerings []*plan.Offering) []outlet {
	if len(e.marketsInOrder) == 0 {
		return nil
	}
	steps := slices.DeleteFunc(plan.Shapes(spec), func(step *job.Step) bool {
		return !slices.ContainsFunc(offerings, func(o *plan.Offering) bool { return o.Bid > 0 && o.Runs(e.site, step) })
	})
	loads, cheapest, spot := loadsOf(spec), 0.0, map[plan.Source]outlet{}
	for _, o := range offerings {
		if len(steps) == 0 || slices.ContainsFunc(steps, func(step *job.Step) bool { return !o.Runs(e.site, step) }) {
			continue
		}
		effort := effortOn(o, loads)
		if cost := float64(e.site.Clouds[o.Cloud].TypeNamed(o.Name).Tariff.Hourly) * effort; cheapest == 0 || cost < cheapest {
			cheapest = cost
		}
		if o.Bid > 0 {
			spot[plan.Source{Pool: o.Pool, Type: o.Name}] = outlet{offering: o, effort: effort}
		}
	}
	var outlets []outlet
	for _, m := range e.marketsInOrder {
		if o, found := spot[plan.Source{Pool: m.source.Pool, Type: m.source.Type}]; found && !m.hopeless(e.now, o.offering.Bid) {
			o.market, o.par = m, unit.Money(cheapest/o.effort+0.5)-o.offering.Extras
			outlets = append(outlets, o)
		}
	}
	return outlets
}

// load is the tasks of a job that may be interrupted and are alike in what they need.
type load struct {
	step  *job.Step
	tasks int
	hours float64
}

func loadsOf(spec *job.Spec) []load {
	type kind struct {
		need    unit.Resources
		profile string
	}
	var loads []load
	index := map[kind]int{}
	for i := range spec.Steps {
		step := &spec.Steps[i]
		if !step.Interrupt.MayRunAgain() {
			continue
		}
		n, found := index[kind{step.Need, step.Profile}]
		if !found {
			n, index[kind{step.Need, step.Profile}], loads = len(loads), len(loads), append(loads, load{step: step})
		}
		loads[n].tasks += step.AtOnce()
		loads[n].hours += float64(step.Tasks()*step.Nodes) * float64(plan.Likely(step)) / float64(unit.Hour)
	}
	return loads
}

func effortOn(o *plan.Offering, loads []load) (hours float64) {
	for _, l := range loads {
		if abreast := min(l.tasks, o.Size.Holds(l.step.Need)); abreast > 0 {
			hours += l.hours * o.Speed(l.step).Float() / float64(abreast)
		}
	}
	return hours
}

// zone returns a market as a policy sees it.
func (e *Engine) zone(o outlet) plan.Zone {
	spot, now := e.site.Clouds[o.offering.Cloud].Spot, o.latest()
	tariff := o.offering.Tariff
	tariff.Hourly = o.offering.Extras
	return plan.Zone{
		Machines: 1, Tariff: tariff, Refund: spot.Refund,
		Series: o.series, Visible: spot.Visible, Sightings: o.sightings, Bid: o.offering.Bid, Par: o.par, Notice: spot.Notice,
		Open: now.Open(o.offering.Bid) && (now.Price < o.par || e.site.Clouds[o.offering.Cloud].SpotOnly) && e.restsUntil(o) <= e.now,
	}
}

func (e *Engine) restsUntil(o outlet) unit.Time {
	return max(e.experience.Rests[o.source], e.experience.Rests[plan.Source{Pool: o.source.Pool}])
}

// spotCost returns about what budget a job takes on spot machines alone at today's prices, or zero if it cannot run so.
func (e *Engine) spotCost(spec *job.Spec, offerings []*plan.Offering) unit.Money {
	var least unit.Money
	for _, o := range e.outlets(spec, offerings) {
		tariff, held := e.today(o), unit.Money(0)
		for i := range spec.Steps {
			step := &spec.Steps[i]
			if !o.offering.Runs(e.site, step) {
				return 0
			}
			// While a task runs, its machines are held at the bid.
			_, stays := stay(new(plan.CostsOf(e.site, step, job.Evidence{}).Rented(o.offering.Speed(step))), 0)
			life := o.offering.Boot + e.site.Start + stays + o.offering.Stop
			held = max(held, (o.offering.Tariff.Bill(life)-tariff.For(stays))*unit.Money(step.Nodes))
		}
		cost := held + tariff.Bill(unit.Duration(o.effort*float64(unit.Hour)))
		least = min(cmp.Or(least, cost), cost)
	}
	return least
}

// today returns the tariff of a market at its present price.
func (e *Engine) today(o outlet) price.Tariff {
	tariff := o.offering.Tariff
	tariff.Hourly = min(o.latest().Price, o.offering.Bid) + o.offering.Extras
	return tariff
}

// hopeless reports whether a market has been watched for a day or more, and its price has never been below a bid.
func (m *market) hopeless(now unit.Time, bid unit.Money) bool {
	points := m.series.Points
	return len(points) > 0 && now.Sub(points[0].At) >= unit.Day && !slices.ContainsFunc(points, func(p price.Point) bool { return p.Price < bid })
}
