package market

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// Forecast learns from the markets' past how long their spells last, and makes the moves that leave the least
// expected cost: it waits, launches either kind of machine, or works on demand while spot machines boot.
type Forecast struct{}

// Choose implements plan.Market.
func (Forecast) Choose(s *plan.Stance) plan.Choice {
	if s.Due == unit.Never || pricedOut(s) {
		return atOnce(s)
	}
	c := keep(s)
	l, studied := s.Memo.(*lesson)
	if studied {
		c = l.choose(s)
	}
	if !studied || l.stale(s) {
		snapshot := *s
		c.Study = func() any { return study(&snapshot) }
	}
	return c
}

func (l *lesson) choose(s *plan.Stance) plan.Choice {
	c := keep(s)
	c.Memo, c.Next = l, s.Now.Add(max(min(l.roomStep, l.workStep), unit.Minute))
	mayStop := s.Stake == 0 || s.Unsaved <= s.Stake/2
	if s.Spot != plan.None {
		c.Spot = share(&s.Zones[s.In], s.Now) < 1 || !mayStop
		return c
	}
	if s.OnDemand != plan.None && !mayStop {
		return c
	}
	zone, m := outlook(s)
	c.OnDemand, c.Spot = l.at(s, m).wants(s.OnDemand)
	if c.Zone = zone; m >= firstUp && !c.Spot && !s.Zones[zone].Visible {
		// That it is up was only a guess, and is no reason to wait.
		c.OnDemand, _ = l.at(s, downState(s)).wants(s.OnDemand)
	}
	return untilRetry(s, c)
}

// lesson is the result of a study. It never changes.
type lesson struct {
	*table
	until    unit.Time // by when there is twice the history to learn from
	overhead unit.Duration
	zones    int
}

func study(s *plan.Stance) *lesson {
	const leastLife = 4 * unit.Hour
	c := learn(s)
	return &lesson{solve(s, c), s.Now.Add(min(max(c.known, leastLife), memory)), changeover(s) + s.Save, len(s.Zones)}
}

// stale reports whether there is much more to learn from, or boots and saves have proved to take another time.
func (l *lesson) stale(s *plan.Stance) bool {
	overhead := changeover(s) + s.Save
	return s.Now >= l.until || len(s.Zones) != l.zones || 2*overhead > 3*l.overhead || 3*overhead < 2*l.overhead
}
