package sim

import (
	"slices"

	"charter/internal/ledger"
	"charter/internal/price"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// market is the spot market that a machine is in, future and all.
type market struct {
	price.Series
	*site.Spot
}

func marketOf(cloud *site.Cloud, m *Machine) market {
	if cloud.Spot != nil {
		if i := slices.IndexFunc(cloud.Spot.Trace, func(s price.Series) bool { return s.Type == m.Type && s.Zone == m.Zone }); i >= 0 {
			return market{cloud.Spot.Trace[i], cloud.Spot}
		}
	}
	return market{}
}

// foresee finds when a spot machine that has just been launched will be reclaimed, and be told so.
func (m *Machine) foresee() {
	if m.Zone == "" {
		return
	}
	later := m.market.Points[m.market.Index(m.Life.Start):]
	if i := slices.IndexFunc(later, func(p price.Point) bool { return !p.Open(m.Bid) }); i >= 0 {
		if m.Doom = later[i].At; m.market.Notice > 0 {
			m.warning = max(m.Life.Start, m.Doom.Add(-m.market.Notice))
		}
	}
}

// reading returns what a spot machine has cost by now.
func (m *Machine) reading(now unit.Time) ledger.Reading {
	if m.Zone == "" {
		return ledger.Reading{}
	}
	life, each := now.Sub(m.Life.Start), m.Tariff.Unit
	paid := m.Tariff.Paid(life)
	charged := paid
	if m.Ending == ledger.Reclaimed && m.market.Refund {
		charged = life / each * each
	}
	// A minimum may reach past the machine's end, where the price is no longer bounded by its bid.
	amount := m.market.Bill(m.Life.Start, int64(charged/each), each, m.Tariff.Hourly-m.Bid)
	if m.State != ledger.Gone && paid > life.Ceil(each) {
		return ledger.Reading{}
	}
	return ledger.Reading{Life: paid, Amount: min(amount, m.Tariff.For(paid))}
}

// feed is what is published of one market, and how much of that has been told.
type feed struct {
	pool string
	price.Series
	told int
}

func feedsOf(s *site.Site) (feeds []feed) {
	for _, cloud := range s.Clouds {
		for _, series := range cloud.Spot.Published() {
			feeds = append(feeds, feed{pool: cloud.Name, Series: series})
		}
	}
	return feeds
}

// nextNews returns when a market next changes.
func (c *clouds) nextNews() unit.Time {
	next := unit.Never
	for _, f := range c.news {
		if f.told < len(f.Points) {
			next = min(next, f.Points[f.told].At)
		}
	}
	return max(next, c.hosts.now)
}

// publish tells what has come to pass in the markets, and has not been told.
func (c *clouds) publish(tell func(world.Event)) {
	for i := range c.news {
		if f := &c.news[i]; f.told < len(f.Points) && f.Points[f.told].At <= c.hosts.now {
			news := f.Until(c.hosts.now)
			news.Points, f.told = news.Points[f.told:], len(news.Points)
			tell(world.Seen{Pool: f.pool, Series: news})
		}
	}
}
