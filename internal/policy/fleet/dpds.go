package fleet

import (
	"math"

	"charter/internal/plan"
	"charter/internal/unit"
)

// DPDS is the dynamic provisioning of Malawski, Juve, Deelman and Nabrzyski, "Cost- and deadline-constrained
// provisioning for scientific workflow ensembles in IaaS clouds" (2012). Its fleet follows how busy it is.
type DPDS struct{ Planned }

// Steer implements plan.Steering.
func (DPDS) Steer(d *plan.Demand) plan.Moves {
	const crowded, slack, mostGrowth = 0.9, 0.7, 2
	t := newTurn(d)
	t.dispatch(false)
	return t.resize(func(o *plan.Offering) {
		start := int(math.Ceil(t.affords(o, t.window.Length())))
		switch busy, spare := t.busyShare(), t.spare(); {
		case t.first || len(t.machines) == 0:
			t.growTo(start, o)
		case t.money < nextUnits(spare):
			t.release(spare)
		case busy > crowded && len(t.machines) < mostGrowth*start:
			t.launch(o)
		case busy < slack:
			t.release(spare[:(len(spare)+1)/2])
		}
	})
}

// busyShare returns the share of the fleet that runs a task.
func (t *turn) busyShare() float64 {
	busy := 0
	for _, m := range t.machines {
		if m.busy() {
			busy++
		}
	}
	return float64(busy) / float64(max(len(t.machines), 1))
}

// nextUnits returns what one more billing unit costs for each of some machines.
func nextUnits(machines []*machine) (cost unit.Money) {
	for _, m := range machines {
		tariff := m.Offering.Tariff
		tariff.Minimum = 0
		cost += tariff.Bill(tariff.Unit)
	}
	return cost
}
