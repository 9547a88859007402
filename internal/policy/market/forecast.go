package market

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// Forecast learns from a market's past how long its spells last, and makes the moves that leave the least
// expected cost.
type Forecast struct{}

// Choose implements plan.Market.
func (Forecast) Choose(s *plan.Stance) plan.Choice {
	if s.Due == unit.Never {
		return atOnce(s)
	}
	c := plan.Choice{OnDemand: s.OnDemand != plan.None, Spot: s.Spot != plan.None, Zone: s.In, Memo: s.Memo}
	t, studied := s.Memo.(*table)
	if !studied {
		snapshot := *s
		c.Study = func() any { return study(&snapshot) }
		return c
	}
	c.Next = s.Now.Add(max(min(t.room, t.work), unit.Minute))
	if c.Spot {
		in := &s.Zones[s.In]
		leave := t.at(s, stateOf(true, s.Now.Sub(upSince(in, s.Now))))&moveToOnDemand != 0 && s.Stake == 0
		switch {
		case s.Spot == plan.Booting:
		case s.OnDemand == plan.Booting, leave, share(in, s.Now) >= 1:
			c.OnDemand, c.Spot = true, false
		default:
			c.OnDemand = false
		}
		return c
	}
	m := stateOf(false, s.Now.Sub(downSince(s.Zones, s.Now)))
	zone, open := bestZone(s)
	if open {
		m = stateOf(true, s.Now.Sub(upSince(&s.Zones[zone], s.Now)))
	}
	c.Zone = zone
	switch best := t.at(s, m); {
	case s.OnDemand == plan.None:
		c.OnDemand, c.Spot = best&launchOnDemand != 0, best&launchSpot != 0
	case s.Stake == 0 || s.Unsaved <= s.Stake/2:
		c.OnDemand, c.Spot = best&release == 0 || s.OnDemand == plan.Booting, best&moveToSpot != 0
	}
	return untilRetry(s, c)
}

func study(s *plan.Stance) *table {
	cheapest, notice := 1.0, unit.MaxDuration
	for i := range s.Zones {
		cheapest, notice = min(cheapest, share(&s.Zones[i], s.Now)), min(notice, s.Zones[i].Notice)
	}
	return solve(s, learn(follow(s.Zones, s.Now), cheapest), notice)
}
