package expect

import (
	"cmp"
	"math"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// onDemandTariff returns how a job's fleet is charged on demand, which is taken to be in the units of its first zone.
func onDemandTariff(s *plan.Stance) price.Tariff {
	tariff := s.Zones[0].Tariff
	tariff.Hourly = s.Hourly
	return tariff
}

// spotBill returns what one machine costs in a zone.
func spotBill(z *plan.Zone, life unit.Span, reclaimed bool) unit.Money {
	paid := z.Tariff.Paid(life.Length())
	if reclaimed && z.Refund {
		paid = life.Length()
	}
	return z.Bill(life.Start, int64(paid/z.Tariff.Unit), z.Tariff.Unit, z.Bid, z.Tariff.Hourly)
}

// fleet returns how many machines a job has in a zone while it works. Zone.Machines is a mean over its whole limits.
func fleet(s *plan.Stance, z *plan.Zone) float64 { return z.Machines / cmp.Or(s.Pace, 1) }

func times(amount unit.Money, factor float64) unit.Money {
	return unit.Money(math.Round(float64(amount) * factor))
}
