package sim

import (
	"charter/internal/ledger"
	"charter/internal/unit"
	"charter/internal/world"
)

// foresee finds when a spot machine that has just been launched will be reclaimed, and be told so.
func (m *Machine) foresee() {
	if m.Zone != "" {
		m.warning, m.Doom = m.market.Reclaim(m.Life.Start, m.Bid)
	}
}

// reading returns what a spot machine has cost by now.
func (m *Machine) reading(now unit.Time) (r ledger.Reading) {
	switch life := (unit.Span{Start: m.Life.Start, End: now}); {
	case m.Zone == "":
	case m.State == ledger.Gone:
		r.Life, r.Amount = m.Tariff.Paid(life.Length()), m.market.Charge(m.Tariff, m.Bid, life, m.Ending == ledger.Reclaimed)
	default:
		r.Life, r.Amount = m.market.SoFar(m.Tariff, m.Bid, life)
	}
	return r
}

// nextNews returns when a market next changes.
func (c *clouds) nextNews() unit.Time { return max(c.news.Next(), c.hosts.now) }

// publish tells what has come to pass in the markets, and has not been told.
func (c *clouds) publish(tell func(world.Event)) {
	for pool, news := range c.news.Tell(c.hosts.now) {
		tell(world.Seen{Pool: pool, Series: news})
	}
}
