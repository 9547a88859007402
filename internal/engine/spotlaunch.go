package engine

import (
	"maps"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// want is the spot machines of one kind that a job has use for, besides those that it holds.
type want struct {
	machines int
	gang     int           // fewer than so many are of no use
	stay     unit.Duration // the least that each must work for
}

// launchSpot launches machines in the chosen zone for the tasks that could be on them by a time, and reports
// whether it launched any.
func (e *Engine) launchSpot(r *record, until unit.Time) bool {
	f := r.ride
	if f.choice.Zone < 0 || f.choice.Zone >= len(f.outlets) || !e.zone(f.outlets[f.choice.Zone]).Open {
		return false
	}
	o := f.outlets[f.choice.Zone]
	f.launchAt = e.now.Add(o.offering.Boot / 8)
	w := e.wants(r, o.offering, e.spotMachines(r))
	span := e.now.For(o.offering.Boot + e.site.Start + w.stay + o.offering.Stop)
	quota := e.site.Clouds[o.offering.Cloud].Quota.Amount().Minus(e.rented[o.offering.Pool]).Holds(site.QuotaFor(o.offering.Size))
	if w.machines = min(w.machines, quota); w.machines < w.gang || span.End > until {
		return false
	}
	var rentals []*plan.Rental
	for number := e.book.NextNumber(r.ID); len(rentals) < w.machines; number++ {
		rentals = append(rentals, e.book.Restate(r.ID, &plan.Rental{Number: number, Pool: o.source.Pool, Type: o.source.Type, Zone: o.source.Zone, Span: span}))
	}
	launched := reach(w.machines, w.gang, func(n int) bool {
		rentals = rentals[:n]
		return e.book.Commit(e.now, plan.Change{AddRentals: rentals}) == nil
	})
	for i := 0; launched && i < len(rentals); i++ {
		e.rent(e.book.Machine(r.ID, rentals[i].Number))
	}
	if r.Unbacked() {
		e.checkMeans(r, o, plan.Plan{Rentals: rentals}.Held(), launched)
	}
	return launched
}

// checkMeans stops a job with no fallback once it has no machine, and its budget does not cover a launch.
func (e *Engine) checkMeans(r *record, o outlet, launch unit.Money, launched bool) {
	var needs unit.Money
	if !launched && !e.book.Rents(r.ID) && r.Fleet.Spent+launch > r.Spec.Budget {
		needs = r.Fleet.Spent + launch + e.today(o).For(unit.Duration(o.effort*shareLeft(r.Job)*float64(unit.Hour)))
	}
	e.book.Ration(r.ID, needs)
	e.assess(r, "spot prices or reclaims have used up its budget")
}

// wants packs a job's tasks that are ready, or are about to leave their machines, on the spot machines that it holds
// and then on new ones.
func (e *Engine) wants(r *record, o *plan.Offering, held []*book.Machine) want {
	const mostSteps = 4096  // which is enough to tell
	coming := map[int]int{} // by step, with each that is lined up
	for _, i := range r.ride.line.InOrder() {
		if coming[i] = 0; len(coming) == mostSteps {
			break
		}
	}
	for _, g := range r.grants {
		if leaves(g) || e.doomed(g) || !g.Exposed && guard.Movable(e.book, e.now, e.book.Granted(g.ID)) {
			coming[g.Step]++
		}
	}
	var idle []unit.Resources
	for _, m := range held {
		if m.Idle().CPUs > 0 {
			idle = append(idle, m.Idle())
		}
	}
	w, work, widest := want{}, unit.Duration(0), 1
	for _, i := range slices.Sorted(maps.Keys(coming)) {
		step, tasks := &r.Spec.Steps[i], coming[i]
		if r.steps[i].blockers == 0 {
			tasks += min(e.forSpot(r, i), step.AtOnce()-r.steps[i].grants)
		}
		if tasks <= 0 || !o.Runs(e.site, step) {
			continue
		}
		c, nodes, abreast := e.book.Costs(r.ID, i).Rented(o.Speed(step)), tasks*step.Nodes, o.Size.Holds(step.Need)
		_, least := stay(&c, r.Worked(i))
		w.stay, work = max(w.stay, least), min(work+c.Length(0).Times(nodes)/unit.Duration(abreast), plan.Unlimited)
		widest, abreast = max(widest, step.Nodes), min(abreast, tasks) // a task's nodes are on different machines
		for n := 0; n < len(idle) && nodes > 0; n++ {
			fit := min(nodes, abreast, idle[n].Holds(step.Need))
			nodes, idle[n] = nodes-fit, idle[n].Minus(step.Need.Times(fit))
		}
		if w.machines += (nodes + abreast - 1) / abreast; nodes > 0 {
			idle = append(idle, o.Size.Minus(step.Need.Times((nodes-1)%abreast+1)))
		}
	}
	w.gang, w.machines = max(1, widest-len(held)), min(w.machines, max(widest, e.mostSpot(r, o, work))-len(held))
	return w
}

// forSpot returns how many of a step's waiting tasks may go on spot machines: not those that own hosts will run for nothing.
func (e *Engine) forSpot(r *record, i int) int {
	if r.Unbacked() {
		return r.Waiting(i)
	}
	return min(r.Waiting(i), e.book.Renting(r.ID, i))
}

// leaves reports whether a task has been told to leave its rented machines.
func leaves(g *grant) bool { return g.Machines != nil && g.State == plan.Signalled }

// mostSpot returns the most spot machines that a job should hold for so much work. That is as many as its fallback has,
// so that it goes at the pace by which its policy chooses and its end is expected. With no fallback, each should have
// work for several times its boot, and for its billing unit.
func (e *Engine) mostSpot(r *record, o *plan.Offering, work unit.Duration) int {
	if r.Unbacked() {
		return int(work / o.Tariff.Paid(4*o.Boot+1))
	}
	var cpus unit.CPUs
	for _, rental := range e.book.Rentals(r.ID) {
		if rental.Zone == "" && rental.Open() {
			cpus += rental.Offering.Size.CPUs
		}
	}
	return int((cpus + o.Size.CPUs - 1) / o.Size.CPUs)
}
