package checkpoint

import (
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
	if t.time == nil {
		*t = estimate(r.Zone.Series, r.Zone.Intervals(r.Now, r.Zone.Bid, r.Whole), r.Zone.Bid)
	}
	now := r.Zone.At(r.Now).Price
	changed, rose := lastChange(r)
	if rose && now > t.price {
		return changed, m
	}
	if stay, known := t.time[now]; known {
		return changed.Add(max(stay, r.Save)), m
	}
	return unit.Never, m
}

type thresholds struct {
	price unit.Money
	time  map[unit.Money]unit.Duration
}

func estimate(s price.Series, intervals []unit.Span, bid unit.Money) thresholds {
	var lowest []unit.Money
	safe := map[unit.Money][]unit.Duration{}
	for _, interval := range intervals {
		least, stays := bid, map[unit.Money][]price.Stay{}
		for stay := range s.Stays(interval, bid) {
			least, stays[stay.Price] = min(least, stay.Price), append(stays[stay.Price], stay)
		}
		lowest = append(lowest, least)
		for at, those := range stays {
			safe[at] = append(safe[at], safeStay(those))
		}
	}
	usual, _ := price.Weighted(lowest)
	t := thresholds{(usual + bid) / 2, map[unit.Money]unit.Duration{}}
	for at, each := range safe {
		t.time[at], _ = price.Weighted(each)
	}
	return t
}

func safeStay(stays []price.Stay) unit.Duration {
	var survived unit.Duration
	for stay := range slices.Values(stays) {
		if !stay.Lost {
			survived += stay.Length()
		}
	}
	return survived / unit.Duration(len(stays))
}
