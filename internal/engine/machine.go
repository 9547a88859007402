package engine

import (
	"cmp"
	"fmt"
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
	gpus  ranges.Set // that grants hold
	used  bool       // by a task
	dirty bool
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
	m := &machine{Machine: row}
	if e.machines[m.ID] = m; m.State != ledger.Returned {
		e.rented[m.Pool] = e.rented[m.Pool].Plus(site.QuotaFor(m.Size))
	}
	return m
}

// leave notes that a machine's end has been ordered, or has come.
func (e *Engine) leave(m *machine, state ledger.State) {
	if m.State != ledger.Returned {
		e.rented[m.Pool] = e.rented[m.Pool].Minus(site.QuotaFor(m.Size))
	}
	m.State = state
	e.touchMachine(m)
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
		e.leave(m, ledger.Returned)
		e.orderMachine(m)
		e.note(m, func(r *plan.Rental) { r.Span.End = min(r.Span.End, max(r.Span.Start, e.now).Add(r.Offering.Stop)) })
	}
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
	e.leave(m, ledger.Gone)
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

func describeEnding(m *machine) string {
	what := map[ledger.Ending]string{
		ledger.Unfunded: "ended when its funding did", ledger.NeverUp: "did not boot", ledger.NoCapacity: "was not to be had",
		ledger.Reclaimed: "was reclaimed", ledger.OverQuota: "was refused for the account's quota",
	}[m.Ending]
	text := fmt.Sprintf("machine %d (%s) %s", m.ID, m.Type, cmp.Or(what, "was lost"))
	if m.Detail != "" {
		text += ": " + m.Detail
	}
	return text
}

// The rests of what has failed to give a machine. Each is twice as long as the one before.
const (
	firstRest    = 15 * unit.Second
	longestRest  = 30 * unit.Minute
	spotRest     = unit.Minute
	mostBadBoots = 3 // in a row, before a pool rests
)

// rest keeps plans off a type or a pool for a while, if that is what a machine's ending calls for.
func (e *Engine) rest(m *machine) {
	source, spared := plan.Source{Pool: m.Pool}, 0
	switch {
	case m.Zone != "" && m.Ending == ledger.NoCapacity:
		e.experience.Rests[m.source()] = e.now.Add(spotRest) // when to try again is the market policy's to say
		return
	case m.Ending == ledger.NoCapacity:
		source.Type = m.Type
	case m.Ending == ledger.NeverUp:
		spared = mostBadBoots - 1
	case m.Ending != ledger.OverQuota:
		return
	}
	// Machines that were ordered together fail together, and count once.
	last := e.setbacks[source]
	if last.count > spared && m.Ordered < last.at {
		return
	}
	e.setbacks[source] = setback{last.count + 1, e.now}
	if doublings := last.count - spared; doublings >= 0 {
		e.experience.Rests[source] = e.now.Add(min(firstRest<<min(doublings, 16), longestRest))
	}
}

// setback is how many launches in a row have failed, and when the last did.
type setback struct {
	count int
	at    unit.Time
}

// bootsAllowed is how many times its booked boot a machine may take before it is given up.
const bootsAllowed = 3

// cull gives back the machines that are taking too long to boot.
func (e *Engine) cull() {
	for _, m := range e.machinesInOrder() {
		if c, found := e.site.CloudNamed(m.Pool); found && (m.State == ledger.Wished || m.State == ledger.Booting) {
			boot := e.site.Clouds[c].Boot + plan.Staging(e.site, e.jobs[m.Job].Spec)
			if e.now.Sub(m.Ordered) > max(boot*bootsAllowed, unit.Minute) {
				m.Ending = ledger.NeverUp
				e.rest(m)
				e.giveBack(m)
			}
		}
	}
}

// rentals returns what the ledger's rows say of the machines of unfinished jobs, with the ends that some plans give them.
func (e *Engine) rentals(plans map[job.ID]plan.Plan) []*plan.Rental {
	planned, staging := map[ledger.MachineID]*plan.Rental{}, map[job.ID]unit.Duration{}
	for id, p := range plans {
		for _, r := range p.Rentals {
			planned[r.Machine] = r
		}
		if len(p.Rentals) > 0 {
			staging[id] = plan.Staging(e.site, e.jobs[id].Spec)
		}
	}
	var rentals []*plan.Rental
	for _, m := range e.machinesInOrder() {
		if e.jobs[m.Job] != nil {
			rentals = append(rentals, e.rentalOf(m, planned[m.ID], staging[m.Job]))
		}
	}
	return rentals
}

// rentalOf returns a machine's rental as it must be taken to be. That never lasts longer than is funded, since
// only the checker may let more money be held. The longer a boot is overdue, the longer the wait for it is
// taken to be, but never as long as for a new machine: when to give up is for cull to say.
func (e *Engine) rentalOf(m *machine, planned *plan.Rental, staging unit.Duration) *plan.Rental {
	o := &plan.Offering{MachineType: &site.MachineType{Name: m.Type}, Pool: m.Pool, Cloud: -1}
	c, found := e.site.CloudNamed(m.Pool)
	if found {
		cloud := &e.site.Clouds[c]
		o.Cloud, o.Boot, o.Stop = c, cloud.Boot+staging, cloud.Stop
		*o.MachineType = *cmp.Or(cloud.TypeNamed(m.Type), o.MachineType)
	}
	o.Size, o.Tariff, o.Bid = m.Size, m.Tariff, m.Bid // whatever the catalog says by now
	r := o.Rent(m.Job, m.Rental, m.Ordered).Until(m.Ordered.Add(m.Funded))
	r.Zone, r.Reading = m.Zone, m.Reading
	if r.Machine, r.Funded, r.State = m.ID, m.Funded, m.State; !found || r.Span.End < e.now || m.Doom != 0 {
		r.State = ledger.Returned
	}
	if planned != nil {
		r.Span.End = min(r.Span.End, planned.Span.End)
	}
	switch overdue := e.now.Sub(r.Ready); {
	case m.State == ledger.Up:
		r.Ready = min(m.Ready, e.now)
	case overdue > 0:
		r.Ready = e.now.Add(max(min(overdue, o.Boot/2), o.Boot/8, unit.Second))
	}
	return r
}

// board gives a grant its rented machines, and GPUs on them.
func (e *Engine) board(g *plan.Grant, where plan.Place, step *job.Step) {
	g.Size = step.Need
	for _, share := range where {
		m := e.machines[e.book.Machine(g.Job, share.Rental).Machine]
		if m.used, g.Machines = true, append(g.Machines, m.ID); g.Size.GPUs > 0 {
			g.GPUs = append(g.GPUs, pickGPUs(g.Size.GPUs, m.gpus.Has))
		}
	}
	e.markGPUs(g, (*ranges.Set).Add)
}

func (e *Engine) markGPUs(g *plan.Grant, mark func(*ranges.Set, ranges.Range)) {
	for rank := 0; rank < len(g.Machines) && g.GPUs != nil; rank++ {
		for _, gpu := range g.GPUs[rank] {
			if m := e.machines[g.Machines[rank]]; m != nil {
				mark(&m.gpus, ranges.Range{Low: gpu, High: gpu + 1})
			}
		}
	}
}

// placeOf returns the place of a grant, less the hosts that are out of service.
func (e *Engine) placeOf(g *grant, layout *plan.Layout) plan.Place {
	place := layout.PlaceOf(g.Hosts)
	for _, id := range g.Machines {
		if m := e.machines[id]; m != nil {
			place = append(place, plan.Share{Rental: m.Rental, Nodes: 1})
		}
	}
	return place
}
