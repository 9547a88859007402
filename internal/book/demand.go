package book

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// Demand returns what is left of a job that may rent, to be planned by when it is due.
func (b *Book) Demand(now unit.Time, id job.ID) *plan.Demand {
	a, room := b.account(id), b.Room.Snapshot()
	d := plan.NewDemand(room, now, a.job, plan.Launchable(room.Site, b.Offerings(id)), func(i int) *plan.Costs { return a.steps[i].costs })
	window := b.window(a)
	d.Opens, d.Due, d.Old = max(d.Opens, window.Start), window.End, b.Plan(id)
	for i := range a.steps {
		step, work := &a.steps[i], &d.Work[i]
		work.From = b.saved(a, i)
		for _, s := range step.granted {
			if d.Fixed = append(d.Fixed, s); comesBack(s) {
				work.Tasks, work.Opens = work.Tasks+1, max(work.Opens, s.Span.End)
			}
		}
		for _, s := range step.waiting {
			room.Edit(s, a.job.Spec.Steps[i].Need, plan.Give)
		}
	}
	// No plan can count on a spot machine, or on one that is on its way out.
	d.Old.Rentals = slices.DeleteFunc(d.Old.Rentals, func(r *plan.Rental) bool {
		if r.Machine != 0 {
			d.NextNumber = r.Number + 1
		}
		if !r.Open() || r.Zone != "" {
			d.Money -= r.Held()
			return true
		}
		if room.Quotas[r.Offering.Cloud].Give(r.Span, site.QuotaFor(r.Offering.Size)); r.Machine != 0 {
			live := *r
			live.Keep = min(r.Span.End, now.Add(r.Offering.Stop))
			d.Live = append(d.Live, &live)
		}
		return false
	})
	return d
}
