package fleet

import "charter/internal/plan"

// Fixed holds as many machines as the budget pays for until the deadline.
type Fixed struct{ Planned }

// Steer implements plan.Steering.
func (Fixed) Steer(d *plan.Demand) plan.Moves {
	t := newTurn(d)
	t.dispatch(false)
	return t.resize(func(o *plan.Offering) {
		t.growTo(int(t.affords(o, o.Tariff.Paid(t.window.Length()))), o)
	})
}
