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
	ErrUnbacked = errors.New("a promised job would not have one slot for each task")
)

// StaleAt returns when it becomes too late to start a slot. Half of the time that is booked for a start may
// go by in the engine; the rest is for the disk and the runner.
func (b *Book) StaleAt(s *plan.Segment) unit.Time {
	return s.Span.Start.Add(b.Room.Site.Start/2 + 1)
}

// Commit applies a change whole, or returns why not and leaves the book as it was.
func (b *Book) Commit(now unit.Time, c plan.Change) error {
	dropped, added := 0, 0
	err := func() error {
		for ; dropped < len(c.Drop); dropped++ {
			if !b.has(c.Drop[dropped]) {
				return ErrUnknown
			}
			b.remove(c.Drop[dropped])
		}
		for ; added < len(c.Add); added++ {
			if err := b.checkSegment(now, c.Add[added], c.Drop); err != nil {
				return err
			}
			b.insert(c.Add[added])
		}
		return b.checkSteps(c)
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
}

// accountOf returns the account of a segment's job, or nil if there is no such job or step.
func (b *Book) accountOf(s *plan.Segment) *account {
	if s != nil {
		if a := b.accounts[s.Job]; a != nil && s.Step >= 0 && s.Step < len(a.steps) {
			return a
		}
	}
	return nil
}

func (b *Book) has(s *plan.Segment) bool {
	a := b.accountOf(s)
	return a != nil && (b.granted[s.Grant] == s || a.steps[s.Step].find(s) >= 0)
}

// checkSegment checks what can be told from one segment and the calendars.
func (b *Book) checkSegment(now unit.Time, s *plan.Segment, dropped []*plan.Segment) error {
	a := b.accountOf(s)
	if a == nil || b.has(s) || b.granted[s.Grant] != nil {
		return ErrUnknown
	}
	spec := a.job.Spec
	step := &spec.Steps[s.Step]
	// A grant that is already running may be given a new end, and nothing else.
	running := s.Grant != 0 && slices.ContainsFunc(dropped, func(old *plan.Segment) bool {
		return old.Grant == s.Grant && old.Span.Start == s.Span.Start && slices.Equal(old.Place, s.Place)
	})
	switch {
	case s.Span.End > a.due || !running && (s.Span.Start < spec.Start || b.StaleAt(s) <= now):
		return ErrWindow
	case !running && !b.wellShaped(s, step), s.Grant == 0 && !spec.Promised():
		return ErrShape
	}
	if throttle := a.steps[s.Step].throttle; throttle != nil && !throttle.Fits(plan.Lanes(s.Width), s.Span) {
		return ErrThrottle
	}
	if running {
		// What is past cannot be overbooked any more.
		s = &plan.Segment{Place: s.Place, Span: unit.Span{Start: now, End: s.Span.End}, Width: 1}
	}
	return b.checkRoom(s, step.Need)
}

func (b *Book) wellShaped(s *plan.Segment, step *job.Step) bool {
	if s.Width < 1 || s.Rounds < 1 || max(s.Width, s.Rounds, s.Slots()) > step.Tasks() || s.Grant != 0 && s.Slots() > 1 ||
		s.Span.Length() != plan.SlotLength(b.Room.Site, step).Times(s.Rounds) {
		return false
	}
	groups, nodes := make([]int, 0, 4), 0
	for _, share := range s.Place {
		g, found := b.Room.Named(share.Group)
		if !found || share.Nodes < 1 || share.Nodes > b.Room.Groups[g].Count {
			return false
		}
		groups, nodes = append(groups, g), nodes+share.Nodes
	}
	if nodes != step.Nodes {
		return false
	}
	slices.Sort(groups)
	pool := b.Room.Groups[groups[0]].Pool
	return plan.Suits(pool, step) && b.Room.Groups[groups[len(groups)-1]].Pool == pool &&
		len(slices.Compact(groups)) == len(s.Place)
}

func (b *Book) checkRoom(s *plan.Segment, need unit.Resources) error {
	for _, share := range s.Place {
		g, found := b.Room.Named(share.Group)
		// Dividing what is free, rather than multiplying the need, cannot overflow.
		if !found || b.Room.Free[g].Free(s.Span).Holds(b.Room.Groups[g].Takes(need, share.Nodes)) < s.Width {
			return ErrFull
		}
	}
	return nil
}

// touched is what a change does to one step.
type touched struct {
	job    job.ID
	step   int
	span   unit.Span // covers what was added
	grants int       // added less dropped
}

// checkSteps checks, with the change applied, each step that it touches as a whole.
func (b *Book) checkSteps(c plan.Change) error {
	all := make([]touched, 0, 4)
	touch := func(s *plan.Segment, span unit.Span, grants int) {
		if s.Grant == 0 {
			grants = 0
		}
		all = append(all, touched{s.Job, s.Step, span, grants})
	}
	for _, s := range c.Drop {
		touch(s, unit.Span{Start: unit.Never}, -1)
	}
	for _, s := range c.Add {
		touch(s, s.Span, 1)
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
	a := b.accounts[t.job]
	// A new grant takes a task that the job's progress still counts as unplaced.
	if a.job.Spec.Promised() && a.surplus(t.step)+t.grants != 0 {
		return ErrUnbacked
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
		child := b.accounts[id]
		for step := range child.steps {
			if child.start(step) < t.span.End {
				return ErrOrder
			}
		}
	}
	return nil
}
