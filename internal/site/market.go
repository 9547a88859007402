package site

import (
	"slices"

	"charter/internal/price"
	"charter/internal/unit"
)

// Market is the spot market for one type in one zone, future and all. It is for those that play a cloud's part.
type Market struct {
	price.Series
	Notice unit.Duration
	Refund bool
}

// Market returns one of a cloud's markets. One that it does not have is always closed.
func (s *Spot) Market(machineType, zone string) Market {
	if s != nil {
		if i := slices.IndexFunc(s.Trace, func(s price.Series) bool { return s.Type == machineType && s.Zone == zone }); i >= 0 {
			return Market{s.Trace[i], s.Notice, s.Refund}
		}
	}
	return Market{}
}

// Reclaim returns when a machine that was launched in the open market is warned, and when it is taken back.
// Either may be Never.
func (m Market) Reclaim(launch unit.Time, bid unit.Money) (warning, doom unit.Time) {
	later := m.Points[m.Index(launch):]
	switch i := slices.IndexFunc(later, func(p price.Point) bool { return !p.Open(bid) }); {
	case i < 0:
		return unit.Never, unit.Never
	case m.Notice == 0:
		return unit.Never, later[i].At
	default:
		return max(launch, later[i].At.Add(-m.Notice)), later[i].At
	}
}

// Grants reports whether a launch succeeds. None does once the market has given notice that it will close.
func (m Market) Grants(launch unit.Time, bid unit.Money) bool {
	if !m.At(launch).Open(bid) {
		return false
	}
	_, reclaim := m.Reclaim(launch, bid)
	return launch.Add(m.Notice) < reclaim
}

// Charge returns the bill for a machine's whole life. Its tariff is at its bid.
func (m Market) Charge(t price.Tariff, bid unit.Money, life unit.Span, reclaimed bool) unit.Money {
	charged := t.Paid(life.Length())
	if reclaimed && m.Refund {
		charged = life.Length() / t.Unit * t.Unit
	}
	if m.Index(life.Start) < 0 { // its history has been replaced since
		return t.For(charged)
	}
	return min(m.Bill(life.Start, int64(charged/t.Unit), t.Unit, bid, t.Hourly-bid), t.For(charged))
}

// SoFar returns how much of a living machine's time has been charged, and at what. That is none until it has
// outlived its minimum, since the prices for that are yet to come.
func (m Market) SoFar(t price.Tariff, bid unit.Money, life unit.Span) (unit.Duration, unit.Money) {
	if paid := t.Paid(life.Length()); paid == life.Length().Ceil(t.Unit) {
		return paid, m.Charge(t, bid, life, false)
	}
	return 0, 0
}
