package book

import (
	"errors"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// The reasons for which the checker rejects a change.
var (
	ErrUnknown  = errors.New("the change names a job, step or segment that is not in the book")
	ErrShape    = errors.New("a segment has the wrong place or length for its tasks")
	ErrWindow   = errors.New("a segment starts too early or ends too late")
	ErrFull     = errors.New("a segment takes room that is not free")
	ErrThrottle = errors.New("too many of an array's tasks would run at once")
	ErrOrder    = errors.New("a task would start before one that it waits for ends")
	ErrRunning  = errors.New("a running task would be dropped, moved, or interrupted in a way that it does not allow")
	ErrUnbacked = errors.New("a promised job would not have one slot for each task")
	ErrRental   = errors.New("a rental is not on offer, is not in time for its slots, or changes what has been launched")
	ErrQuota    = errors.New("a rental takes quota that is not free")
	ErrBudget   = errors.New("a job's rentals would hold more than its budget")
)

// StaleAt returns when it becomes too late to start a slot, or to launch a rental. Half of the time that is booked for a start may
// go by in the engine; the rest is for the disk and the runner.
func (b *Book) StaleAt(span unit.Span) unit.Time { return span.Start.Add(b.Room.Site.Start/2 + 1) }

// Commit applies a change whole, or returns why not and leaves the book as it was.
func (b *Book) Commit(now unit.Time, c plan.Change) error {
	if len(c.DropRentals)+len(c.AddRentals) > 0 {
		return b.commitWithRentals(now, c)
	}
	dropped, added := 0, 0
	var replaced map[plan.GrantID]*plan.Segment
	err := func() error {
		for ; dropped < len(c.Drop); dropped++ {
			if !b.Has(c.Drop[dropped]) {
				return ErrUnknown
			}
			if s := c.Drop[dropped]; s.Grant != 0 {
				if replaced == nil {
					replaced = map[plan.GrantID]*plan.Segment{}
				}
				replaced[s.Grant] = s
			}
			b.remove(c.Drop[dropped])
		}
		for ; added < len(c.Add); added++ {
			if err := b.checkSegment(now, c.Add[added], replaced); err != nil {
				return err
			}
			b.insert(c.Add[added])
		}
		for _, s := range c.Drop {
			if s.Grant != 0 && b.granted[s.Grant] == nil {
				return ErrRunning
			}
		}
		return b.checkSteps(c, replaced)
	}()
	if err != nil {
		b.Revert(plan.Change{Drop: c.Drop[:dropped], Add: c.Add[:added]})
	}
	return err
}

// Revert undoes the change that was committed last.
func (b *Book) Revert(c plan.Change) {
	for _, s := range slices.Backward(c.Add) {
		b.remove(s)
	}
	for _, s := range slices.Backward(c.Drop) {
		b.insert(s)
	}
	for _, r := range slices.Backward(c.AddRentals) {
		b.removeRental(r)
	}
	for _, r := range slices.Backward(c.DropRentals) {
		b.insertRental(r)
	}
}

// accountOf returns the account of a segment's job, or nil if there is no such job or step.
func (b *Book) accountOf(s *plan.Segment) *account {
	if s != nil {
		if a := b.account(s.Job); a != nil && s.Step >= 0 && s.Step < len(a.steps) {
			return a
		}
	}
	return nil
}

// Has reports whether this very segment is in the book.
func (b *Book) Has(s *plan.Segment) bool {
	a := b.accountOf(s)
	return a != nil && (b.granted[s.Grant] == s || a.steps[s.Step].find(s) >= 0)
}

// touched is what a change does to one step.
type touched struct {
	job    job.ID
	step   int
	span   unit.Span // covers what was added
	grants int       // that are new
}

// checkSteps checks, with the change applied, each step that it touches as a whole.
func (b *Book) checkSteps(c plan.Change, replaced map[plan.GrantID]*plan.Segment) error {
	all := make([]touched, 0, 16)
	for _, s := range c.Drop {
		all = append(all, touched{s.Job, s.Step, unit.Span{Start: unit.Never}, 0})
	}
	for _, s := range c.Add {
		t := touched{s.Job, s.Step, s.Span, 0}
		if replaced[s.Grant] != nil {
			t.span.Start = unit.Never // it has begun
		} else if s.Grant != 0 {
			t.grants++
		}
		all = append(all, t)
	}
	slices.SortFunc(all, func(x, y touched) int {
		if x.job != y.job {
			return int(x.job - y.job)
		}
		return x.step - y.step
	})
	for i, t := range all {
		if i+1 < len(all) && all[i+1].job == t.job && all[i+1].step == t.step {
			next := &all[i+1]
			next.span = unit.Span{Start: min(t.span.Start, next.span.Start), End: max(t.span.End, next.span.End)}
			next.grants += t.grants
		} else if err := b.checkStep(t); err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) checkStep(t touched) error {
	a := b.account(t.job)
	// A new grant takes a task that the job's progress still counts as unplaced.
	surplus := a.surplus(t.step) + t.grants
	if a.job.Booked() && (surplus > 0 || surplus < 0 && a.fleet.needs == 0 && !a.job.Unbacked() || !b.follows(a, t.step) || !a.warmsUp(t.step)) {
		return ErrUnbacked
	}
	if !a.job.Booked() && a.steps[t.step].back > 0 && b.awaited(a) {
		return ErrOrder // it would go back to the queue, from which nothing is sure to end
	}
	if t.span.Start < b.StepReady(t.job, t.step) {
		return ErrOrder
	}
	if a.dependents != nil {
		for _, later := range a.dependents[t.step] {
			if a.start(later) < t.span.End {
				return ErrOrder
			}
		}
	}
	for _, id := range a.children {
		if b.account(id).firstStart() < t.span.End {
			return ErrOrder
		}
	}
	return nil
}

// Sound reports whether all of a job's segments suit its terms as they now are. The checker sees only
// those that a change adds, so this is asked once the terms have changed.
func (b *Book) Sound(id job.ID) bool {
	a := b.account(id)
	for i := range a.steps {
		step := &a.steps[i]
		for _, s := range slices.Concat(step.granted, step.waiting) {
			if s.State != plan.Signalled && s.State != plan.Over && (s.Span.End > a.due || !b.wellTimed(s, b.CostsIn(s))) {
				return false
			}
		}
	}
	return true
}
