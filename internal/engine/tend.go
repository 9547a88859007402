package engine

import (
	"slices"

	"charter/internal/book"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// takeTurns gives back the machines whose time is up, and then launches the rentals whose time has come.
func (e *Engine) takeTurns() {
	var due []*book.Machine
	for at, m := range e.book.Turns() {
		if at > e.now {
			break
		}
		due = append(due, m)
	}
	for _, m := range due {
		if m.Machine != 0 {
			e.tend(m)
		}
	}
	for _, m := range due {
		if m.Rental != nil && m.Machine == 0 && (!m.Empty() || e.steering != nil) {
			e.rent(m)
		}
	}
}

// rent launches a rental, unless a machine that it was to follow has overstayed.
func (e *Engine) rent(r *book.Machine) {
	if o := r.Offering; e.hasQuota(o) {
		e.reconsider(e.jobs[r.Job])
		e.lastMachine++
		e.fund(e.enter(ledger.Machine{
			ID: e.lastMachine, Job: r.Job, Rental: r.Number, Pool: r.Pool, Type: r.Type, Size: o.Size, Tariff: o.Tariff,
			Zone: r.Zone, Bid: o.Bid, State: ledger.Wished, Ordered: r.Span.Start,
		}), r)
	}
}

func (e *Engine) hasQuota(o *plan.Offering) bool {
	return e.site.Clouds[o.Cloud].Quota.Amount().Covers(e.rented[o.Pool].Plus(site.QuotaFor(o.Size)))
}

// fund lets a machine live for as long as its tasks may run, and until a while after its next is due. It is
// told no later end, even if the plan has one, since money that it might spend is hard to take back.
func (e *Engine) fund(m *machine, r *book.Machine) {
	o, until := r.Offering, r.Span.End
	if len(r.Waiting) > 0 {
		next := r.Waiting[0].Span.Start.Add(e.site.Start + o.Boot/2 + unit.Second)
		until = min(until, max(next, plan.End(r.Granted)).Add(o.Stop))
	}
	ride := e.jobs[m.Job].ride
	recalled := ride != nil && ride.recall > e.now && m.Zone == ""
	if recalled {
		until = min(until, ride.recall.Add(recallTime+o.Boot))
	}
	if life := m.Tariff.Paid(max(until.Sub(m.Ordered), 1)); life > m.Told || life < m.Told && recalled {
		m.Told, m.Funded, m.Orders = life, max(life, m.Funded), m.Orders+1
		e.note(m, func(*plan.Rental) {})
		e.touchMachine(m)
		e.orderMachine(m)
	}
}

// tendMachines sees to the machines whose slots have changed.
func (e *Engine) tendMachines() {
	for m := range e.book.Stirred() {
		if r := e.jobs[m.Job]; !e.steers(r) {
			e.hurry(r, m)
		}
	}
	for m := range e.book.Stirred() {
		e.tend(m)
	}
	e.book.Calm()
}

// tend drops or gives back a machine that has no more use, and otherwise keeps it funded.
func (e *Engine) tend(r *book.Machine) {
	switch m := e.machines[r.Machine]; {
	case r.Machine == 0 && r.Empty():
		e.touch(e.jobs[r.Job])
		e.book.Settle(r.Rental)
	case m == nil || m.Doom != 0:
	case r.Empty() && (!r.Open() || !e.lingers(e.jobs[r.Job], r)):
		if ride := e.jobs[r.Job].ride; m.Zone != "" && !m.used && m.State != ledger.Returned && ride != nil && ride.barred <= e.now {
			// Whatever kept it from work would keep the next one too.
			ride.barred, ride.wasted = e.now.Add(min(unit.Minute<<min(ride.wasted, 16), 2*longestRest)), ride.wasted+1
		}
		e.giveBack(m)
	case r.Open():
		e.fund(m, r)
	}
}

// lingers reports whether an idle machine is kept for tasks that have yet to start: for as long as a steering
// policy wants it, or else for as long as it is paid for anyway, since a new plan may find a use for it.
func (e *Engine) lingers(r *record, m *book.Machine) bool {
	switch {
	case m.Zone != "":
		return e.awaitsWork(r, m)
	case !r.waits() || r.rides() && e.steers(r):
		return false
	case e.steering != nil && !r.rides():
		return m.Works().End > e.now
	}
	paid := m.Until(m.Span.Start.Add(min(m.Offering.Tariff.Paid(e.now.Sub(m.Span.Start)), e.machines[m.Machine].Told)))
	if paid.Works().End <= e.now.Add(unit.Second) {
		return false
	}
	e.touch(r)
	return paid.Span == m.Span || e.book.Commit(e.now, plan.Change{DropRentals: []*plan.Rental{m.Rental}, AddRentals: []*plan.Rental{paid}}) == nil
}

// waits reports whether any of a job's tasks has yet to start.
func (r *record) waits() bool {
	for i := range slices.Backward(r.steps) {
		if r.Waiting(i) > 0 {
			return true
		}
	}
	return false
}
