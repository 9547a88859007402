package market

import (
	"math"
	"math/bits"

	"charter/internal/unit"
)

// A market's state is whether it is up, and for how long it has been as it is. Each class of age is twice as
// long as the one before, and the last has no end.
type state uint8

const (
	ages     = 6
	youngest = 10 * unit.Minute

	firstUp state = ages // the states before it are down
	states        = 2 * ages
)

func stateOf(up bool, age unit.Duration) state {
	m := state(min(bits.Len64(uint64(max(age, 0)/youngest+1)), ages) - 1)
	if up {
		m += firstUp
	}
	return m
}

// ageFrom returns the age at which a class begins.
func ageFrom(class state) unit.Duration { return youngest<<class - youngest }

// ageSpan returns the ages that a state covers.
func (m state) ageSpan() (from, to unit.Duration) {
	if m%ages == ages-1 {
		return ageFrom(m % ages), unit.MaxDuration
	}
	return ageFrom(m % ages), ageFrom(m%ages + 1)
}

// chain is a market as a Markov chain: for each state, the time spent in it and how that ended.
type chain struct {
	spent [states]float64
	aged  [states]float64         // the spell went on into the next class
	ended [states][states]float64 // the spell ended, and the market was then in another state
	share float64                 // the usual price, of that on demand
}

// The prior is so many spells in each class, of which this share outlive it.
var priorSpells, priorSurvival = 2.0, 0.7

// learn returns the chain that fits some stays. share is the price to assume if they do not say.
func learn(stays []stay, share float64) *chain {
	c := &chain{}
	for m := range state(states) {
		c.spent[m] = priorSpells * float64(youngest<<(m%ages)) * (1 + priorSurvival) / 2
		c.ended[m][stateOf(m < firstUp, 0)] = priorSpells * (1 - priorSurvival)
		if m%ages < ages-1 {
			c.aged[m] = priorSpells * priorSurvival
		}
	}
	paid, up := share*float64(unit.Hour), float64(unit.Hour)
	for i, s := range stays {
		first, last := s.Start.Sub(s.since), s.End.Sub(s.since)
		end := stateOf(s.up, last-1)
		for m := stateOf(s.up, first); m <= end; m++ {
			from, to := m.ageSpan()
			c.spent[m] += float64(min(to, last) - max(from, first))
			if m < end {
				c.aged[m]++
			}
		}
		if i+1 < len(stays) && stays[i+1].Start == s.End {
			c.ended[end][stateOf(stays[i+1].up, s.End.Sub(stays[i+1].since))]++
		}
		if s.up {
			paid, up = paid+s.share*float64(s.Length()), up+float64(s.Length())
		}
	}
	c.share = paid / up
	return c
}

// hazard returns how often, in a millisecond, a spell ends that is in a state.
func (c *chain) hazard(m state) float64 {
	var ends float64
	for _, n := range c.ended[m] {
		ends += n
	}
	return ends / c.spent[m]
}

// risk returns the hazard summed over some time, for a spell that has just come into a state.
func (c *chain) risk(m state, d unit.Duration) (sum float64) {
	for ; d > 0; m++ {
		from, to := m.ageSpan()
		sum += c.hazard(m) * float64(min(d, to-from))
		if d -= to - from; m == states-1 {
			break
		}
	}
	return sum
}

// values has a figure for each state.
type values [states]float32

// odds are the chances of what a market does in some time.
type odds struct {
	same, older values
	ends        []end
}

type end struct {
	from, to state
	chance   float32
}

// over returns the odds for a time. They keep the mean length of spells, if that time is short beside it.
func (c *chain) over(d unit.Duration) *odds {
	o := &odds{}
	for m := range state(states) {
		leaves := c.hazard(m) + c.aged[m]/c.spent[m]
		scale := math.Min(float64(d), 1/leaves) / c.spent[m]
		o.same[m], o.older[m] = float32(1-leaves*scale*c.spent[m]), float32(c.aged[m]*scale)
		for to, n := range c.ended[m] {
			if n > 0 {
				o.ends = append(o.ends, end{m, state(to), float32(n * scale)})
			}
		}
	}
	return o
}

// expect returns, for each state now, the mean of one value if the spell lasts and of another if it ends.
func (o *odds) expect(lasts, ends *values) (mean values) {
	for m := range states - 1 {
		mean[m] = o.same[m]*lasts[m] + o.older[m]*lasts[m+1]
	}
	mean[states-1] = o.same[states-1] * lasts[states-1]
	for _, e := range o.ends {
		mean[e.from] += e.chance * ends[e.to]
	}
	return mean
}
