package engine

import (
	"cmp"
	"slices"

	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// rideState is what the engine remembers of a job whose machines the market policy chooses. A restart may forget it.
type rideState struct {
	outlets []outlet
	markets int       // that were known when those were found
	sighted unit.Time // when its machines were last noted to be alive

	choice   plan.Choice
	current  bool // nothing that the choice rests on has changed
	studying bool

	saves    bool // it has a step that checkpoints
	saveMemo any

	launchAt unit.Time // when it is next worth working out whether it wants more spot machines
	wasted   int       // times in a row that it has given back spot machines which ran nothing

	lineup
	reserve
}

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
		e.endRecall(r)
		e.replan(r)
		return
	}
	defer e.queue.Protect(e.now, e.book)()
	if f.markets != len(e.marketsInOrder) || f.lined == nil {
		e.survey(r)
	}
	changed := !f.current
	if changed {
		e.book.StirAll(r.ID) // some may no longer be wanted
	}
	wakes := []unit.Time{e.choose(r)}
	if e.setCourse(r) {
		if e.startOnSpot(r); changed || f.launchAt <= e.now {
			e.launchSpot(r, f.until)
		} else {
			wakes = append(wakes, f.launchAt)
		}
	}
	if f.choice.Final && f.course == broughtForward {
		r.Fleet.Rides = false
		e.review(r, true)
	}
	if !r.rides() || f.recall <= e.now {
		e.endRecall(r)
	}
	wakes = append(wakes, f.barred, f.recall, e.planSaves(r, changed), e.sightLiving(r))
	if wake := slices.Min(slices.DeleteFunc(wakes, func(at unit.Time) bool { return at <= e.now })); wake != unit.Never && e.book.Needs(r.ID) == 0 {
		e.reviewAt(r, wake)
	}
}

// survey finds the markets in which a job may rent, and lines up its steps for them.
func (e *Engine) survey(r *record) {
	f := r.ride
	f.outlets, f.markets = e.outlets(r.Spec, plan.Launchable(e.site, e.book.Offerings(r.ID))), len(e.marketsInOrder)
	f.lineup = lineup{lined: make([]bool, len(r.steps))}
	for i := range r.steps {
		f.saves = f.saves || r.Spec.Steps[i].Interrupt == job.Checkpoint
		e.line(r, i)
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
	}
	if r.waitsFor > 0 {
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
