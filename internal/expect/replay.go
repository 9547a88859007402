package expect

import (
	"slices"

	"charter/internal/plan"
	"charter/internal/unit"
)

// outcome is how a job ended in one future.
type outcome struct {
	finish unit.Time
	cost   unit.Money
}

// machine is a job's fleet in one market.
type machine struct {
	held            bool
	launched, ready unit.Time
	extra           unit.Duration // that it is paid for after its release, while the task saves
}

// replay is a small model of the engine and its guard, for one job that is seen as one task.
type replay struct {
	plan.Stance
	market plan.Market
	habit  habit
	future []course

	onDemand, spot machine
	on             *machine  // where the task is, or nil
	resumes        unit.Time // when its save or restore ends
	saving, final  bool
	unneeded       unit.Duration // the part of Left that its tasks are not expected to take
	spent, funds   unit.Money
}

// run returns how a job ends in a future, which is cut off at a time.
func run(s *plan.Stance, market plan.Market, h habit, future []course, until unit.Time) outcome {
	r := &replay{Stance: *s, market: market, habit: h, future: future, resumes: s.Now, unneeded: s.Left - likely(s)}
	r.Zones = slices.Clone(s.Zones)
	r.resume(&r.spot, s.Spot)
	r.resume(&r.onDemand, s.OnDemand)
	r.funds = s.Spare + r.reserve()
	for r.Left > r.unneeded && r.Now < until {
		next := min(r.observe(), until)
		r.settle()
		next = min(next, r.choose())
		r.settle()
		r.advance(min(next, r.save(), r.guard()))
	}
	r.release(&r.spot)
	r.release(&r.onDemand)
	return outcome{r.Now, r.spent}
}

// resume takes up a machine that the job already holds. A boot is taken to be half done.
func (r *replay) resume(m *machine, h plan.Holding) {
	*m = machine{held: h != plan.None, launched: r.Now, ready: r.Now}
	if h == plan.Booting {
		m.ready = r.Now.Add(r.Boot / 2)
	}
	if h == plan.Working {
		r.on = m
	}
}

func (r *replay) holding(m *machine) plan.Holding {
	switch {
	case !m.held:
		return plan.None
	case r.Now < m.ready:
		return plan.Booting
	}
	return plan.Working
}

// observe brings the zones up to date, and returns when one next changes.
func (r *replay) observe() unit.Time {
	next := unit.Never
	for i, series := range r.future {
		z := &r.Zones[i]
		z.Series, z.Visible, z.Sightings = series.Until(r.Now), true, nil
		p := z.At(r.Now)
		z.Open = p.Open(z.Bid) && (p.Price < z.Par || r.Hourly == 0)
		if r.spot.held && i == r.In && !p.Open(z.Bid) {
			r.reclaim(z.Notice)
		}
		if n := len(z.Points); n < len(series.Points) && (!r.spot.held || i == r.In) {
			next = min(next, series.Points[n].At)
		}
	}
	return next
}

func (r *replay) reclaim(notice unit.Duration) {
	if r.on == &r.spot && r.Stake == 0 && r.Save <= notice {
		r.Unsaved = min(r.Unsaved, r.Save) // the save took the place of that much work
	} else if r.on == &r.spot {
		spare := max(r.lastLaunch(0).Sub(r.Now), r.Unsaved)
		r.Unsaved = min(unit.Duration(r.habit.loses*float64(r.Unsaved)), spare)
	}
	r.release(&r.spot)
}

// release gives up a machine, and with it what is not saved.
func (r *replay) release(m *machine) {
	if r.on == m {
		r.on, r.saving, r.Left, r.Unsaved = nil, false, r.Left+r.Unsaved, 0
	}
	r.spent += r.bill(m)
	m.held = false
}

// bill returns what a machine has cost so far.
func (r *replay) bill(m *machine) unit.Money {
	life := unit.Span{Start: m.launched, End: r.Now.Add(m.extra)}
	switch {
	case !m.held:
		return 0
	case m == &r.onDemand:
		return onDemandTariff(&r.Stance).Bill(life.Length())
	}
	z := &r.Zones[r.In]
	return times(spotBill(z, life, !z.At(r.Now).Open(z.Bid)), fleet(&r.Stance, z)*r.future[r.In].level)
}

// leave has the task save and stop, and gives up its machine.
func (r *replay) leave(m *machine) {
	if r.on == m && r.Stake == 0 && r.Unsaved > 0 {
		r.Unsaved, r.resumes = 0, r.Now.Add(r.Save)
		m.extra = r.Save
	}
	r.release(m)
}

// settle moves the task to the newest machine, once that is ready.
func (r *replay) settle() {
	for _, m := range []*machine{&r.spot, &r.onDemand} {
		if r.holding(m) != plan.Working || r.on == m || r.on != nil && m.ready < r.on.ready {
			continue
		}
		if r.on != nil {
			r.leave(r.on)
		}
		r.on, r.resumes = m, max(r.resumes, r.Now).Add(r.restore())
	}
}

func (r *replay) restore() unit.Duration {
	if r.Stake > 0 || r.Left+r.Unsaved >= r.Whole {
		return 0
	}
	return r.Restore
}

// choose asks the market policy, does what the guard would allow, and returns when to ask again.
func (r *replay) choose() unit.Time {
	if r.final {
		return unit.Never
	}
	r.OnDemand, r.Spot = r.holding(&r.onDemand), r.holding(&r.spot)
	r.Spare = r.funds - r.spent - r.bill(&r.spot) - r.bill(&r.onDemand) - r.reserve()
	c := r.market.Choose(&r.Stance)
	if r.Hourly == 0 && !c.Spot { // it has no other way
		c = plan.Choice{Spot: true, Zone: max(0, slices.IndexFunc(r.Zones, func(z plan.Zone) bool { return z.Open })), Memo: c.Memo}
	}
	r.Memo, r.final = c.Memo, c.Final
	if c.OnDemand {
		r.launch(&r.onDemand)
	}
	if c.Spot && !r.spot.held && r.Zones[c.Zone].Open && r.mayTrySpot() {
		r.In = c.Zone
		r.launch(&r.spot)
	}
	if !c.OnDemand && r.onDemand.held && r.mayLeaveOnDemand() {
		r.leave(&r.onDemand)
	}
	if !c.Spot && r.spot.held && (r.on != &r.spot || !r.onDemand.held) {
		r.leave(&r.spot)
	}
	if c.Next > r.Now {
		return c.Next
	}
	return unit.Never
}

func (r *replay) launch(m *machine) {
	if !m.held {
		*m = machine{held: true, launched: r.Now, ready: r.Now.Add(r.Boot)}
	}
}

// reserve returns what it takes to finish on demand from the last save.
func (r *replay) reserve() unit.Money {
	need := r.Left
	if r.on != &r.onDemand {
		need += r.Boot + r.restore() + r.Unsaved
	}
	return onDemandTariff(&r.Stance).Bill(need)
}

// lastLaunch returns the latest time at which on-demand machines can be launched to redo some work and finish.
func (r *replay) lastLaunch(redo unit.Duration) unit.Time {
	if r.Due == unit.Never || r.Hourly == 0 {
		return unit.Never
	}
	return r.Due.Add(-r.Boot - r.restore() - r.Left - redo)
}

// stint returns the least time on spot machines that the guard finds worth while.
func (r *replay) stint() unit.Duration { return max(unit.Minute, r.Save) + r.Save }

// affords reports whether the money left over would pay for some more time on demand, if it has to.
func (r *replay) affords(d unit.Duration) bool {
	return r.Hourly == 0 || r.Spare >= onDemandTariff(&r.Stance).For(d)
}

func (r *replay) mayTrySpot() bool {
	lead := r.Boot
	if r.on == &r.onDemand {
		lead = r.Save
	}
	return r.Now.Add(lead+r.restore()+r.stint()) <= r.lastLaunch(0) && r.affords(r.Boot+r.restore())
}

func (r *replay) mayLeaveOnDemand() bool {
	return r.Now.Add(r.Save) < r.lastLaunch(min(r.Stake, r.Unsaved)) && r.affords(r.Boot+r.Save+r.restore())
}

// exposed reports whether the task is doing work that a reclaim would lose.
func (r *replay) exposed() bool {
	return r.on == &r.spot && !r.saving && (r.Save > 0 || r.Stake > 0)
}

// save starts a save if one is due, and returns when to look again.
func (r *replay) save() unit.Time {
	if !r.exposed() || r.Stake > 0 || r.Now < r.resumes {
		return unit.Never
	}
	since, last := r.Now.Add(-r.Unsaved), r.lastLaunch(r.Unsaved).Add(-r.Save)
	switch at := max(min(since.Add(r.habit.every), last), since.Add(max(unit.Minute, r.Save)), r.Now); {
	case at > last:
		return unit.Never
	case at > r.Now:
		return at
	}
	r.saving, r.resumes = true, r.Now.Add(r.Save)
	return unit.Never
}

// guard goes to on-demand machines for good if they can wait no longer, and returns when to look again.
func (r *replay) guard() unit.Time {
	last := r.lastLaunch(r.Unsaved)
	switch {
	case r.onDemand.held, r.saving, r.on == &r.spot && !r.exposed() && r.resumes <= last:
		return unit.Never
	case r.Now < last:
		return last
	}
	r.Unsaved, r.final = min(r.Unsaved, r.Stake), true
	r.release(&r.spot)
	r.launch(&r.onDemand)
	r.settle()
	return unit.Never
}

// advance lets time pass, up to a limit or until a machine or the task has news.
func (r *replay) advance(to unit.Time) {
	for _, at := range []unit.Time{r.spot.ready, r.onDemand.ready, r.resumes} {
		if at > r.Now {
			to = min(to, at)
		}
	}
	if r.on != nil && r.Now >= r.resumes {
		work := min(to.Sub(r.Now), r.Left-r.unneeded)
		if r.Stake > 0 {
			work = min(work, r.Stake-r.Unsaved%r.Stake)
		}
		to, r.Left, r.Unsaved = r.Now.Add(work), r.Left-work, r.Unsaved+work
	}
	r.Now = to
	if r.saving && r.Now >= r.resumes || r.Stake > 0 && r.Unsaved >= r.Stake || r.Stake == 0 && r.Save == 0 {
		r.saving, r.Unsaved = false, 0
	}
}
