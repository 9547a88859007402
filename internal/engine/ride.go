package engine

import (
	"cmp"
	"errors"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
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

	choice   plan.Choice
	current  bool // nothing that the choice rests on has changed
	studying bool
	saveMemo any

	course  course
	until   unit.Time // when its plan starts, if that has been put off
	news    int       // tasks that have ended or saved since its plan was last moved
	barred  unit.Time // until when it launches no spot machine, since the last was of no use
	sighted unit.Time // see sightLiving
	wasted  int       // times in a row that it has given back spot machines which came up and ran nothing
	recall  unit.Time // until when its on-demand machines are funded only briefly, so that it can afford to leave them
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
	if !r.Unbacked() && e.book.End(r.ID) == unit.Never {
		f.course = unknown
		e.replan(r)
		return
	}
	defer e.queue.Protect(e.now, e.book)()
	if f.markets != len(e.marketsInOrder) {
		f.outlets, f.markets = e.outlets(r.Spec, plan.Launchable(e.site, e.book.Offerings(r.ID))), len(e.marketsInOrder)
	}
	changed := !f.current
	wake := e.choose(r)
	// Spot machines are of no use to a job that must first do something that cannot run on them.
	spot := f.choice.Spot && f.barred <= e.now && !e.pinned(r)
	onDemand := !spot && (f.choice.OnDemand || e.pinned(r))
	if spot && f.choice.OnDemand && f.course != putOff && !e.holdsSpot(r, ledger.Up) {
		// It works on demand until they are up, unless the quota has no room for both.
		onDemand = e.launchSpot(r, unit.Never) || e.holdsSpot(r, "") || r.fleet.tasks == 1
	}
	switch {
	case r.Unbacked():
		f.course, f.until = putOff, unit.Never
	case onDemand || !e.putOff(r):
		e.bringForward(r)
	}
	if f.course == putOff {
		e.prolong(r, r.grants...)
	}
	if f.course == putOff && spot {
		e.startOnSpot(r)
		e.launchSpot(r, f.until)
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
	s := e.stance(r.Job, r.grants, e.fallback(r.Job), f.outlets)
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
func (e *Engine) fallback(j *job.Job) plan.Plan {
	p := e.book.Plan(j.ID)
	if j.Fleet.Whole == 0 && !j.Unbacked() && !slices.ContainsFunc(p.Rentals, func(r *plan.Rental) bool { return r.Machine != 0 }) {
		if quick, found := guard.Fallback(e.book, e.now, j); found {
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

// pinned reports whether a job has a task ready that its spot markets cannot run.
func (e *Engine) pinned(r *record) bool {
	for i := range r.steps {
		if e.ready(r, i) && (len(r.ride.outlets) == 0 || !r.ride.outlets[0].offering.Runs(e.site, &r.Spec.Steps[i])) {
			return true
		}
	}
	return false
}

// holdsSpot reports whether a job has a spot machine in a state or, with none given, at all.
func (e *Engine) holdsSpot(r *record, state ledger.State) bool {
	return slices.ContainsFunc(e.book.Rentals(r.ID), func(m *plan.Rental) bool {
		return m.Zone != "" && m.Open() && (state == "" || m.State == state)
	})
}

// due reports whether so much has happened since a job's plan was moved that it is worth moving again.
func (r *record) due() bool { return r.ride.news*replans >= r.fleet.tasks }

// putOff has the guard put off a job's plan, or further off, and reports whether it is off.
func (e *Engine) putOff(r *record) bool {
	f := r.ride
	if f.course == putOff && f.until <= e.now {
		f.course = unknown // the guard has taken over
	}
	near := f.until.Sub(e.now) < e.book.End(r.ID).Sub(e.now)/4
	if f.course == putOff && !r.due() && (f.news == 0 || !near) || f.course == broughtForward && f.barred > e.now {
		return f.course == putOff
	}
	notBefore := f.until
	if f.course != putOff {
		// To leave on-demand machines, or to keep them from being launched, there must be time to do something else.
		notBefore = e.now.Add(1 + e.leastStay(r))
	}
	until, change, err := guard.PutOff(e.book, e.now, r.Job, notBefore)
	switch f.news = 0; {
	case err == nil:
		f.course, f.until, f.recall = putOff, until, 0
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

// leastStay returns how long a job that holds machines on demand would have to be off them, for that to be of use.
func (e *Engine) leastStay(r *record) (least unit.Duration) {
	for _, g := range r.grants {
		if c := e.book.Costs(r.ID, g.Step); !g.Exposed && g.Machines != nil {
			least = max(least, 2*c.LastCall()+c.Move+c.Restore+c.Stretch())
		}
	}
	return least
}

// bringForward has the guard start a job's plan now, and keeps that up to date as tasks beat their limits.
func (e *Engine) bringForward(r *record) {
	f := r.ride
	if f.course == broughtForward && !r.due() {
		return
	}
	if change, done := guard.BringForward(e.book, e.now, r.Job); done {
		e.moved(change, 0)
		e.rebooked(r)
	}
	f.course, f.news = broughtForward, 0
}
