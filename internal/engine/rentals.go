package engine

import (
	"cmp"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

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
