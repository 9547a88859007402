package fleet

import (
	"slices"

	"charter/internal/plan"
)

// Search returns the best plan that it finds for a demand's goal, and reports whether any met its terms.
func Search(d *plan.Demand) (plan.Solution, bool) {
	s := newSearch(d)
	s.run()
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
	shifter  replayer // on the passer's board
	forecast replayer // on its own, if anything is expected but the limits

	best  plan.Solution
	rank  rank
	found bool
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

func (s *search) run() {
	if s.look(); s.hopeless() {
		return
	}
	if len(s.Old.Segments) > 0 || len(s.waiting) == 0 {
		old := s.recall()
		s.shift(old, whenNeeded)
		s.shift(old, asBooked)
	}
	if len(s.waiting) == 0 {
		return
	}
	// The climbs take turns until one finds a plan, and the first then goes on alone. No turn depends on how
	// many there will be, so more effort never does worse.
	climbs := s.climbs()
	for turn := range max(1, s.Effort*quotePasses/100) {
		for i, c := range climbs {
			if (i == 0 || !s.found) && s.mayStep(c, turn) {
				s.step(c)
			}
		}
	}
	if i := slices.IndexFunc(climbs, func(c *climb) bool { return c.met }); i >= 0 {
		s.best.Memo = climbs[i].best
	}
}

func (s *search) shift(old *sketch, how launches) {
	if s.shifter.replay(old, how, nil) {
		s.judge(nil)
	}
}

// judge returns the verdict on the board, and keeps its plan if that is the best.
func (s *search) judge(k *knobs) verdict {
	v := s.verdict(k)
	if v.Finish <= s.Due && v.held <= s.Money && (!s.found || v.rank.beats(s.rank, s.Goal)) {
		s.best.Plan, s.best.Outlook, s.rank, s.found = s.passer.plan(), v.expected, v.rank, true
	}
	return v
}
