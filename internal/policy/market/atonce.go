package market

import "charter/internal/plan"

// atOnce is the choice for a job with no deadline. It never waits for spot machines if it can work on demand,
// and moves to them when that would pay for the move.
func atOnce(s *plan.Stance) plan.Choice {
	switch {
	case s.Spot != plan.None:
		return keep(s)
	case s.OnDemand == plan.None:
		return seek(s, plan.Choice{OnDemand: s.Hourly > 0})
	}
	stay := plan.Choice{OnDemand: true}
	c := seek(s, stay)
	if !c.Spot {
		return c
	}
	lost := s.Save
	if s.Stake > 0 {
		lost = s.Unsaved
	}
	if float64(s.Left+changeover(s)+lost)*share(&s.Zones[c.Zone], s.Now)+float64(s.Save) >= float64(s.Left) {
		return stay
	}
	c.OnDemand = true
	return c
}

// keep returns the choice of what a job holds. On-demand machines go once spot machines have taken over.
func keep(s *plan.Stance) plan.Choice {
	return plan.Choice{OnDemand: s.OnDemand != plan.None && s.Spot != plan.Working, Spot: s.Spot != plan.None, Zone: s.In}
}
