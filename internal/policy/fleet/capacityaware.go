package fleet

import (
	"cmp"

	"charter/internal/plan"
	"charter/internal/unit"
)

// CapacityAware is our reading of the Capacity-Aware scheme of the same paper as BudgetAware. It adds rules
// that match machine types to tasks, each of which wants the type on which its run costs least.
type CapacityAware struct {
	Planned
	Without Rule // the rules to leave out, to see what each is worth
}

// Steer implements plan.Steering.
func (p CapacityAware) Steer(d *plan.Demand) plan.Moves {
	t := newTurn(d)
	if p.Without.keeps(Replacing) {
		t.replaceMisfits() // before they are given more work
	}
	t.dispatch(p.Without.keeps(Matching))
	t.countLosses()
	return t.resize(func(cheapest *plan.Offering) {
		added := cheapest
		if p.Without.keeps(Choosing) {
			added = cmp.Or(t.mostWanted(), cheapest)
		}
		t.followBudget(p.Without, cheapest, added)
	})
}

// mostWanted returns the type that most ready work wants, or nil.
func (t *turn) mostWanted() (most *plan.Offering) {
	work := map[*plan.Offering]float64{}
	for _, r := range t.ready {
		if o := t.firstOf(t.kinds[r.step].types); o != nil {
			if work[o] += workOf(&t.Spec.Steps[r.step], r.tasks); work[o] > work[most] {
				most = o
			}
		}
	}
	return most
}

func (t *turn) replaceMisfits() {
	for _, m := range t.spare() {
		if t.lost[m.Number] <= m.Offering.Boot {
			continue
		}
		if o := t.mostWanted(); o != nil && (o.Pool != m.Pool || o.Name != m.Type) {
			t.giveBack(m)
			t.launch(o)
		}
	}
}

// countLosses charges each machine with how much longer the tasks that start on it take than on the types that they want.
func (t *turn) countLosses() {
	lost := make(map[int]unit.Duration, len(t.machines))
	for _, m := range t.machines {
		lost[m.Number] = t.lost[m.Number]
	}
	for _, start := range t.moves.Start {
		step := &t.Spec.Steps[start.Step]
		best := t.Offerings[t.kinds[start.Step].types[0]].Speed(step).Scale(step.Limit)
		for _, share := range start.Place {
			lost[share.Rental] += max(0, t.numbered[share.Rental].Offering.Speed(step).Scale(step.Limit)-best)
		}
	}
	t.lost = lost
}
