// Package book holds what is booked, and the one checker through which every booking passes.
//
// The book trusts nobody's plan. Commit checks a change against the calendars and against each job's
// terms, and applies it whole or not at all. The only ways around the checker give room back (Release,
// Unbook, Trim, Settle), or record a fact that no plan can change (Impose, Amend, Note).
package book

import (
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
	yielding *btree.BTreeG[entry] // those running that allow interruption, by end
	orders   *btree.BTreeG[entry] // those running that have a cut or a pause to come, by when
	rentals  *btree.BTreeG[entry] // by when they are to be launched, or else given back
	stirred  []*Machine
	edits    uint64
	visits   uint64
	recent   *account // that was looked up last, and mostly is again
}

// New returns a book with nothing in it but the hosts' maintenance.
func New(layout *plan.Layout, experience *plan.Experience) *Book {
	b := &Book{
		Room:     plan.Room{Layout: layout, Experience: experience},
		accounts: map[job.ID]*account{},
		granted:  map[plan.GrantID]*plan.Segment{},
		waiting:  newIndex(),
		running:  newIndex(),
		yielding: newIndex(),
		orders:   newIndex(),
		rentals:  newIndex(),
	}
	for c := range layout.Site.Clouds {
		b.Room.Quotas = append(b.Room.Quotas, calendar.New(layout.Site.Clouds[c].Quota.Amount()))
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
	a := &account{job: j, due: due, dependents: j.Spec.Dependents()}
	a.steps = append(a.oneStep[:0], make([]stepAccount, len(j.Spec.Steps))...)
	for i := range j.Spec.Steps {
		if step := &j.Spec.Steps[i]; step.AtOnce() < step.Tasks() {
			a.steps[i].throttle = new(plan.NewThrottle(step))
		}
	}
	for _, id := range j.Spec.After {
		if parent := b.account(id); parent != nil {
			parent.children, parent.lease = append(parent.children, j.ID), nil
		}
	}
	b.accounts[j.ID] = a
	b.Review(j.ID)
}

// Review takes note of a job's new spec, or of new evidence that it can checkpoint.
func (b *Book) Review(id job.ID) {
	a := b.account(id)
	for i := range a.steps {
		a.steps[i].costs = new(plan.CostsOf(b.Room.Site, &a.job.Spec.Steps[i], a.job.Progress[i].Evidence))
		a.touch(i)
	}
	a.lease, a.fleet.offerings = nil, nil
}

// Close ends the account of a job that has no grants.
func (b *Book) Close(id job.ID) {
	b.Unbook(id)
	for _, r := range b.Rentals(id) {
		b.removeRental(r)
	}
	for _, parent := range b.account(id).job.Spec.After {
		if a := b.account(parent); a != nil {
			a.children = slices.DeleteFunc(a.children, func(child job.ID) bool { return child == id })
		}
	}
	delete(b.accounts, id)
	b.recent = nil
}

// account returns a job's account, or nil.
func (b *Book) account(id job.ID) *account {
	if b.recent == nil || b.recent.job.ID != id {
		b.recent = b.accounts[id]
	}
	return b.recent
}

// SetDue changes when a job's slots must end, and returns the time that it replaces.
func (b *Book) SetDue(id job.ID, due unit.Time) unit.Time {
	a := b.account(id)
	if a.due, due = due, a.due; a.due != due {
		a.lease = nil
	}
	return due
}

// Impose books a granted segment whether or not it fits, since its task is running either way.
func (b *Book) Impose(s *plan.Segment) { b.insert(s) }

// Amend records what has become of a grant, in a segment that takes the place of the one that it has.
func (b *Book) Amend(s *plan.Segment) {
	old := b.granted[s.Grant]
	if old.Span != s.Span || s.Place.Rented() || !slices.Equal(old.Pauses, s.Pauses) {
		b.remove(old)
		b.insert(s)
		return
	}
	a := b.account(s.Job)
	b.removeGranted(a, old)
	b.insertGranted(a, s)
}

// Release frees a grant's segment, and returns the span that it held.
func (b *Book) Release(id plan.GrantID) unit.Span {
	s := b.granted[id]
	b.remove(s)
	return s.Span
}

// Unbook frees all of a job's waiting segments, and the rentals that have not been launched.
func (b *Book) Unbook(id job.ID) {
	for _, s := range slices.Backward(b.Segments(id)) {
		b.remove(s)
	}
	for _, r := range b.Rentals(id) {
		if r.Machine == 0 {
			b.removeRental(r)
		}
	}
}

// Trim frees the slots that a step has no use for, now that one of its tasks has ended or come back:
// the latest, rented ones first, while there are too many, or all, if they count on work that was not saved.
func (b *Book) Trim(id job.ID, step int) {
	a := b.account(id)
	if a.lease = nil; a.job.Spec.Steps[step].Tasks() == 1 && (a.surplus(step) > 0 || !b.follows(a, step)) || a.steps[step].resuming > 0 && !b.follows(a, step) {
		for len(a.steps[step].waiting) > 0 {
			b.remove(a.steps[step].waiting[0])
		}
	}
	for a.surplus(step) > 0 {
		waiting := a.steps[step].waiting
		n := len(waiting) - 1
		for a.steps[step].rented > 0 && !waiting[n].Place.Rented() {
			n--
		}
		last := waiting[n]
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

// editRoom takes or gives back a segment's room, on the hosts and in its step's throttle.
func (b *Book) editRoom(s *plan.Segment, edit plan.Edit) (*account, *stepAccount) {
	a := b.account(s.Job)
	step := &a.steps[s.Step]
	a.touch(s.Step)
	if b.edits++; s.Place.Rented() {
		if b.editMachines(a, s, edit); s.Grant == 0 {
			step.rented -= int(edit) * s.Slots()
		}
	}
	if b.Room.Edit(s, a.job.Spec.Steps[s.Step].Need, edit); s.Grant == 0 && s.From > 0 {
		step.resuming -= int(edit)
	}
	if step.throttle != nil {
		step.throttle.Give(s.Span, plan.Lanes(int(edit)*s.Width))
	}
	return a, step
}

func (b *Book) insert(s *plan.Segment) {
	a, step := b.editRoom(s, plan.Take)
	if s.Grant != 0 {
		b.insertGranted(a, s)
		return
	}
	i, _ := slices.BinarySearchFunc(step.waiting, s.Span.Start+1, startsAt)
	step.waiting, step.slots, a.lease = slices.Insert(step.waiting, i, s), step.slots+s.Finishes(), nil
	b.indexWaiting(s, step.waiting, i)
}

func (b *Book) remove(s *plan.Segment) {
	a, step := b.editRoom(s, plan.Give)
	if s.Grant != 0 {
		b.removeGranted(a, s)
		return
	}
	i := step.find(s)
	step.waiting, step.slots, a.lease = slices.Delete(step.waiting, i, i+1), step.slots-s.Finishes(), nil
	b.unindexWaiting(s, step.waiting, i)
}

func (b *Book) insertGranted(a *account, s *plan.Segment) {
	step := &a.steps[s.Step]
	i, _ := slices.BinarySearchFunc(step.granted, s.Grant, byGrant)
	step.granted, b.granted[s.Grant] = slices.Insert(step.granted, i, s), s
	b.countGranted(a, s, plan.Take)
}

func (b *Book) removeGranted(a *account, s *plan.Segment) {
	step := &a.steps[s.Step]
	i, _ := slices.BinarySearchFunc(step.granted, s.Grant, byGrant)
	step.granted = slices.Delete(step.granted, i, i+1)
	delete(b.granted, s.Grant)
	b.countGranted(a, s, plan.Give)
}

// countGranted enters a granted segment in all that follows from it, or takes it out.
func (b *Book) countGranted(a *account, s *plan.Segment, edit plan.Edit) {
	step := &a.steps[s.Step]
	if a.lease = nil; comesBack(s) {
		step.back, step.backBy = step.back-int(edit), max(step.backBy, s.Span.End)
	}
	b.indexGranted(s, step.costs, edit)
	if s.Place.Rented() {
		return
	}
	need := a.job.Spec.Steps[s.Step].Need
	if s.State == plan.Frozen {
		need = plan.WhilePaused(need)
	}
	for _, share := range s.Place {
		g, _ := b.Room.Named(share.Group)
		b.addIdle(g, b.Room.Groups[g].Takes(need, int(edit)*share.Nodes))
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
