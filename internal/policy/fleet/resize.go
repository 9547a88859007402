package fleet

import (
	"slices"

	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// firstOf returns the first of some types that can be launched now, or nil.
func (t *turn) firstOf(types []int) *plan.Offering {
	for _, i := range types {
		if !t.rests(t.Offerings[i]) {
			return t.Offerings[i]
		}
	}
	return nil
}

func (t *turn) rests(o *plan.Offering) bool { return o.From > t.Now }

// mayLaunch reports whether there is the quota for one more machine, and the money to boot it.
func (t *turn) mayLaunch(o *plan.Offering) bool {
	return t.quotas[o.Cloud].Covers(site.QuotaFor(o.Size)) && t.money >= o.Tariff.Bill(o.Boot+1)
}

// launch adds a machine if it may, and reports whether it did.
func (t *turn) launch(o *plan.Offering) bool {
	if !t.mayLaunch(o) {
		return false
	}
	t.add(o.Rent(t.Job, 0, t.Now))
	t.moves.Launch = append(t.moves.Launch, o)
	return true
}

// growTo launches machines until there are so many, and one at least.
func (t *turn) growTo(n int, o *plan.Offering) {
	for grew := true; grew; {
		grew = len(t.machines) < max(n, 1) && t.launch(o)
	}
}

// spare returns the idle machines that are at a billing boundary, youngest first.
func (t *turn) spare() (spare []*machine) {
	for _, m := range slices.Backward(t.machines) {
		if m.up() && !m.busy() && t.lastPaidTick(m) <= t.Now {
			spare = append(spare, m)
		}
	}
	return spare
}

// lastPaidTick returns the last tick until which a machine can be kept for what it has been charged.
func (t *turn) lastPaidTick(m *machine) unit.Time {
	o := m.Offering
	paid := m.Span.Start.Add(o.Tariff.Paid(t.Now.Sub(m.Span.Start) + o.Stop))
	return t.tickBy(paid.Add(-o.Stop - t.Room.Site.Start - 1))
}

// release gives back some spare machines, but for the fleet's last and any that a ready task cannot do without.
func (t *turn) release(spare []*machine) {
	for _, m := range spare {
		needs := func(r ready) bool { return m.Offering.Suits(t.kinds[r.step].Step) }
		if len(t.machines) > 1 && !slices.ContainsFunc(t.ready, needs) {
			t.giveBack(m)
		}
	}
}

func (t *turn) giveBack(m *machine) {
	t.machines = slices.DeleteFunc(t.machines, func(other *machine) bool { return other == m })
	t.moves.GiveBack = append(t.moves.GiveBack, m.Number)
	if o := m.Offering; o.Stop == 0 {
		t.quotas[o.Cloud] = t.quotas[o.Cloud].Plus(site.QuotaFor(o.Size))
	}
}

// hasUseFor reports whether any task that is left to start would be worth renting a type for.
func (t *turn) hasUseFor(o *plan.Offering) bool {
	return slices.ContainsFunc(t.order, func(i int) bool { return t.Work[i].Tasks > 0 && o.Serves(t.Room.Site, &t.Spec.Steps[i]) })
}

// shedUseless gives back the spare machines for which no task is left to start.
func (t *turn) shedUseless() {
	for _, m := range t.spare() {
		if !t.hasUseFor(m.Offering) {
			t.giveBack(m)
		}
	}
}

// coverReady launches what a ready task needs if the fleet could never hold it, for its size, its GPUs, its
// pool or its nodes. Spare machines make way if need be.
func (t *turn) coverReady() {
	seen := map[*kind]bool{}
	for _, r := range t.ready {
		k := t.kinds[r.step]
		if seen[k] {
			continue
		}
		seen[k] = true
		for o := t.firstOf(k.types); o != nil && !t.couldHold(k); {
			if !t.launch(o) {
				t.release(t.spare())
				break
			}
		}
	}
}

func (t *turn) couldHold(k *kind) bool {
	suited := slices.DeleteFunc(slices.Clone(t.machines), func(m *machine) bool { return !m.Offering.Suits(k.Step) })
	return inOnePool(suited, k.Nodes) != nil
}
