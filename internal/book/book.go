// Package book holds what is booked, and the one checker through which every booking passes.
//
// The book trusts nobody's plan. Commit checks a change against the calendars and against each job's
// terms, and applies it whole or not at all. The only ways around the checker give room back (Release,
// Unbook, Trim), or record a fact that no plan can change (Impose).
package book

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Book is the calendars, and the segments of every unfinished job.
type Book struct {
	Room plan.Room

	accounts map[job.ID]*account
	granted  map[plan.GrantID]*plan.Segment
	waiting  *btree.BTreeG[entry] // by start
	running  *btree.BTreeG[entry] // by end
}

// account is one job's part of the book.
type account struct {
	job        *job.Job // read only; the engine keeps its progress up to date
	due        unit.Time
	steps      []stepAccount
	dependents [][]int // for each step, the steps that come after it
	children   []job.ID
}

type stepAccount struct {
	waiting  []*plan.Segment // by start
	granted  []*plan.Segment
	slots    int                // in waiting
	throttle *calendar.Calendar // nil unless the step has one
}

// New returns a book with nothing in it but the hosts' maintenance.
func New(layout *plan.Layout) *Book {
	b := &Book{
		Room:     plan.Room{Layout: layout},
		accounts: map[job.ID]*account{},
		granted:  map[plan.GrantID]*plan.Segment{},
		waiting:  newIndex(),
		running:  newIndex(),
	}
	for g := range layout.Groups {
		group := &layout.Groups[g]
		free := calendar.New(group.Capacity())
		for _, span := range group.Maintenance {
			free.Take(span, group.Capacity())
		}
		b.Room.Free = append(b.Room.Free, free)
		b.Room.Idle = append(b.Room.Idle, unit.Resources{})
		b.addIdle(g, group.Capacity())
	}
	return b
}

// Open starts an account for a job, after those of its parents. Its slots must end by due.
func (b *Book) Open(j *job.Job, due unit.Time) {
	a := &account{job: j, due: due, steps: make([]stepAccount, len(j.Spec.Steps)), dependents: j.Spec.Dependents()}
	for i := range j.Spec.Steps {
		if step := &j.Spec.Steps[i]; step.AtOnce() < step.Tasks() {
			a.steps[i].throttle = new(plan.NewThrottle(step))
		}
	}
	for _, id := range j.Spec.After {
		if parent := b.accounts[id]; parent != nil {
			parent.children = append(parent.children, j.ID)
		}
	}
	b.accounts[j.ID] = a
}

// Close ends the account of a job that has no grants.
func (b *Book) Close(id job.ID) {
	b.Unbook(id)
	for _, parent := range b.accounts[id].job.Spec.After {
		if a := b.accounts[parent]; a != nil {
			a.children = slices.DeleteFunc(a.children, func(child job.ID) bool { return child == id })
		}
	}
	delete(b.accounts, id)
}

// SetDue changes when a job's slots must end, and returns the time that it replaces.
func (b *Book) SetDue(id job.ID, due unit.Time) unit.Time {
	a := b.accounts[id]
	a.due, due = due, a.due
	return due
}

// Impose books a granted segment whether or not it fits, since its task is running either way.
func (b *Book) Impose(s *plan.Segment) { b.insert(s) }

// Release frees a grant's segment.
func (b *Book) Release(id plan.GrantID) { b.remove(b.granted[id]) }

// Unbook frees all of a job's waiting segments, and returns them.
func (b *Book) Unbook(id job.ID) []*plan.Segment {
	segments := b.Plan(id)
	for _, s := range slices.Backward(segments) {
		b.remove(s)
	}
	return segments
}

// Trim frees the latest of a step's slots, for as long as it has more than it needs.
func (b *Book) Trim(id job.ID, step int) {
	a := b.accounts[id]
	for a.surplus(step) > 0 {
		waiting := a.steps[step].waiting
		last := waiting[len(waiting)-1]
		rest := last.WithoutLast()
		if last.Slots() <= a.surplus(step) {
			rest = nil
		}
		b.remove(last)
		for _, s := range rest {
			b.insert(s)
		}
	}
}

// Hold keeps room from being booked until the returned function is called, which must be before the
// engine next rests. It is for work that has no promise, and does nothing if the room is not free.
func (b *Book) Hold(s *plan.Segment, need unit.Resources) (release func()) {
	if b.checkRoom(s, need) != nil {
		return func() {}
	}
	b.editCalendars(s, need, (*calendar.Calendar).Take)
	return func() { b.editCalendars(s, need, (*calendar.Calendar).Give) }
}

func (b *Book) editCalendars(s *plan.Segment, need unit.Resources, edit func(*calendar.Calendar, unit.Span, unit.Resources)) {
	for g, amount := range b.takes(s, need) {
		edit(&b.Room.Free[g], s.Span, amount)
	}
}

// takes yields what a segment takes from each group.
func (b *Book) takes(s *plan.Segment, need unit.Resources) iter.Seq2[int, unit.Resources] {
	return func(yield func(int, unit.Resources) bool) {
		for _, share := range s.Place {
			g, _ := b.Room.Named(share.Group)
			if !yield(g, b.Room.Groups[g].Takes(need, share.Nodes*s.Width)) {
				return
			}
		}
	}
}

func (b *Book) insert(s *plan.Segment) {
	a := b.accounts[s.Job]
	step, need := &a.steps[s.Step], a.job.Spec.Steps[s.Step].Need
	b.editCalendars(s, need, (*calendar.Calendar).Take)
	if step.throttle != nil {
		step.throttle.Take(s.Span, plan.Lanes(s.Width))
	}
	if s.Grant == 0 {
		i, _ := slices.BinarySearchFunc(step.waiting, s.Span.Start+1, startsAt)
		step.waiting, step.slots = slices.Insert(step.waiting, i, s), step.slots+s.Slots()
		b.indexWaiting(s, step.waiting, i)
		return
	}
	step.granted, b.granted[s.Grant] = append(step.granted, s), s
	b.running.Set(entry{s.Span.End, int64(s.Grant), 0})
	for g, amount := range b.takes(s, need) {
		b.addIdle(g, unit.Resources{}.Minus(amount))
	}
}

func (b *Book) remove(s *plan.Segment) {
	a := b.accounts[s.Job]
	step, need := &a.steps[s.Step], a.job.Spec.Steps[s.Step].Need
	b.editCalendars(s, need, (*calendar.Calendar).Give)
	if step.throttle != nil {
		step.throttle.Give(s.Span, plan.Lanes(s.Width))
	}
	if s.Grant == 0 {
		i := step.find(s)
		step.waiting, step.slots = slices.Delete(step.waiting, i, i+1), step.slots-s.Slots()
		b.unindexWaiting(s, step.waiting, i)
		return
	}
	i := slices.Index(step.granted, s)
	step.granted = slices.Delete(step.granted, i, i+1)
	delete(b.granted, s.Grant)
	b.running.Delete(entry{s.Span.End, int64(s.Grant), 0})
	for g, amount := range b.takes(s, need) {
		b.addIdle(g, amount)
	}
}

func (b *Book) addIdle(g int, amount unit.Resources) {
	before := max(0, b.Room.Idle[g].CPUs)
	b.Room.Idle[g] = b.Room.Idle[g].Plus(amount)
	after := max(0, b.Room.Idle[g].CPUs)
	b.Room.IdleCPUs += after - before
	if group := (ranges.Range{Low: g, High: g + 1}); before == 0 && after > 0 {
		b.Room.Open.Add(group)
	} else if before > 0 && after == 0 {
		b.Room.Open.Remove(group)
	}
}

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
