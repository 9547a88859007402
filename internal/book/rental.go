package book

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// commitWithRentals is Commit for a change that has rentals, all of one job. They go in first, as the hosts of
// the segments, and are judged last.
func (b *Book) commitWithRentals(now unit.Time, c plan.Change) error {
	a, replaced, err := b.checkRentals(now, c)
	if err != nil {
		return err
	}
	before := a.fleet.held
	for _, r := range c.DropRentals {
		b.removeRental(r)
	}
	for _, r := range c.AddRentals {
		b.insertRental(r)
	}
	if err := b.Commit(now, plan.Change{Drop: c.Drop, Add: c.Add}); err != nil {
		b.Revert(plan.Change{DropRentals: c.DropRentals, AddRentals: c.AddRentals})
		return err
	}
	switch {
	case slices.ContainsFunc(c.DropRentals, a.fleet.strands):
		err = ErrRental
	case slices.ContainsFunc(c.AddRentals, func(r *plan.Rental) bool { return b.overQuota(now, replaced[r.Number], r) }):
		err = ErrQuota
	case a.fleet.held > before && a.job.Fleet.Spent+a.fleet.held > a.job.Spec.Budget:
		err = ErrBudget
	default:
		return nil
	}
	b.Revert(c)
	return err
}

// checkRentals checks what can be told from a change's rentals alone. It returns their account, and the
// launched ones that the change replaces, by number.
func (b *Book) checkRentals(now unit.Time, c plan.Change) (*account, map[int]*plan.Rental, error) {
	all := slices.Concat(c.DropRentals, c.AddRentals)
	if slices.Contains(all, nil) || slices.ContainsFunc(all, func(r *plan.Rental) bool { return r.Job != all[0].Job }) {
		return nil, nil, ErrUnknown
	}
	a := b.account(all[0].Job)
	if a == nil || a.job.Fleet == nil {
		return nil, nil, ErrUnknown
	}
	dropped, launched, added := map[int]bool{}, map[int]*plan.Rental{}, map[int]bool{}
	homeless := 0 // slots on the rentals that go, and whose numbers may be used for others
	for _, r := range c.DropRentals {
		if m := a.fleet.machines[r.Number]; m == nil || m.Rental != r || !r.Open() || dropped[r.Number] {
			return nil, nil, ErrUnknown
		}
		if dropped[r.Number] = true; r.Machine != 0 {
			launched[r.Number] = r
		} else {
			homeless += len(a.fleet.machines[r.Number].Waiting)
		}
	}
	for _, s := range c.Drop {
		for i := 0; s != nil && s.Job == a.job.ID && i < len(s.Place); i++ {
			if number := s.Place[i].Rental; dropped[number] && launched[number] == nil {
				homeless--
			}
		}
	}
	kept := 0
	for _, r := range c.AddRentals {
		old := launched[r.Number]
		switch {
		case added[r.Number] || a.fleet.find(r.Number) != nil && !dropped[r.Number]:
			return nil, nil, ErrUnknown
		case r.Span.End < r.Span.Start || r.Span.End > now.Add(2*job.Horizon):
			return nil, nil, ErrRental
		case old == nil && !b.mayLaunch(now, a, r), old != nil && *r != *old.Until(r.Span.End):
			return nil, nil, ErrRental
		case old != nil && r.Span.End < min(old.Span.End, now.Add(old.Offering.Stop-b.Room.Site.Start/2)):
			return nil, nil, ErrRental // it could not be gone by then
		case old != nil:
			kept++
		}
		added[r.Number] = true
	}
	if kept < len(launched) || homeless != 0 {
		return nil, nil, ErrRental
	}
	return a, launched, nil
}

func (b *Book) mayLaunch(now unit.Time, a *account, r *plan.Rental) bool {
	offered := b.Restate(r.Job, r)
	return offered != nil && *r == *offered && r.Number > 0 && b.StaleAt(r.Span) > now && !a.job.Stopping
}

// strands reports whether a launched rental has been replaced by one that ends before its slots do.
func (f *fleet) strands(old *plan.Rental) bool {
	m := f.machines[old.Number]
	return old.Machine != 0 && m.Span.End < old.Span.End && max(plan.End(m.Waiting), plan.End(m.Granted)) > m.Works().End
}

// overQuota reports whether a rental is short of quota where it did not have it before.
func (b *Book) overQuota(now unit.Time, old, r *plan.Rental) bool {
	span := unit.Span{Start: max(now, r.Span.Start), End: r.Span.End}
	if old != nil {
		span.Start = max(now, old.Span.End)
	}
	return span.Start < span.End && b.Room.Quotas[r.Offering.Cloud].Until(unit.Resources{}, span) < span.End
}

// suits reports whether a segment is on as many open machines of one pool as its step needs, each fit for it.
func (f *fleet) suits(s *plan.Segment, step *job.Step) bool {
	numbers := make([]int, 0, 4)
	for _, share := range s.Place {
		m := f.find(share.Rental)
		if m == nil || !m.Open() || share.Group != "" || share.Nodes != 1 || !m.Offering.Suits(step) ||
			m.Offering.Size.Holds(step.Need) < s.Width || s.Exposed != (m.Zone != "") || m.Pool != f.machines[s.Place[0].Rental].Pool {
			return false
		}
		numbers = append(numbers, share.Rental)
	}
	slices.Sort(numbers)
	return len(numbers) == step.Nodes && len(slices.Compact(numbers)) == step.Nodes
}

// check says why there is no room, from now on, for a segment whose tasks have a need.
func (f *fleet) check(now unit.Time, s *plan.Segment, need unit.Resources) error {
	span := unit.Span{Start: max(now, s.Span.Start), End: s.Span.End}
	for _, share := range s.Place {
		switch m := f.machines[share.Rental]; {
		case s.Span.Start < m.Ready || s.Span.End > m.Works().End:
			return ErrRental
		case m.taken.Until(need.Times(s.Width).Minus(m.Offering.Size), span) < span.End:
			return ErrFull
		}
	}
	return nil
}

// Offerings returns what may be rented, or quoted, for a job.
func (b *Book) Offerings(id job.ID) []*plan.Offering {
	a := b.account(id)
	if f := &a.fleet; f.offerings == nil {
		f.offerings, f.inOrder = map[offer]*plan.Offering{}, plan.Offerings(b.Room.Site, a.job.Spec)
		for _, o := range f.inOrder {
			f.offerings[offer{o.Pool, o.Name, o.Bid > 0}] = o
		}
	}
	return a.fleet.inOrder
}

// Restate returns a new rental for a job with the number, the kind and the span of another, and all else as the
// job's Offerings have it. It is nil if there is no such offering.
func (b *Book) Restate(id job.ID, r *plan.Rental) *plan.Rental {
	b.Offerings(id)
	o := b.account(id).fleet.offerings[offer{r.Pool, r.Type, r.Zone != ""}]
	if o == nil {
		return nil
	}
	restated := o.Rent(id, r.Number, r.Span.Start)
	restated.Zone, restated.Span.End = r.Zone, r.Span.End
	return restated
}

// Ration lets a job have fewer slots than tasks, since it would take a larger budget to book them all.
// A budget of zero ends that.
func (b *Book) Ration(id job.ID, needs unit.Money) { b.account(id).fleet.needs = needs }

// Needs returns the budget that a rationed job would take, or zero.
func (b *Book) Needs(id job.ID) unit.Money { return b.account(id).fleet.needs }
