package market

import (
	"charter/internal/plan"
	"charter/internal/unit"
)

// chain is a job's markets as a Markov chain: for each state, the time spent in it and how that ended.
type chain struct {
	spent [states]float64
	aged  [states]float64         // the spell went on into the next class
	ended [states][states]float64 // the spell ended, and the market was then in another state

	share  float64       // the usual price, of that on demand
	notice unit.Duration // the least
	known  unit.Duration // how much history it was learned from
}

// The prior is so many spells in each class of age, of which this share outlive it: the longer that a spell
// has lasted, the longer it is likely to go on.
const priorSpells, priorSurvival = 2, 0.7

// learn returns the chain that fits the past of a job's zones.
func learn(s *plan.Stance) *chain {
	c := &chain{share: 1, notice: unit.MaxDuration}
	for i := range s.Zones {
		c.share, c.notice = min(c.share, share(&s.Zones[i], s.Now)), min(c.notice, s.Zones[i].Notice)
	}
	for m := range state(states) {
		c.spent[m] = priorSpells * float64(youngest<<(m%ages)) * (1 + priorSurvival) / 2
		c.ended[m][stateOf(m < firstUp, 0)] = priorSpells * (1 - priorSurvival)
		if m%ages < ages-1 {
			c.aged[m] = priorSpells * priorSurvival
		}
	}
	stays, weight := follow(s.Zones, s.Now), unit.Hour // that of the price now
	for i, stay := range stays {
		last := c.live(stay)
		if i+1 < len(stays) && stays[i+1].Start == stay.End {
			c.ended[last][stateOf(stays[i+1].up, stay.End.Sub(stays[i+1].since))]++
		}
		if stay.up {
			weight += stay.Length()
			c.share += (stay.share - c.share) * float64(stay.Length()) / float64(weight)
		}
	}
	return c
}

// live counts the time of a stay, and returns the state in which it ended.
func (c *chain) live(s stay) state {
	first, last := s.Start.Sub(s.since), s.End.Sub(s.since)
	end := stateOf(s.up, last-unit.Millisecond)
	for m := stateOf(s.up, first); m <= end; m++ {
		from, to := m.ageSpan()
		c.spent[m] += float64(min(to, last) - max(from, first))
		if m < end {
			c.aged[m]++
		}
	}
	c.known += s.Length()
	return end
}

// endings returns how many spells ended in a state.
func (c *chain) endings(m state) (sum float64) {
	for _, n := range c.ended[m] {
		sum += n
	}
	return sum
}

// hazard returns how often, in a millisecond, a spell ends that is in a state.
func (c *chain) hazard(m state) float64 { return c.endings(m) / c.spent[m] }

// risk returns the hazard summed over some time, for an up spell that has just come into a state.
func (c *chain) risk(m state, d unit.Duration) (sum float64) {
	for ; d > 0 && m < states; m++ {
		from, to := m.ageSpan()
		sum += c.hazard(m) * float64(min(d, to-from))
		d -= to - from
	}
	return sum
}
