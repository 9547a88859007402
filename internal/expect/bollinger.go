package expect

import (
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// Bollinger returns the estimate of Jung et al. (2014) for a job that runs on spot machines alone: the weighted
// mean of what each estimated interval would have taken, with bands of two standard deviations. It is for the zone
// that the job is in, or else the one where it would be cheapest. It returns false with fewer than two intervals.
func Bollinger(s *plan.Stance) (best Expectation, found bool) {
	if s.Began > s.Now {
		return later(s, Bollinger)
	}
	for i := range s.Zones {
		if s.Spot != plan.None && i != s.In {
			continue
		}
		if e, ok := bollingerIn(s, &s.Zones[i]); ok && (!found || e.Cost.Mean < best.Cost.Mean) {
			best, found = e, true
		}
	}
	return best, found
}

func bollingerIn(s *plan.Stance, z *plan.Zone) (Expectation, bool) {
	var finishes []unit.Time
	var costs []unit.Money
	for _, interval := range z.Intervals(s.Now, z.Bid, likely(s)) {
		var cost unit.Money
		var overhead unit.Duration
		if s.Spot == plan.None {
			overhead = s.Boot
		}
		for stay := range z.Stays(interval, z.Bid) {
			cost += price.Tariff{Hourly: stay.Price + z.Tariff.Hourly}.For(stay.Length())
			if stay.Lost {
				overhead += s.Save + s.Boot + s.Restore
			}
		}
		finishes = append(finishes, s.Now.Add(interval.Length()+overhead))
		costs = append(costs, times(cost, fleet(s, z)*float64(likely(s)+overhead)/float64(likely(s))))
	}
	return Expectation{bands(finishes, s.Now.Add(likely(s))), bands(costs, 0)}, len(costs) >= 2
}

// bands returns the weighted mean of some values with its Bollinger bands, of which the lower stops at a floor.
func bands[V ~int64](values []V, floor V) Band[V] {
	mean, deviation := price.Weighted(values)
	return Band[V]{max(mean-2*deviation, floor), mean, mean + 2*deviation}
}
