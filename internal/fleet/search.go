package fleet

import (
	"cmp"
	"math"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Search returns the best plan that it finds for a demand's goal, and reports whether any met its terms.
func Search(d *plan.Demand) (plan.Solution, bool) {
	s := newSearch(d)
	if len(s.waiting) == 0 {
		return Shift(d)
	}
	if s.look(); s.hopeless() {
		return plan.Solution{}, false
	}
	if len(d.Old.Segments) > 0 {
		old := s.recall()
		s.shift(old, whenNeeded)
		s.shift(old, asBooked)
	}
	// An offer is found by a climb that has one term lifted. The same climb must then find it again.
	climbs := []terms{{job.Cheapest, d.Due, unit.MaxMoney}, {job.Soonest, unit.Never, d.Money}}
	if d.Goal == job.Soonest {
		climbs[0], climbs[1] = climbs[1], climbs[0]
	}
	if own := (terms{climbs[0].goal, d.Due, d.Money}); own != climbs[0] && (!s.exact || len(d.Live) > 0) {
		climbs = append([]terms{own}, climbs...)
	}
	for _, t := range climbs {
		if s.climb(t); s.found {
			break
		}
	}
	return s.best, s.found
}

// Shift returns the demand's old plan, brought up to date without a search, and reports whether it meets the terms.
func Shift(d *plan.Demand) (plan.Solution, bool) {
	s := newSearch(d)
	old := s.recall()
	if s.shift(old, whenNeeded); !s.found {
		s.shift(old, asBooked)
	}
	return s.best, s.found
}

// search keeps the best plan so far that meets the demand's terms.
type search struct {
	*problem
	passer   passer
	shifter  replayer
	forecast replayer
	best     plan.Solution
	found    bool
}

func newSearch(d *plan.Demand) *search {
	s := &search{problem: newProblem(d), best: plan.Solution{Memo: d.Memo}}
	s.passer.board = newBoard(s.problem, atLimits)
	s.shifter.board = s.passer.board
	if !s.exact {
		s.forecast.board = newBoard(s.problem, asExpected)
	}
	return s
}

func (s *search) shift(old *sketch, how launches) {
	if s.shifter.replay(old, how, nil) {
		s.judge(nil)
	}
}

// judge returns what the board comes to, at the limits and as expected, and keeps it if it is the best.
func (s *search) judge(k *knobs) (totals, plan.Outlook) {
	b := s.passer.board
	t := b.totals()
	outlook := t.Outlook
	if !s.exact && s.forecast.replay(&b.sketch, whenNeeded, k) {
		outlook = s.forecast.totals().Outlook
		outlook.Finish, outlook.Cost = min(outlook.Finish, t.Finish), min(outlook.Cost, t.Cost)
	}
	if t.Finish <= s.Due && t.held <= s.Money && (!s.found || better(s.Goal, outlook, s.best.Outlook)) {
		s.best.Plan, s.best.Outlook, s.found = b.plan(), outlook, true
	}
	return t, outlook
}

func better(goal job.Goal, a, b plan.Outlook) bool {
	cost, finish := cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.Finish, b.Finish)
	if goal == job.Soonest {
		return cmp.Or(finish, cost) < 0
	}
	return cmp.Or(cost, finish) < 0
}

// terms are what a climb aims at.
type terms struct {
	goal  job.Goal
	due   unit.Time
	money unit.Money
}

// passes returns how many a climb makes.
func (s *search) passes() int {
	const quote, work = 300, 200_000
	size := len(s.waiting) + len(s.Fixed)/4
	for _, i := range s.waiting {
		size += min(s.Work[i].Tasks-1, 200)
	}
	return max(1, min(quote, max(work/size, 12))*s.Effort/100)
}

// climb tries some plain knobs, and then turns the best so far at random. The passes that it makes do not
// depend on how many it may, so more effort never does worse.
func (s *search) climb(t terms) {
	var best knobs
	least, left := math.Inf(1), s.passes()
	try := func(k knobs) bool {
		if left--; left >= 0 && s.passer.pass(&k) {
			total, outlook := s.judge(&k)
			if badness := s.badness(t, total, outlook); badness <= least {
				best, least = k, badness
			}
			return total.Finish <= t.due && total.held <= t.money
		}
		return false
	}
	s.seed(t, try)
	r := random(len(s.waiting))
	for left > 0 && !math.IsInf(least, 1) {
		k := best
		s.turn(&k, &r)
		k.target = min(k.target, t.due)
		try(k)
	}
	if !math.IsInf(least, 1) {
		s.best.Memo = best
	}
}

// seed tries the knobs that a climb starts from. try reports whether they met the terms.
func (s *search) seed(t terms, try func(knobs) bool) {
	if k, ok := s.Memo.(knobs); ok {
		if t.goal == job.Soonest && s.found {
			k.target = min(k.target, plan.End(s.best.Segments))
		}
		k.target = max(min(k.target, t.due), s.critical)
		if try(k) {
			return
		}
	}
	if t.goal == job.Cheapest {
		k := s.aim(min(t.due, s.farthest()))
		try(k)
		for _, steps := range []int{1, 2} {
			larger := k
			for i := range larger.stages {
				larger.stages[i].size = s.rung(k.stages[i].size, steps)
			}
			try(larger)
		}
		k.spread = 0
		if k.target = min(t.due, unit.Never-1); len(s.Room.Groups) > 0 {
			try(k)
		}
		try(s.aim(s.critical))
		return
	}
	// The target doubles until the money is enough, and is then bisected.
	low, high := s.critical.Sub(s.Now), unit.Duration(0)
	try(s.aim(s.critical))
	for span := low; high == 0 && s.Now.Add(span) < s.farthest(); {
		if low, span = span, scale(span, 2)+1; try(s.aim(min(s.Now.Add(span), unit.Never-1))) {
			high = span
		}
	}
	for range 4 {
		if middle := (low + high) / 2; high == 0 {
			return
		} else if try(s.aim(s.Now.Add(middle))) {
			high = middle
		} else {
			low = middle
		}
	}
}

// badness ranks plans for a climb. It slopes towards the terms from outside them, and where the goal is level
// it slopes with the other figure, which makes room for the next step.
func (s *search) badness(t terms, at totals, expected plan.Outlook) float64 {
	since := func(end unit.Time) float64 { return math.Log(float64(end.Sub(s.Now)) + 1) }
	price := func(cost unit.Money) float64 { return math.Log(float64(cost) + 1) }
	late, dear := max(0, since(at.Finish)-since(max(t.due, s.Now))), max(0, price(at.held)-price(t.money))
	if t.goal == job.Soonest {
		return since(expected.Finish) + 0.1*price(expected.Cost) + 10*(late+dear) + 0.02*math.Ceil(min(1, late+dear))
	}
	return price(expected.Cost) + 0.001*since(expected.Finish) + 5*(late+dear) + 0.02*math.Ceil(min(1, late+dear))
}
