package fleet

import (
	"math"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// A climb for a quote makes many passes, or fewer if they take too much toil.
const (
	quotePasses = 300
	leastPasses = 12
	quoteToil   = 12_000_000
	scoutPasses = 60 // of a climb that has no memo to start from
)

// terms are what a climb aims at.
type terms struct {
	goal  job.Goal
	due   unit.Time
	money unit.Money
}

// climb seeks the best knobs for some terms. It tries plain ones, then ones that are far apart, and from then on
// turns the best so far.
type climb struct {
	terms
	seeds       []knobs
	dear, cheap unit.Duration // the soonest target that the money allows is bisected for between these, from now
	scouts      int
	random      random
	toil        int

	best    knobs
	totals  totals // of its plan
	badness float64
	met     bool // the terms, by any pass
}

// climbs returns those for the demand, its own first. An offer is found with one term lifted, or both, and must
// be found again when it is taken up. So the climbs that such a demand would make are always among them.
func (s *search) climbs() []*climb {
	all := []terms{
		{job.Cheapest, s.Due, unit.MaxMoney},
		{job.Soonest, unit.Never, s.Money},
		{job.Cheapest, unit.Never, unit.MaxMoney},
		{job.Soonest, unit.Never, unit.MaxMoney},
	}
	if s.Goal == job.Soonest {
		all[0], all[1] = all[1], all[0]
	}
	if s.Effort == 0 {
		all = all[:2]
	} else if !s.exact || len(s.Live) > 0 {
		// A plan can then rank better and hold more, so the climb has to mind both terms.
		all = slices.Insert(all, 0, terms{all[0].goal, s.Due, s.Money})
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
	c := &climb{terms: t, badness: math.Inf(1), scouts: scoutPasses, random: random(len(s.waiting))}
	memo, resumed := s.Memo.(knobs)
	if resumed {
		if t.goal == job.Soonest && s.found {
			memo.target = min(memo.target, plan.End(s.best.Segments))
		}
		memo.target = max(min(memo.target, t.due), s.Now)
		c.seeds, c.scouts = append(c.seeds, memo), 0
	}
	if t.goal == job.Soonest {
		k := s.aim(s.critical)
		eager := k
		eager.target = s.Now // every task is late, and so goes where it ends first
		c.seeds, c.dear, c.cheap = append(c.seeds, k, eager), s.critical.Sub(s.Now), s.farthest().Sub(s.Now)
		return c
	}
	k := s.aim(min(t.due, s.farthest()))
	k.opening = 2 // by the hour, a new machine otherwise ties with one more hour of an old one
	if c.seeds = append(c.seeds, k); resumed {
		return c
	}
	for steps := range 2 {
		larger := k
		larger.resize(s.rung(k.stages[0].size, 1+steps))
		c.seeds = append(c.seeds, larger)
	}
	if len(s.Room.Groups) > 0 {
		// With no slack kept back, nothing is rented unless own hosts would be late.
		k.target, k.spread = min(t.due, lastMoment), 0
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
	switch {
	case len(c.seeds) > 0:
		if s.attempt(c, c.seeds[0]) {
			c.cheap = 0
		}
		c.seeds = c.seeds[1:]
	case c.cheap > c.dear+c.dear/16+1:
		if span := min(scale(c.dear, 2)+1, c.dear+(c.cheap-c.dear)/2); s.attempt(c, s.aim(s.Now.Add(span))) {
			c.cheap = span
		} else {
			c.dear = span
		}
	case math.IsInf(c.badness, 1): // some task has no place, whatever the knobs
	case c.scouts > 0:
		c.scouts--
		s.attempt(c, s.scout(c))
	default:
		k := c.best
		s.turn(&k, &c.random)
		if c.goal == job.Soonest && c.random.below(3) == 0 {
			k.target = s.affordable(c)
		}
		k.target = min(k.target, c.due)
		s.attempt(c, k)
	}
}

// scout returns knobs that owe nothing to a climb's best but a rough target.
func (s *search) scout(c *climb) knobs {
	k, r := c.best, &c.random
	if c.goal == job.Soonest {
		k.target = s.critical.Add(scale(max(0, c.totals.Finish.Sub(s.critical)), 0.3+0.8*r.float()))
	}
	if r.below(2) == 0 {
		k.target = s.nearTarget(&k, r)
	}
	k = s.aim(min(k.target, c.due, lastMoment))
	k.thrift, k.opening, k.haste, k.spread = 0.05+0.9*r.float(), r.factor(1), k.haste*r.factor(3), min(1, 1.5*r.float())
	k.resize(s.rung(k.stages[0].size, r.below(3)))
	return k
}

// affordable guesses at the target that would just use up a climb's money, which grows as tasks beat their limits.
func (s *search) affordable(c *climb) unit.Time {
	used := min(2, float64(c.totals.held+1)/float64(max(c.money, 0)+1))
	by := math.Pow(used, 3*c.random.float()) * (1 - 0.01*c.random.float())
	return min(s.Now.Add(scale(c.totals.Finish.Sub(s.Now), by)), lastMoment)
}

// attempt makes a pass for a climb, and reports whether it met the terms.
func (s *search) attempt(c *climb, k knobs) bool {
	defer func(before int) { c.toil += s.toil - before }(s.toil)
	if !s.passer.pass(&k) {
		return false
	}
	v := s.judge(&k)
	if badness := s.badness(c.terms, v); badness <= c.badness {
		c.best, c.totals, c.badness = k, v.totals, badness
	}
	met := v.Finish <= c.due && v.held <= c.money
	c.met = c.met || met
	return met
}

// badness orders plans for a climb. It slopes towards the terms from outside them, and where the goal is level
// it slopes with the other figure, which makes room for the next step.
func (s *search) badness(t terms, v verdict) float64 {
	over := func(have, most float64) float64 { return max(0, math.Log1p(have)-math.Log1p(max(most, 0))) }
	excess := over(float64(v.Finish.Sub(s.Now)), float64(t.due.Sub(s.Now))) + over(float64(v.held), float64(t.money))
	if excess > 0 {
		excess += 0.003
	}
	wait, cost := math.Log1p(v.rank.wait), math.Log1p(v.rank.cost)
	if t.goal == job.Soonest {
		return wait + 0.1*cost + 10*excess
	}
	return cost + 0.001*wait + 5*excess
}
