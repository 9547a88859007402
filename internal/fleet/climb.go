package fleet

import (
	"math"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// terms are what a climb aims at.
type terms struct {
	goal  job.Goal
	due   unit.Time
	money unit.Money
}

// A climb for a quote makes so many passes, or fewer if they take too much toil.
const (
	quotePasses = 300
	quoteToil   = 12_000_000
	leastPasses = 12
)

// climb tries some plain knobs, and then turns the best so far at random.
type climb struct {
	terms
	seeds []knobs
	// The soonest target that the money allows is sought between these, from now, until they are close.
	dear, cheap unit.Duration
	random      random
	best        knobs
	badness     float64
	toil        int
	met         bool // by some pass
}

// climbs returns those for the demand, best first. An offer is found with one term lifted, or both, and must
// be found again when it is taken up. So the climbs that such a demand would make are always among them.
func (s *search) climbs() []*climb {
	all := []terms{
		{job.Cheapest, s.Due, unit.MaxMoney}, {job.Soonest, unit.Never, s.Money},
		{job.Cheapest, unit.Never, unit.MaxMoney}, {job.Soonest, unit.Never, unit.MaxMoney},
	}
	if s.Goal == job.Soonest {
		all[0], all[1] = all[1], all[0]
	}
	if !s.exact || len(s.Live) > 0 {
		// What ranks best may then break the other term.
		all = slices.Insert(all, 0, terms{all[0].goal, s.Due, s.Money})
	}
	if s.Effort == 0 {
		all = all[:2]
	}
	var climbs []*climb
	for i, t := range all {
		if slices.Index(all, t) == i {
			climbs = append(climbs, s.newClimb(t))
		}
	}
	return climbs
}

func (s *search) newClimb(t terms) *climb {
	c := &climb{terms: t, random: random(len(s.waiting) + int(X[19])), badness: math.Inf(1)}
	if k, ok := s.Memo.(knobs); ok {
		if t.goal == job.Soonest && s.found {
			k.target = min(k.target, plan.End(s.best.Segments))
		}
		k.target = max(min(k.target, t.due), s.Now)
		c.seeds = append(c.seeds, k)
	}
	if t.goal == job.Soonest {
		c.seeds = append(c.seeds, s.aim(s.critical))
		if !s.exact || s.untried {
			k := s.aim(s.critical)
			k.target = s.Now
			c.seeds = append(c.seeds, k)
		}
		c.dear, c.cheap = s.critical.Sub(s.Now), s.farthest().Sub(s.Now)
		return c
	}
	k := s.aim(min(t.due, s.farthest()))
	c.seeds = append(c.seeds, k)
	if s.Memo != nil && X[1] == 0 {
		return c
	}
	larger := k
	for range 2 {
		larger.resize(s.rung(larger.stages[0].size, 1))
		c.seeds = append(c.seeds, larger)
	}
	if len(s.Room.Groups) > 0 {
		// With no slack kept back, nothing is rented unless own hosts would be late.
		k.target, k.spread = min(t.due, unit.Never-1), 0
		c.seeds = append(c.seeds, k)
	}
	return c
}

// mayStep reports whether a climb has the effort left for a turn. One with no terms has an easy task.
func (s *search) mayStep(c *climb, turn int) bool {
	if c.due == unit.Never && c.money >= unit.MaxMoney && turn%4 != 0 {
		return false
	}
	return c.toil <= s.Effort*(quoteToil/100) || turn < s.Effort*leastPasses/100
}

// step makes a climb's next pass.
func (s *search) step(c *climb) {
	before := s.toil
	defer func() { c.toil += s.toil - before }()
	switch {
	case len(c.seeds) > 0:
		if s.try(c, c.seeds[0]) {
			c.cheap = 0
		}
		c.seeds = c.seeds[1:]
	case c.cheap > c.dear+c.dear/16+1:
		span := min(scale(c.dear, 2)+1, c.dear+(c.cheap-c.dear)/2)
		if s.try(c, s.aim(s.Now.Add(span))) {
			c.cheap = span
		} else {
			c.dear = span
		}
	case !math.IsInf(c.badness, 1):
		k := c.best
		s.turn(&k, &c.random)
		k.target = min(k.target, c.due)
		s.try(c, k)
	}
}

// try makes a pass for a climb, and reports whether it met the terms.
func (s *search) try(c *climb, k knobs) bool {
	if !s.passer.pass(&k) {
		return false
	}
	v := s.judge(&k)
	if badness := s.badness(c.terms, v); badness <= c.badness {
		c.best, c.badness = k, badness
	}

	met := v.Finish <= c.due && v.held <= c.money
	c.met = c.met || met
	return met
}

// badness ranks plans for a climb. It slopes towards the terms from outside them, and where the goal is level
// it slopes with the other figure, which makes room for the next step.
func (s *search) badness(t terms, v verdict) float64 {
	log := math.Log1p
	late := log(float64(v.Finish.Sub(s.Now))) - log(float64(max(0, t.due.Sub(s.Now))))
	excess := max(0, late) + max(0, log(float64(v.held))-log(float64(t.money)))
	step := 0.02 * math.Ceil(min(1, excess))
	if t.goal == job.Soonest {
		return log(v.rank.wait) + X[2]*log(v.rank.cost) + X[3]*excess + step
	}
	return log(v.rank.cost) + 0.001*log(v.rank.wait) + X[4]*excess + step
}
