package checkpoint

import (
	"math"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

const (
	memory  = 120 * unit.Day // how much history is learned from
	relearn = unit.Day       // and how often, once there is plenty
	rounds  = 4              // of fitting
	hourOld = 0.25           // reclaims an hour at the age of an hour, before anything is known
)

// hazard is a model of a zone's reclaims an hour: a prior, times one factor for the level of each trait.
type hazard struct {
	situation
	factors [traits][maxLevels]float64
	expires unit.Time
}

// priors holds the rate for each level of age. It falls with the root of the age, since a zone that has
// lasted tends to last.
var priors = func() (rates []float64) {
	for level := range ages {
		middle := hours(ages[0]) * math.Exp2(float64(level)-0.5)
		rates = append(rates, hourOld/math.Sqrt(middle))
	}
	return rates
}()

// follow brings the model up to a run's present.
func (h *hazard) follow(r *plan.Run) {
	if len(h.openings) == 0 || r.Now >= h.expires {
		h.learn(&r.Zone, r.Now)
	}
	known := r.Launched
	if len(h.openings) > 0 {
		for _, stay := range knownStays(&r.Zone, unit.Span{Start: h.stay.End, End: r.Now}) {
			h.enter(stay, r.Zone.Series)
		}
		known = max(known, h.stay.End)
	}
	// The machine itself shows that the zone is up.
	h.enter(price.Stay{Span: unit.Span{Start: known, End: r.Now}, Price: r.Zone.At(r.Now).Price}, r.Zone.Series)
}

// rate returns the reclaims an hour at a later time, should the price stay.
func (h *hazard) rate(at unit.Time) float64 {
	l, _ := h.levelsAt(at)
	rate := priors[l[age]]
	for trait, level := range l {
		rate *= h.factors[trait][level]
	}
	return rate
}

// tally counts the reclaims at some levels: those that came, and those that the model expects.
type tally struct {
	levels
	seen, expected float64
}

func (h *hazard) learn(z *plan.Zone, now unit.Time) {
	stays := knownStays(z, unit.Span{Start: now.Add(-memory), End: now})
	h.situation = situation{tops: topsOf(stays)}
	h.expires = now.Add(min(max(upTime(stays)/8, 10*unit.Minute), relearn))
	var tallies []tally
	index := map[levels]int{}
	for _, stay := range stays {
		h.enter(stay, z.Series)
		for at := stay.Start; at < stay.End; {
			l, until := h.levelsAt(at)
			i, found := index[l]
			if !found {
				i, index[l], tallies = len(tallies), len(tallies), append(tallies, tally{levels: l})
			}
			until = min(until, stay.End)
			tallies[i].expected += priors[l[age]] * hours(until.Sub(at))
			if at = until; at == stay.End && stay.Lost {
				tallies[i].seen++
			}
		}
	}
	h.fit(tallies)
}

// fit sets each trait's factors in turn to the reclaims seen over those that the other traits lead it to expect.
func (h *hazard) fit(tallies []tally) {
	for trait := range h.factors {
		for level := range maxLevels {
			h.factors[trait][level] = 1
		}
	}
	for turn := range rounds * traits {
		trait := turn % traits
		factors := &h.factors[trait]
		var seen, expected [maxLevels]float64
		for i := range tallies {
			t := &tallies[i]
			level := t.levels[trait]
			t.expected /= factors[level]
			seen[level] += t.seen
			expected[level] += t.expected
		}
		doubt := doubtOf(seen[:], expected[:])
		for level := range factors {
			factors[level] = (seen[level] + doubt) / (expected[level] + doubt)
		}
		for i := range tallies {
			tallies[i].expected *= factors[tallies[i].levels[trait]]
		}
	}
}

// doubtOf returns how many reclaims it takes to move a factor of a trait half way from 1. The less its levels'
// counts stray beyond what chance explains, the more it takes, so a trait that means nothing in a zone adds no noise.
func doubtOf(seen, expected []float64) float64 {
	const usual, least, most = 3.0, 1, 1000
	evidence, spread := 1.0, 1/usual
	for level, e := range expected {
		off, weight := seen[level]-e, 1/((e+usual)*(e+usual))
		evidence += weight * e * e
		spread += weight * (off*off - e) // by chance alone, a count's variance is its mean
	}
	return max(least, evidence/max(spread, evidence/most))
}
