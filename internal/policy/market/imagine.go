package market

import (
	"math"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// Dice are a source of random numbers, such as a rand.Rand.
type Dice interface {
	ExpFloat64() float64
	NormFloat64() float64
}

// Imagine returns a source of futures for a job's markets, up to a time, as if they were the zone s.In. They are
// drawn from what Forecast has learned and from its prior. The less it knows, the more they differ.
func Imagine(s *plan.Stance, dice Dice) func(until unit.Time) []price.Point {
	c := learn(s)
	cost := unit.Money(c.share * float64(s.Zones[s.In].Par))
	_, first := outlook(s)
	if s.Spot != plan.None {
		first = upState(&s.Zones[s.In], s.Now)
	}
	return func(until unit.Time) (points []price.Point) {
		luck := dice.NormFloat64()
		for at, m := s.Now, first; at < until; m = stateOf(m < firstUp, 0) {
			points = append(points, price.Point{At: at, Up: m >= firstUp, Price: cost})
			at = at.Add(c.draw(m, luck, dice))
		}
		return points
	}
}

// draw returns how long a spell lasts that has just come into a state. Luck, in standard deviations, makes up
// spells longer and down spells shorter.
func (c *chain) draw(m state, luck float64, dice Dice) (length unit.Duration) {
	if m >= firstUp {
		luck = -luck
	}
	for ; ; m++ {
		ends := dice.ExpFloat64() / c.hazard(m) / math.Exp(luck/math.Sqrt(1+c.endings(m)))
		grows := dice.ExpFloat64() * c.spent[m] / c.aged[m]
		if length += unit.Duration(min(ends, grows, float64(unit.MaxDuration))); c.aged[m] == 0 || ends < grows {
			return length + unit.Millisecond
		}
	}
}
