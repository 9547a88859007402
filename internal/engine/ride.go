package engine

import (
	"cmp"
	"errors"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// rideState is what the engine remembers of a job whose machines the market policy chooses. A restart may forget it.
type rideState struct {
	outlets []outlet
	markets int // that were known when those were found

	// The steps that have a task waiting, and wait for no other: those that can run there, by when the fallback
	// would start them, and those that cannot.
	line  heap.Heap[int]
	pins  []int
	lined []bool

	choice   plan.Choice
	current  bool // nothing that the choice rests on has changed
	studying bool
	saves    bool // it has a step that checkpoints
	saveMemo any

	course   course
	until    unit.Time     // when its plan starts, if that has been put off
	length   unit.Duration // of that plan
	launchAt unit.Time     // when it is next worth working out whether it wants more spot machines
	news     int           // tasks that have ended or saved since its plan was last moved
	barred   unit.Time     // until when it launches no spot machine, since the last was of no use
	sighted  unit.Time     // see sightLiving
	since    unit.Time     // when its plan was brought forward
	fickle   int           // see dwell
	wasted   int           // times in a row that it has given back spot machines which ran nothing
	recall   unit.Time     // until when its on-demand machines are funded only briefly, so that it can afford to leave them
}

// course is where a job's plan has been put.
type course int

const (
	unknown course = iota
	putOff
	broughtForward
)

// reconsider notes that the market policy should be asked again about a job.
func (e *Engine) reconsider(r *record) {
	if r != nil && r.rides() {
		r.ride.current = false
		e.review(r, false)
	}
}

func (r *record) rides() bool { return r.Fleet != nil && r.Fleet.Rides }

// rideMarket carries out the market policy's choice for a job, as far as the guard allows.
func (e *Engine) rideMarket(r *record) {
	f := r.ride
	if slices.Contains(e.stranded, r) && e.book.End(r.ID) == unit.Never {
		f.course = unknown
		e.replan(r)
		return
	}
	defer e.queue.Protect(e.now, e.book)()
	if f.markets != len(e.marketsInOrder) || f.lined == nil {
		f.line, f.pins, f.lined = heap.Heap[int]{}, nil, make([]bool, len(r.steps))
		f.outlets, f.markets = e.outlets(r.Spec, plan.Launchable(e.site, e.book.Offerings(r.ID))), len(e.marketsInOrder)
		for i := range r.steps {
			f.saves = f.saves || r.Spec.Steps[i].Interrupt == job.Checkpoint
			e.line(r, i)
		}
	}
	if f.course == putOff && f.until <= e.now || f.course == unknown && e.holds(r, false, "") {
		f.course, f.since, f.news = broughtForward, e.now, r.fleet.tasks // the guard has taken over
	}
	changed := !f.current
	wake := e.choose(r)
	// Spot machines are of no use to a job that must first do something that cannot run on them.
	pinned, leaving, early := e.pinned(r), f.course == broughtForward && (f.choice.Spot || !f.choice.OnDemand), false
	if leaving {
		var until unit.Time
		until, early = e.dwell(r)
		f.barred = max(f.barred, until)
	}
	spot := f.choice.Spot && f.barred <= e.now && !pinned
	onDemand := !spot && (f.choice.OnDemand || pinned)
	if spot && f.choice.OnDemand && f.course != putOff && !e.holds(r, true, ledger.Up) {
		// It works on demand until they are up, unless the quota has no room for both.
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
	if f.course == putOff && spot {
		if e.startOnSpot(r); changed || f.launchAt <= e.now {
			e.launchSpot(r, f.until)
		} else {
			wake = min(wake, f.launchAt)
		}
	}
	if f.choice.Final && f.course == broughtForward {
		r.Fleet.Rides = false
		e.review(r, true)
	}
	for _, at := range [...]unit.Time{f.barred, f.recall, e.planSaves(r, changed), e.sightLiving(r)} {
		if at > e.now {
			wake = min(wake, at)
		}
	}
	if changed || f.recall != 0 && f.recall <= e.now {
		e.book.StirAll(r.ID) // some may no longer be wanted, or need their funding again
	}
	if f.recall <= e.now {
		f.recall = 0
	}
	if wake != unit.Never && e.book.Needs(r.ID) == 0 {
		e.reviewAt(r, wake)
	}
}

// choose brings the policy's choice up to date, and returns when that will next be out of date.
func (e *Engine) choose(r *record) unit.Time {
	f := r.ride
	if f.studying {
		return unit.Never
	}
	if f.current && e.now < f.choice.Next {
		return f.choice.Next
	}
	s := e.stance(r.Job, r.grants, e.fallback(r.Job, false), f.outlets)
	if opens := r.Spec.Start.Add(-s.Boot); opens > e.now {
		return opens
	} else if r.waitsFor > 0 {
		return unit.Never
	}
	s.Memo = f.choice.Memo
	c := e.policies.Market.Choose(s)
	if r.Unbacked() && !c.Spot {
		c.Zone = slices.IndexFunc(s.Zones, func(z plan.Zone) bool { return z.Open })
		c.Spot, c.Final = true, false
	}
	// With no deadline there is nothing to wait for.
	c.OnDemand = c.OnDemand || c.Final || !c.Spot && !r.Spec.Promised()
	c.Spot = c.Spot && !c.Final && (s.Spot != plan.None || c.Zone >= 0 && c.Zone < len(s.Zones) && s.Zones[c.Zone].Open)
	c.Next = max(cmp.Or(c.Next, unit.Never), e.now.Add(unit.Second))
	for _, o := range f.outlets {
		if until := e.restsUntil(o); until > e.now && !c.Spot {
			c.Next = min(c.Next, until)
		}
	}
	f.choice, f.current = c, true
	if study := c.Study; study != nil {
		f.studying = true
		e.out.Searches = append(e.out.Searches, func() world.Event { return studied{job: r.ID, memo: study()} })
	}
	return c.Next
}

// fallback returns a job's plan, as quick as the guard would make it if it has yet to be put off.
func (e *Engine) fallback(j *job.Job, quote bool) plan.Plan {
	p := e.book.Plan(j.ID)
	if j.Fleet.Whole == 0 && !j.Unbacked() && !slices.ContainsFunc(p.Rentals, func(r *plan.Rental) bool { return r.Machine != 0 }) {
		if quick, found := guard.Fallback(e.book, e.now, j, e.offerings(j.Spec, quote)); found {
			return quick
		}
	}
	return p
}

// studied is the result of a market policy's long work.
type studied struct {
	world.Found
	job  job.ID
	memo any
}

func (e *Engine) studied(ev studied) {
	if r := e.jobs[ev.job]; r != nil {
		r.ride.studying, r.ride.choice.Memo = false, ev.memo
		e.reconsider(r)
	}
}

// line notes that a step of a job that rides may have a task waiting, which waits for no other step.
func (e *Engine) line(r *record, i int) {
	f := r.ride
	if f.lined == nil || f.lined[i] || r.Waiting(i) == 0 || r.steps[i].blockers > 0 {
		return
	}
	f.lined[i] = true
	if len(f.outlets) == 0 || !f.outlets[0].offering.Runs(e.site, &r.Spec.Steps[i]) {
		f.pins = append(f.pins, i)
	} else if waiting := e.book.Waiting(r.ID, i); len(waiting) > 0 {
		f.line.Push(waiting[0].Span.Start, i)
	} else {
		f.line.Push(e.now, i)
	}
}

// pinned reports whether a job has a task ready that is to be rented for, and that its spot markets cannot run.
func (e *Engine) pinned(r *record) bool {
	f := r.ride
	for len(f.pins) > 0 && r.Waiting(f.pins[0]) == 0 {
		f.lined[f.pins[0]], f.pins = false, f.pins[1:]
	}
	return slices.ContainsFunc(f.pins, func(i int) bool { return e.ready(r, i) && e.book.Renting(r.ID, i) > 0 })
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
	if f.course == putOff && !r.due(replans) && (!near || !r.due(10*replans)) || f.course == broughtForward && f.barred > e.now {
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
	if f.course == broughtForward && !r.due(replans) {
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
// that it has left as soon as it could, it stays twice as long the next.
// And it uses the time that they are paid for.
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
