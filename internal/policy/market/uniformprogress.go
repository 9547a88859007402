package market

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// UniformProgress uses spot machines when there are any, and on-demand ones to keep up with a steady pace
// from the job's beginning to its deadline. It is from Wu et al., "Can't Be Late" (2024).
type UniformProgress struct{}

// The paper's policy looks at its progress at intervals. Without them, free changeovers would never end.
const progressTick = 10 * unit.Minute

// Choose implements plan.Market.
func (UniformProgress) Choose(s *plan.Stance) plan.Choice {
	if s.Due == unit.Never {
		return atOnce(s)
	}
	behind := behindFrom(s)
	tick := s.Began.Add((s.Now.Sub(s.Began) + 1).Ceil(progressTick))
	switch {
	case s.Spot != plan.None:
		return plan.Choice{Spot: true, Zone: s.In}
	case s.Now >= lastCall(s), s.OnDemand != plan.None && s.Now.Add(2*changeover(s)) >= behind:
		return plan.Choice{OnDemand: true, Next: tick}
	case s.Now >= behind:
		return seek(s, plan.Choice{OnDemand: true, Next: tick})
	}
	return seek(s, plan.Choice{Next: min(tick, lastCall(s))})
}

// behindFrom returns when the steady pace passes the work that is done.
func behindFrom(s *plan.Stance) unit.Time {
	done, window := max(s.Whole-s.Left, 0), max(s.Due.Sub(s.Began), 0)
	return s.Began.Add(unit.Duration(unit.MulDivUp(int64(done), int64(window), int64(max(s.Whole, 1)))) + unit.Millisecond)
}
