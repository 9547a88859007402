package book

import (
	"iter"
	"maps"
	"slices"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// fleet is the part of an account that is about rented machines.
type fleet struct {
	machines  map[int]*Machine // by number
	rentals   int
	held      unit.Money
	needs     unit.Money               // see Ration
	offerings map[offer]*plan.Offering // made on first use
	inOrder   []*plan.Offering
}

type offer struct {
	pool, machineType string
	spot              bool
}

// Machine is a rental and its slots. Others may only read it.
type Machine struct {
	*plan.Rental                 // nil once it has left the book
	Waiting      []*plan.Segment // by start
	Granted      []*plan.Segment

	taken   calendar.Calendar // has no capacity, so that it stays good when the rental is replaced
	busy    unit.Resources    // that grants hold
	stirred bool
	fleet   *fleet
	number  int
}

// Vacant reports whether the machine is up, and has so much idle.
func (m *Machine) Vacant(need unit.Resources) bool {
	return m.State == ledger.Up && m.Idle().Covers(need)
}

// Idle returns what no grant holds.
func (m *Machine) Idle() unit.Resources { return m.Offering.Size.Minus(m.busy) }

// Empty reports whether the machine has no slots.
func (m *Machine) Empty() bool { return len(m.Waiting)+len(m.Granted) == 0 }

// machine returns the holder of a rental and its slots, for a change. A holder outlasts the changes that empty it
// for a moment, and goes at the next Calm.
func (b *Book) machine(a *account, number int) *Machine {
	m := a.fleet.machines[number]
	if m == nil {
		if m = (&Machine{fleet: &a.fleet, number: number}); a.fleet.machines == nil {
			a.fleet.machines = map[int]*Machine{}
		}
		a.fleet.machines[number] = m
	}
	b.stir(m)
	return m
}

// find returns the machine with a number, or nil.
func (f *fleet) find(number int) *Machine {
	if m := f.machines[number]; m != nil && m.Rental != nil {
		return m
	}
	return nil
}

func (b *Book) editMachines(a *account, s *plan.Segment, edit plan.Edit) {
	need := a.job.Spec.Steps[s.Step].Need
	for _, share := range s.Place {
		m := b.machine(a, share.Rental)
		for span, held := range s.Holds(need) {
			m.taken.Give(span, held.Times(int(edit)*s.Width))
		}
		list := &m.Waiting
		if s.Grant != 0 {
			list, m.busy = &m.Granted, m.busy.Minus(need.Times(int(edit)))
		}
		i, _ := slices.BinarySearchFunc(*list, s.Span.Start+1, startsAt)
		if edit == plan.Take {
			*list = slices.Insert(*list, i, s)
			continue
		}
		for (*list)[i-1] != s {
			i--
		}
		*list = slices.Delete(*list, i-1, i)
	}
}

func (b *Book) insertRental(r *plan.Rental) {
	b.editRental(r, plan.Take)
	b.machine(b.account(r.Job), r.Number).Rental = r
}

func (b *Book) removeRental(r *plan.Rental) {
	b.editRental(r, plan.Give)
	b.machine(b.account(r.Job), r.Number).Rental = nil
}

// editRental takes or gives back a rental's money and quota.
func (b *Book) editRental(r *plan.Rental, edit plan.Edit) {
	a := b.account(r.Job)
	a.fleet.held, a.fleet.rentals, a.lease = a.fleet.held-unit.Money(edit)*r.Held(), a.fleet.rentals-int(edit), nil
	if b.HoldQuota(r, edit); !r.Open() {
		return
	}
	due := entry{r.Works().End, int64(r.Job), r.Number}
	if r.Machine == 0 {
		due.at = r.Span.Start
	}
	if edit == plan.Take {
		b.rentals.Set(due)
	} else {
		b.rentals.Delete(due)
	}
}

// HoldQuota takes or gives back a rental's quota alone, whether or not it is free.
func (b *Book) HoldQuota(r *plan.Rental, edit plan.Edit) {
	if b.edits++; r.Offering.Cloud >= 0 {
		b.Room.Quotas[r.Offering.Cloud].Give(r.Span, site.QuotaFor(r.Offering.Size).Times(int(edit)))
	}
}

// Note records what has become of a machine, in a rental that takes the place of any with its number.
func (b *Book) Note(r *plan.Rental) {
	if m := b.Machine(r.Job, r.Number); m != nil {
		b.removeRental(m.Rental)
	}
	b.insertRental(r)
}

// Settle takes out a rental that has no slots.
func (b *Book) Settle(r *plan.Rental) { b.removeRental(r) }

// Machine returns one of a job's rentals with its slots, or nil.
func (b *Book) Machine(id job.ID, number int) *Machine {
	if a := b.account(id); a != nil {
		return a.fleet.find(number)
	}
	return nil
}

// Rents reports whether a job has any rental.
func (b *Book) Rents(id job.ID) bool { return b.account(id).fleet.rentals > 0 }

// Rentals returns a job's rentals by number.
func (b *Book) Rentals(id job.ID) []*plan.Rental {
	machines := b.account(id).fleet.machines
	if len(machines) == 0 {
		return nil
	}
	rentals := make([]*plan.Rental, 0, len(machines))
	for _, number := range slices.Sorted(maps.Keys(machines)) {
		if r := machines[number].Rental; r != nil {
			rentals = append(rentals, r)
		}
	}
	return rentals
}

// NextNumber returns a number above those of all of a job's rentals.
func (b *Book) NextNumber(id job.ID) int {
	next := 1
	for number := range b.account(id).fleet.machines {
		next = max(next, number+1)
	}
	return next
}

// Turns yields each open rental with when it is to be launched or, if it has been, given back, in that order.
// The book must not change meanwhile.
func (b *Book) Turns() iter.Seq2[unit.Time, *Machine] {
	return func(yield func(unit.Time, *Machine) bool) {
		b.rentals.Scan(func(e entry) bool { return yield(e.at, b.Machine(job.ID(e.id), e.step)) })
	}
}

func (b *Book) stir(m *Machine) {
	if !m.stirred {
		m.stirred, b.stirred = true, append(b.stirred, m)
	}
}

// Stir counts the machines on which a step waits as changed.
func (b *Book) Stir(id job.ID, step int) {
	for _, s := range b.Waiting(id, step) {
		if s.Place.Rented() {
			b.stir(b.Machine(id, s.Place[0].Rental))
		}
	}
}

// StirAll counts all of a job's machines as changed.
func (b *Book) StirAll(id job.ID) {
	for _, r := range b.Rentals(id) {
		b.stir(b.Machine(id, r.Number))
	}
}

// Stirred yields the machines that have changed since the last Calm, and those that change meanwhile, each once.
func (b *Book) Stirred() iter.Seq[*Machine] {
	return func(yield func(*Machine) bool) {
		for i := 0; i < len(b.stirred); i++ { //nolint:intrange // the list grows meanwhile
			if m := b.stirred[i]; m.Rental != nil && !yield(m) {
				return
			}
		}
	}
}

// Calm counts every machine as unchanged.
func (b *Book) Calm() {
	for _, m := range b.stirred {
		if m.stirred = false; m.Rental == nil {
			delete(m.fleet.machines, m.number)
		}
	}
	b.stirred = slices.Delete(b.stirred, 0, len(b.stirred))
}
