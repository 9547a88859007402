package checkpoint

import (
	"maps"
	"slices"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// EIC is the estimated-interval checkpointing of Jung et al. (2014). It saves when the price rises above
// the price threshold, and when the time run at one price passes that price's time threshold.
type EIC struct{}

// NextSave implements plan.Checkpoint.
func (EIC) NextSave(r *plan.Run) (unit.Time, any) {
	t, m := recall[thresholds](r, r.Whole)
	if len(t.prices) == 0 {
		*t = estimate(recentStays(r), r.Zone.Bid)
	}
	present := r.Zone.At(r.Now).Price
	changed, rose := lastChange(r)
	switch {
	case len(t.prices) == 0:
		return unit.Never, m // by the next change there will be history
	case rose && present > t.price:
		return changed, m
	}
	// A threshold may be zero, and the task must get on.
	return changed.Add(max(t.timeAt(present), r.Save)), m
}

// thresholds is what EIC draws from history.
type thresholds struct {
	price  unit.Money
	prices []unit.Money    // those in the history, from the lowest
	times  []unit.Duration // for each
}

// estimate takes the stays of each interval, newest first. A price's time threshold is weighted over the
// intervals in which it occurs.
func estimate(intervals [][]price.Stay, bid unit.Money) thresholds {
	var lowest []unit.Money
	safe := map[unit.Money][]unit.Duration{}
	for _, stays := range intervals {
		least, byPrice := bid, map[unit.Money][]price.Stay{}
		for _, stay := range stays {
			least, byPrice[stay.Price] = min(least, stay.Price), append(byPrice[stay.Price], stay)
		}
		lowest = append(lowest, least)
		for p, those := range byPrice {
			safe[p] = append(safe[p], safeStay(those))
		}
	}
	usual, _ := price.Weighted(lowest)
	t := thresholds{price: (usual + bid) / 2, prices: slices.Sorted(maps.Keys(safe))}
	for _, p := range t.prices {
		time, _ := price.Weighted(safe[p])
		t.times = append(t.times, time)
	}
	return t
}

// safeStay returns the mean stay times 1 - F, where the failure probability F is the share of the time that
// was spent in stays that ended in a reclaim. That comes to the time in the others, over the number of all.
func safeStay(stays []price.Stay) unit.Duration {
	var survived unit.Duration
	for _, stay := range stays {
		if !stay.Lost {
			survived += stay.Length()
		}
	}
	return survived / unit.Duration(len(stays))
}

// timeAt returns the time threshold of a price. The paper gives none for a price that history lacks, so
// that takes the nearest price's, and the dearer of two.
func (t *thresholds) timeAt(p unit.Money) unit.Duration {
	i, _ := slices.BinarySearch(t.prices, p)
	if i == len(t.prices) || i > 0 && p-t.prices[i-1] < t.prices[i]-p {
		i--
	}
	return t.times[i]
}
