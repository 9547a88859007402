package engine

import (
	"cmp"
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// machine is a rented machine that is not known to be gone. It may outlast its job.
type machine struct {
	ledger.Machine
	gpus     ranges.Set   // that grants hold
	used     bool         // by a task
	stopping *plan.Rental // holds its quota where no job's plan does
	counted  bool         // in Engine.rented
	dirty    bool
}

func (m *machine) source() plan.Source { return plan.Source{Pool: m.Pool, Type: m.Type, Zone: m.Zone} }

func (e *Engine) touchMachine(m *machine) {
	if !m.dirty {
		m.dirty, e.dirtyMachines = true, append(e.dirtyMachines, m)
	}
}

// machinesInOrder returns the machines by id.
func (e *Engine) machinesInOrder() []*machine {
	return slices.SortedFunc(maps.Values(e.machines), func(a, b *machine) int { return cmp.Compare(a.ID, b.ID) })
}

// enter takes a machine into memory.
func (e *Engine) enter(row ledger.Machine) *machine {
	m := &machine{Machine: row, counted: true}
	e.machines[m.ID], e.rented[m.Pool] = m, e.rented[m.Pool].Plus(site.QuotaFor(m.Size))
	return m
}

// uncount notes that a machine no longer takes any of its cloud's quota.
func (e *Engine) uncount(m *machine) {
	if m.counted {
		m.counted, e.rented[m.Pool] = false, e.rented[m.Pool].Minus(site.QuotaFor(m.Size))
	}
}

// orderMachine sends the order that a machine's state stands for.
func (e *Engine) orderMachine(m *machine) {
	if m.State == ledger.Returned {
		e.out.Effects = append(e.out.Effects, world.GiveBack{Machine: m.Machine})
	} else {
		e.out.Effects = append(e.out.Effects, world.Rent{Machine: m.Machine, Spec: e.jobs[m.Job].Spec})
	}
}

func (e *Engine) giveBack(m *machine) {
	if m.State != ledger.Returned {
		if m.State = ledger.Returned; e.rentalOf(m, nil, 0).Offering.Stop == 0 {
			e.uncount(m)
		}
		e.touchMachine(m)
		e.orderMachine(m)
		e.note(m, func(r *plan.Rental) { r.Span.End = min(r.Span.End, max(r.Span.Start, e.now).Add(r.Offering.Stop)) })
	}
}

// holdQuota holds a machine's quota over a span, apart from any plan, in the place of what was so held before.
func (e *Engine) holdQuota(m *machine, span unit.Span) {
	if m.stopping != nil {
		e.book.HoldQuota(m.stopping, plan.Give)
	}
	if m.stopping = e.stoppingOver(m, span); m.stopping != nil {
		e.book.HoldQuota(m.stopping, plan.Take)
	}
}

func (e *Engine) stoppingOver(m *machine, span unit.Span) *plan.Rental {
	if span.Length() <= 0 {
		return nil
	}
	r := e.rentalOf(m, nil, 0)
	r.Span = span
	return r
}

// offerQuota lets the jobs that may be waiting for a pool's quota plan again, now that one of another's machines is gone.
func (e *Engine) offerQuota(gone *machine) {
	const most = 8 // jobs
	var waiting []*record
	looked := 0
	for _, m := range e.book.Turns() {
		if r := e.jobs[m.Job]; m.Machine == 0 && m.Pool == gone.Pool && m.Job != gone.Job && !slices.Contains(waiting, r) {
			waiting = append(waiting, r)
		}
		if looked++; len(waiting) == most || looked == maxLooked {
			break
		}
	}
	for _, r := range waiting {
		if len(r.grants) == 0 {
			r.fleet.next = 0
		}
		if e.review(r, true); r.rides() && r.ride.course == broughtForward {
			r.ride.news = r.fleet.tasks
		}
	}
	for _, r := range e.riders {
		if !r.State.Final() && len(r.grants) == 0 {
			e.reconsider(r)
		}
	}
	e.freed = true
}

// note brings a machine's rental up to date with its row, and changes it further.
func (e *Engine) note(m *machine, change func(*plan.Rental)) {
	if booked := e.book.Machine(m.Job, m.Rental); booked != nil {
		r := *booked.Rental
		if r.Machine, r.Funded, r.Reading = m.ID, m.Funded, m.Reading; r.Open() {
			r.State = m.State
		}
		change(&r)
		e.book.Note(&r)
		e.touch(e.jobs[m.Job])
	}
}

func (e *Engine) launched(ev world.Launched) {
	if m := e.machines[ev.Machine]; m != nil && !m.Billed {
		if m.Billed, m.Life.Start = true, ev.At; m.State == ledger.Wished {
			m.State = ledger.Booting
		}
		e.sight(m, ev.At, true)
		e.touchMachine(m)
	}
}

// confirmed lets go of the money that a machine has been found not to need.
func (e *Engine) confirmed(ev world.Confirmed) {
	m := e.machines[ev.Machine]
	if m == nil || (ev.Orders != m.Orders || m.Funded == m.Told) && ev.Life <= m.Reading.Life {
		return
	}
	if ev.Life > m.Reading.Life {
		m.Reading = ev.Reading
	}
	if ev.Orders == m.Orders && m.Funded > m.Told {
		m.Funded = m.Told
		e.reconsider(e.jobs[m.Job])
	}
	e.note(m, func(*plan.Rental) {})
	e.touchMachine(m)
}

func (e *Engine) booted(ev world.Booted) {
	m := e.machines[ev.Machine]
	if m == nil || m.State == ledger.Up || m.State == ledger.Returned {
		return
	}
	m.State = ledger.Up
	e.note(m, func(r *plan.Rental) {
		e.review(e.jobs[m.Job], e.now < r.Ready)
		r.Ready = min(r.Ready, e.now)
		m.Ready = r.Ready
	})
	e.touchMachine(m)
	e.reconsider(e.jobs[m.Job])
	delete(e.setbacks, plan.Source{Pool: m.Pool})
	delete(e.setbacks, plan.Source{Pool: m.Pool, Type: m.Type})
}

// gone settles a machine's bill, and plans again whatever counted on the machine.
func (e *Engine) gone(ev world.Gone) {
	m := e.machines[ev.Machine]
	if m == nil {
		return
	}
	m.Billed, m.Life, m.Detail = ev.Billed, ev.Life, cmp.Or(m.Detail, ev.Detail)
	if m.Ending == "" || ev.Ending == ledger.Reclaimed {
		m.Ending = ev.Ending
		e.rest(m)
	}
	if m.Billed && m.Zone != "" {
		m.Reading = ledger.Reading{Life: m.Tariff.Paid(m.Life.Length()), Amount: ev.Amount}
		e.sight(m, m.Life.End.Add(-1), true)
	}
	if m.Ending == ledger.Reclaimed || m.Ending == ledger.NoCapacity {
		e.sight(m, e.now, false)
	}
	m.State = ledger.Gone
	e.uncount(m)
	e.touchMachine(m)
	e.holdQuota(m, unit.Span{})
	if delete(e.machines, m.ID); m.Billed {
		e.offerQuota(m)
	}
	r := e.jobs[m.Job]
	if r == nil {
		return
	}
	r.Fleet.Spent += m.Spent(unit.Never)
	booked := e.book.Machine(m.Job, m.Rental)
	e.touch(r)
	e.reconsider(r)
	e.review(r, e.book.Needs(r.ID) > 0 || m.Spent(unit.Never) < booked.Held())
	// No plan counts on a spot machine.
	if e.book.Note(closed(booked.Rental)); !booked.Empty() && m.Zone == "" {
		e.disturb(describeEnding(m))
	}
	result := job.Result{Outcome: job.Lost, Detail: describeEnding(m)}
	if m.Ending == ledger.Reclaimed {
		result.Outcome = job.Reclaimed
	}
	for _, s := range slices.Clone(booked.Granted) {
		e.lose(e.grants[s.Grant], result)
	}
	if booked.Rental != nil && booked.Empty() {
		e.book.Settle(booked.Rental)
	}
}

// closed returns a rental that no plan may use any more.
func closed(r *plan.Rental) *plan.Rental {
	c := *r
	c.State = ledger.Returned
	return &c
}
