package book

import (
	"cmp"
	"slices"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// account is one job's part of the book.
type account struct {
	job        *job.Job // read only; the engine keeps its progress up to date
	due        unit.Time
	steps      []stepAccount
	dependents [][]int // for each step, the steps that come after it
	children   []job.ID
	fleet      fleet
	changed    []int // steps, since the last TakeChanged

	lease      *plan.Lease // as policies last saw it; nil once anything changes
	leaseUntil unit.Time
	visited    uint64

	oneStep [1]stepAccount // spares most jobs an allocation
}

type stepAccount struct {
	costs    *plan.Costs
	waiting  []*plan.Segment    // by start
	granted  []*plan.Segment    // by grant
	slots    int                // how many tasks waiting sees through to their end
	back     int                // granted tasks that are booked to be cut, and so to wait again
	backBy   unit.Time          // none of those leaves later
	rented   int                // how many of those slots are on rented machines
	resuming int                // waiting segments that count on saved work
	throttle *calendar.Calendar // nil unless the step has one
	changed  bool
}

// comesBack reports whether a granted segment's task is booked to wait again.
func comesBack(s *plan.Segment) bool { return s.Cut != "" && s.State != plan.Over }

// surplus returns how many more slots a step has than it needs. It is negative if the step lacks some.
func (a *account) surplus(step int) int {
	return a.steps[step].slots - a.steps[step].back - a.job.Unplaced(step)
}

func (a *account) segments() int {
	n := 0
	for i := range a.steps {
		n += len(a.steps[i].waiting) + len(a.steps[i].granted)
	}
	return n
}

func (a *account) end(step int) unit.Time {
	if a.surplus(step) < 0 {
		return unit.Never
	}
	return max(plan.End(a.steps[step].waiting), plan.End(a.steps[step].granted))
}

func (a *account) start(step int) unit.Time {
	if waiting := a.steps[step].waiting; len(waiting) > 0 {
		return waiting[0].Span.Start
	}
	return unit.Never
}

func (a *account) firstStart() unit.Time {
	first := unit.Never
	for step := range a.steps {
		first = min(first, a.start(step))
	}
	return first
}

func (b *Book) saved(a *account, i int) unit.Duration {
	p, least := &a.job.Progress[i], unit.Duration(unit.Never)
	for _, task := range p.Again {
		least = min(least, task.Worked)
	}
	for _, s := range a.steps[i].granted {
		if comesBack(s) {
			least = min(least, b.CostsIn(s).Saved(s))
		}
	}
	// A lone task that is being granted still counts as undrawn.
	if undrawn := a.job.Spec.Steps[i].Tasks() - p.Drawn; least == unit.Duration(unit.Never) || undrawn > 0 && a.job.Spec.Steps[i].Tasks() > 1 {
		return 0
	}
	return least
}

// follows reports whether each of a step's waiting slots will have a task for it: for a lone task, that
// its pieces come in turn, each counting on no more work than those before it save; for an array, that
// the tasks that are cut have slots that start after they have left, and that no slot counts on more work
// than every task has.
func (b *Book) follows(a *account, i int) bool {
	step, lone := &a.steps[i], a.job.Spec.Steps[i].Tasks() == 1
	allLater := step.slots >= step.back && a.start(i) >= step.backBy
	if !lone && step.resuming == 0 && (step.back == 0 || allLater) || a.job.Unbacked() {
		return true
	}
	saved, left := a.job.Worked(i), unit.Time(0)
	for _, s := range step.granted {
		if comesBack(s) {
			saved, left = b.CostsIn(s).Saved(s), max(left, s.Span.End)
		}
	}
	if step.backBy = left; !lone && step.resuming > 0 {
		saved = b.saved(a, i)
	}
	later := 0
	for n, s := range step.waiting {
		if s.Span.Start >= left {
			later += s.Slots()
		}
		if s.From > saved || lone && (s.Span.Start < left || (s.Cut == "") != (n == len(step.waiting)-1)) {
			return false
		} else if lone && s.Cut != "" {
			saved, left = b.CostsIn(s).Saved(s), s.Span.End
		}
	}
	return lone || later >= step.back
}

// staged reports whether a segment's host is known to have been staged for its step.
func (a *account) staged(s *plan.Segment) bool {
	_, found := slices.BinarySearch(a.job.Progress[s.Step].Staged, s.Place[0].Group)
	return found
}

func (a *account) warmsUp(i int) bool {
	step := &a.steps[i]
	return step.costs.Stage == 0 || !slices.ContainsFunc(step.waiting, func(warm *plan.Segment) bool {
		stages := func(cold *plan.Segment) bool {
			return !cold.Warm && cold.Span.Start.Add(step.costs.Lead(0)) <= warm.Span.Start && slices.Equal(cold.Place, warm.Place)
		}
		return warm.Warm && !a.staged(warm) && !slices.ContainsFunc(step.granted, stages) && !slices.ContainsFunc(step.waiting, stages)
	})
}

func byGrant(s *plan.Segment, id plan.GrantID) int { return cmp.Compare(s.Grant, id) }

func startsAt(s *plan.Segment, t unit.Time) int { return cmp.Compare(s.Span.Start, t) }

// find returns the index of a waiting segment, or -1.
func (step *stepAccount) find(s *plan.Segment) int {
	first, _ := slices.BinarySearchFunc(step.waiting, s.Span.Start, startsAt)
	for i := first; i < len(step.waiting) && step.waiting[i].Span.Start == s.Span.Start; i++ {
		if step.waiting[i] == s {
			return i
		}
	}
	return -1
}
