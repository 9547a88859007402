package engine

import (
	"errors"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
)

// reserve is how the on-demand plan of a job on spot stands.
type reserve struct {
	course course
	until  unit.Time     // when it starts, if it has been put off
	length unit.Duration // from then
	since  unit.Time     // when it was brought forward
	news   int           // tasks that have ended or saved since it was last moved

	barred unit.Time // until when the job neither leaves on-demand machines nor launches spot ones
	fickle int       // see dwell
	recall unit.Time // until when its on-demand machines are funded only briefly, so that it can afford to leave them
}

// course is where such a plan has been put.
type course int

const (
	unknown course = iota
	putOff
	broughtForward
)

// setCourse puts a job's plan off or brings it forward, as its policy's choice calls for and the guard allows. It
// reports whether the job's tasks are to start on spot machines.
func (e *Engine) setCourse(r *record) (onSpot bool) {
	f := r.ride
	if f.course == putOff && f.until <= e.now || f.course == unknown && e.holds(r, false, "") {
		f.course, f.since, f.news = broughtForward, e.now, r.fleet.tasks // the guard has taken over
	}
	leaving, early := f.course == broughtForward && (f.choice.Spot || !f.choice.OnDemand), false
	if leaving {
		var until unit.Time
		until, early = e.dwell(r)
		f.barred = max(f.barred, until)
	}
	pinned := e.pinned(r)
	spot := f.choice.Spot && f.barred <= e.now && !pinned
	onDemand := !spot && (f.choice.OnDemand || pinned)
	if spot && f.choice.OnDemand && f.course != putOff && !e.holds(r, true, ledger.Up) {
		// It works on demand until they are up, unless it is a fleet and the quota has no room for both.
		onDemand = e.holds(r, true, "") || !e.canWait(r) || e.launchSpot(r, unit.Never) || r.fleet.tasks == 1
	}
	switch {
	case r.Unbacked():
		f.course, f.until = putOff, unit.Never
	case onDemand || !e.putOff(r, spot):
		e.bringForward(r)
	case early:
		f.fickle++
	case leaving:
		f.fickle /= 2
	}
	return spot && f.course == putOff
}

// holds reports whether a job has a machine of a market in a state or, with none given, at all.
func (e *Engine) holds(r *record, spot bool, state ledger.State) bool {
	return slices.ContainsFunc(e.book.Rentals(r.ID), func(m *plan.Rental) bool {
		return m.Machine != 0 && spot == (m.Zone != "") && m.Open() && (state == "" || m.State == state)
	})
}

// due reports whether so much has happened since a job's plan was moved that it is worth moving again, if that
// is to be done about so many times in all.
func (r *record) due(times int) bool { return r.ride.news*times >= r.fleet.tasks }

// putOff has the guard put off a job's plan, or further off, and reports whether it is off.
func (e *Engine) putOff(r *record, forSpot bool) bool {
	f := r.ride
	near := f.until.Sub(e.now) < f.length/4
	if f.course == putOff && !r.due(r.replans()) && (!near || !r.due(10*r.replans())) || f.course == broughtForward && f.barred > e.now {
		return f.course == putOff
	}
	notBefore := f.until
	if f.course != putOff {
		// To leave on-demand machines, or to keep them from being launched, there must be time to do something else.
		notBefore = e.now.Add(1 + e.leastStay(r, forSpot))
	}
	until, change, err := guard.PutOff(e.book, e.now, r.Job, notBefore)
	switch f.news = 0; {
	case err == nil:
		f.course, f.until, f.length, f.recall = putOff, until, e.book.End(r.ID).Sub(until), 0
		if e.moved(change, 0); r.Fleet.Whole == 0 {
			r.Fleet.Whole = e.stance(r.Job, nil, e.book.Plan(r.ID), nil).Left
		}
		e.rebooked(r)
	case f.course == putOff:
	case errors.Is(err, book.ErrBudget) && f.recall == 0 && f.course == broughtForward:
		f.recall = e.now.Add(recallTime)
		e.book.StirAll(r.ID)
	case f.recall <= e.now:
		f.barred = e.now.Add(unit.Minute + e.book.End(r.ID).Sub(e.now)/respite)
		e.overrides++
	}
	return f.course == putOff
}

// recallTime is how long the provider has to confirm that on-demand machines will end sooner.
const recallTime = 2 * unit.Minute

// endRecall lets a job's on-demand machines be funded in full again.
func (e *Engine) endRecall(r *record) {
	if r.ride.recall != 0 {
		r.ride.recall = 0
		e.book.StirAll(r.ID)
	}
}

// leastStay returns how long a job's plan must be able to wait, for that to be of use: for its tasks to leave their
// on-demand machines and, if it is for spot machines, to get something done on those.
func (e *Engine) leastStay(r *record, forSpot bool) (least unit.Duration) {
	for _, g := range r.grants {
		if c := e.book.Costs(r.ID, g.Step); !g.Exposed && g.Machines != nil {
			least = max(least, 2*c.LastCall()+c.Move+c.Restore+c.Stretch())
		}
	}
	if f := r.ride; forSpot && !e.holds(r, true, "") && f.choice.Zone >= 0 && f.choice.Zone < len(f.outlets) {
		o := f.outlets[f.choice.Zone].offering
		least = max(least, o.Boot+e.site.Start+e.wants(r, o, nil).stay+o.Stop)
	}
	return least
}

// canWait reports whether a job on demand has the slack to move to spot machines.
func (e *Engine) canWait(r *record) bool {
	rented := slices.DeleteFunc(e.segments(r), func(s *plan.Segment) bool { return !s.Place.Rented() })
	return e.book.Due(r.ID).Sub(plan.End(rented)) > e.leastStay(r, true)
}

// bringForward has the guard start a job's plan now, and keeps that up to date as tasks beat their limits.
func (e *Engine) bringForward(r *record) {
	f := r.ride
	if f.course == broughtForward && !r.due(r.replans()) {
		return
	}
	if change, done := guard.BringForward(e.book, e.now, r.Job); done {
		e.moved(change, 0)
		e.rebooked(r)
	}
	if f.course != broughtForward {
		f.since = e.now
	}
	f.course, f.news = broughtForward, 0
}

// dwell returns until when a job stays on demand, whatever its policy says. A launch is money spent, so each time
// that it has left as soon as it could, it stays twice as long the next. It also uses the time that is paid for.
// early reports whether to leave now would be to leave as soon as it could.
func (e *Engine) dwell(r *record) (until unit.Time, early bool) {
	f := r.ride
	var boot, paid, machines unit.Duration
	for _, m := range e.book.Rentals(r.ID) {
		if m.Zone == "" && m.Open() && m.Machine != 0 {
			age := e.now.Sub(m.Span.Start)
			boot, paid, machines = max(boot, m.Offering.Boot, unit.Minute), paid+m.Offering.Tariff.Paid(age)-age, machines+1
		}
	}
	if machines == 0 {
		return 0, false
	}
	// One task is easily moved to a spot market that has just opened. A fleet's change of mind can wait.
	stay := 2 * boot.Times(1<<min(f.fickle, 20))
	if f.fickle == 0 && r.fleet.tasks == 1 {
		stay = unit.Minute
	}
	until = f.since.Add(stay)
	if spare := paid/machines - 2*boot; spare > 0 {
		until = max(until, e.now.Add(spare))
	}
	return until, e.now.Sub(f.since) < max(2*boot, stay+boot/2)
}
