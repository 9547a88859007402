// Package expect says when a job that may use spot machines is likely to finish, and at what cost.
//
// It does no I/O, and the same stance gives the same answer. Its work is too long for the engine's loop.
package expect

import (
	"cmp"
	"math"
	"slices"

	"charter/internal/plan"
	"charter/internal/unit"
)

// Expectation is for the rest of a job: its cost leaves out what has been spent.
type Expectation struct {
	Finish Band[unit.Time]
	Cost   Band[unit.Money]
}

// Band is a mean, within a range.
type Band[V ~int64] struct{ Low, Mean, High V }

// Holds reports whether a value is in the range.
func (b Band[V]) Holds(v V) bool { return b.Low <= v && v <= b.High }

const (
	replays = 60
	tail    = 0.1 // the share of futures on each side of the range
	// Futures from one history overlap, and it has shown less of what can happen the fewer times it holds the job.
	// So the tails are cut shorter, by this over that number of times.
	caution   = 0.5
	leastFits = 2 // for there to be a range at all
)

// Range returns what to expect of a job, with a range that is to hold four times in five. It replays the policies
// on futures that are taken from the history of the job's zones or, if availability is not published, drawn from
// what launches and reclaims have shown. It returns false if there is too little history to say.
func Range(s *plan.Stance, policies plan.Policies) (Expectation, bool) {
	if len(s.Zones) == 0 || s.Left <= 0 {
		return Expectation{}, false
	}
	if s.Began > s.Now {
		return later(s, func(s *plan.Stance) (Expectation, bool) { return Range(s, policies) })
	}
	studied := *s
	if study := policies.Market.Choose(s).Study; study != nil {
		studied.Memo = study() // it serves all the replays, which have no time for more
	}
	source := sourceOf(&studied, policies.Checkpoint)
	var finishes []unit.Time
	var costs []unit.Money
	for future := range source.futures {
		o := run(&studied, policies.Market, source.habit.varied(len(costs)), future, source.until)
		finishes, costs = append(finishes, o.finish), append(costs, o.cost)
	}
	if len(finishes) == 0 {
		return Expectation{}, false
	}
	fits := float64(source.history) / float64(max(band(finishes, tail).Mean.Sub(s.Now), likely(s)))
	if fits < leastFits {
		return Expectation{}, false
	}
	e := Expectation{band(finishes, tail-caution/fits), band(costs, tail-caution/fits)}
	return e.blurred(s), e.Finish.High < source.until
}

// later returns what to expect of a job that may not start yet. It is taken to meet the market as it is now.
func later(s *plan.Stance, expect func(*plan.Stance) (Expectation, bool)) (Expectation, bool) {
	now, wait := *s, s.Began.Sub(s.Now)
	if now.Began = s.Now; s.Due != unit.Never {
		now.Due = s.Due.Add(-wait)
	}
	e, known := expect(&now)
	e.Finish = Band[unit.Time]{e.Finish.Low.Add(wait), e.Finish.Mean.Add(wait), e.Finish.High.Add(wait)}
	return e, known
}

// likely returns how long a job is expected to work yet, which may be less than its limits allow.
func likely(s *plan.Stance) unit.Duration {
	return unit.Duration(math.Ceil(float64(s.Left) * cmp.Or(s.Pace, 1)))
}

// blurred widens the ranges by a save or a boot either way, since the replay's rules are no finer than that.
// They stay within the job's promise.
func (e Expectation) blurred(s *plan.Stance) Expectation {
	blur := max(s.Save, s.Boot)
	e.Finish.Low, e.Finish.High = max(e.Finish.Low.Add(-blur), s.Now.Add(likely(s))), min(e.Finish.High.Add(blur), s.Due)
	part := float64(blur) / float64(likely(s)+blur)
	e.Cost.Low, e.Cost.High = times(e.Cost.Low, 1-part), times(e.Cost.High, 1+part)
	if s.Hourly > 0 { // or else the job is not sure to finish within its budget
		most := onDemandTariff(s).Bill(s.Boot+s.Restore+s.Left+s.Unsaved) + s.Spare
		e.Cost = Band[unit.Money]{min(e.Cost.Low, most), min(e.Cost.Mean, most), min(e.Cost.High, most)}
	}
	return e
}

// band returns the mean of some values, and their range but for a share at each end.
func band[V ~int64](values []V, share float64) Band[V] {
	slices.Sort(values)
	var sum float64
	for _, v := range values {
		sum += float64(v - values[0])
	}
	mean := values[0] + V(math.Round(sum/float64(len(values))))
	out := int(max(share, 0) * float64(len(values)))
	return Band[V]{min(values[out], mean), mean, max(values[len(values)-1-out], mean)}
}
