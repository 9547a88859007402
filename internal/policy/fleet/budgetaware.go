package fleet

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// BudgetAware is our reading of the Budget-Aware scheme of Thanasias et al., "VM Capacity-Aware Scheduling
// within Budget Constraints in IaaS Clouds" (2016). Its fleet grows while the budget outlasts the work.
type BudgetAware struct {
	Planned
	Without Rule // the rules to leave out, to see what each is worth
}

// Rule is a set of the rules of BudgetAware and CapacityAware.
type Rule uint8

// The rules of BudgetAware, and then those that CapacityAware adds.
const (
	Bursting  Rule = 1 << iota // start three times the machines that the budget pays for until the deadline
	Releasing                  // give back the idle
	Growing                    // add one at each tick,
	Pacing                     // but only while the share of the budget that is left is well above that of the work,
	Awaiting                   // and only while ready tasks want more CPUs than are booting

	Matching  // give a task to the type on which its run costs least
	Choosing  // add the type that most ready work wants
	Replacing // exchange an idle machine of another type, once its tasks have lost more than a boot there
)

func (without Rule) keeps(rule Rule) bool { return without&rule == 0 }

// Steer implements plan.Steering.
func (p BudgetAware) Steer(d *plan.Demand) plan.Moves {
	t := newTurn(d)
	t.dispatch(false)
	return t.resize(func(o *plan.Offering) { t.followBudget(p.Without, o, o) })
}

// followBudget starts a fleet of one type, and adds machines of what may be another.
func (t *turn) followBudget(without Rule, first, added *plan.Offering) {
	const burst, ahead = 3, 1.2
	if t.first || len(t.machines) == 0 {
		start := t.affords(first, t.window.Length())
		if without.keeps(Bursting) {
			start *= burst
		}
		t.growTo(int(start), first)
		return
	}
	if without.keeps(Releasing) {
		t.release(t.spare())
	}
	up, booting := t.fleetCPUs()
	if !without.keeps(Growing) || without.keeps(Awaiting) && t.readyCPUs() <= booting {
		return
	}
	excess := t.workLeft() - t.work*float64(t.money)/float64(t.budget)/ahead
	if excess < 0 || !without.keeps(Pacing) {
		t.launch(added)
	} else if t.mayLaunch(added) {
		// The money only falls, and the work no faster than the machines can do it.
		t.ripens = t.Now.Add(unit.Duration(min(excess/float64(up+1), float64(unit.Day))))
	}
}

func (t *turn) readyCPUs() (cpus unit.CPUs) {
	for _, r := range t.ready {
		k := t.kinds[r.step]
		cpus += k.Need.CPUs * unit.CPUs(r.tasks*k.Nodes)
	}
	return cpus
}

func (t *turn) fleetCPUs() (up, booting unit.CPUs) {
	for _, m := range t.machines {
		if m.up() {
			up += m.Offering.Size.CPUs
		} else {
			booting += m.Offering.Size.CPUs
		}
	}
	return up, booting
}
