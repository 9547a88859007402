package market

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// Greedy uses spot machines or waits for them until its slack is gone, and then stays on demand. It is the
// baseline of Wu et al., "Can't Be Late" (2024).
type Greedy struct{}

// Choose implements plan.Market.
func (Greedy) Choose(s *plan.Stance) plan.Choice {
	switch {
	case s.Due == unit.Never:
		return atOnce(s)
	case s.Spot != plan.None:
		return plan.Choice{Spot: true, Zone: s.In}
	case s.OnDemand != plan.None || s.Now >= lastCall(s):
		return plan.Choice{OnDemand: true, Final: true}
	}
	return seek(s, plan.Choice{Next: lastCall(s)})
}

// changeover returns how long work stands still when it goes to a machine that is yet to be launched.
func changeover(s *plan.Stance) unit.Duration { return s.Boot + s.Restore }

// lastCall returns when a job that does nothing comes to have less slack than two changeovers.
func lastCall(s *plan.Stance) unit.Time {
	return s.Now.Add(s.Slack() - 2*changeover(s) + unit.Millisecond)
}
