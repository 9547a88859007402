package engine

import (
	"slices"

	"charter/internal/book"
	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// spotMachines returns a job's spot machines that may be given work.
func (e *Engine) spotMachines(r *record) (machines []*book.Machine) {
	for _, rental := range e.book.Rentals(r.ID) {
		if rental.Zone != "" && rental.Open() {
			machines = append(machines, e.book.Machine(r.ID, rental.Number))
		}
	}
	return machines
}

// stay returns how long an exposed slot takes to see a task through, and the least that is of any use to it.
func stay(c *plan.Costs, from unit.Duration) (whole, least unit.Duration) {
	if whole = c.Length(from) + c.LastCall(); c.Interrupt != job.Checkpoint {
		return whole, whole
	}
	return whole, min(whole, c.Lead(from)+max(c.Stretch(), c.Move+c.Restore-from+1)+c.LastCall())
}

// reach books as much of something as it can, by halves, down to the least that is of use. Money or quota may be
// short of the whole, and what is left of that grows as work is saved.
func reach[T ~int | ~int64](whole, least T, book func(T) bool) bool {
	for length := whole; length >= least; length = max(length/2, least) {
		if booked := book(length); booked || length == least {
			return booked
		}
	}
	return false
}

// lengthen adds to a change what keeps the machines of a place until a slot there has ended.
func (e *Engine) lengthen(change *plan.Change, s *plan.Segment) {
	for _, share := range s.Place {
		m := e.book.Machine(s.Job, share.Rental)
		if end := s.Span.End.Add(m.Offering.Stop); end > m.Span.End {
			change.DropRentals, change.AddRentals = append(change.DropRentals, m.Rental), append(change.AddRentals, m.Until(end))
		}
	}
}

// room returns how long a slot on a rented machine may be if its job's plan starts at a time.
func (e *Engine) room(s *plan.Segment, from, until unit.Time) unit.Duration {
	return until.Sub(from) - e.book.Machine(s.Job, s.Place[0].Rental).Offering.Stop
}

// startOnSpot starts a job's ready tasks wherever its spot machines have room.
func (e *Engine) startOnSpot(r *record) {
	f, machines := r.ride, e.spotMachines(r)
	full := func(m *book.Machine) bool { return !m.Vacant(unit.Resources{CPUs: 1}) }
	var passed heap.Heap[int]
	for n := 0; n < lookAhead && f.line.Next() != unit.Never; {
		if machines = slices.DeleteFunc(machines, full); len(machines) == 0 {
			break
		}
		at, i := f.line.Next(), f.line.Pop()
		e.startAll(r, i, func(r *record, i int) bool { return e.forSpot(r, i) > 0 && e.startExposed(r, i, machines) })
		if f.lined[i] = r.Waiting(i) > 0; f.lined[i] {
			passed.Push(at, i)
			n++
		}
	}
	for at, i := range passed.InOrder() {
		f.line.Push(at, i)
	}
}

// startExposed starts a step's next task on the first of some spot machines that have room.
func (e *Engine) startExposed(r *record, i int, machines []*book.Machine) bool {
	step, slot := &r.Spec.Steps[i], plan.Segment{Job: r.ID, Step: i, Piece: plan.Piece{From: r.Worked(i), Cut: plan.Signal, Exposed: true}}
	for n := 0; n < len(machines) && len(slot.Place) < step.Nodes; n++ {
		if machines[n].Vacant(step.Need) {
			slot.Place = append(slot.Place, plan.Share{Rental: machines[n].Number, Nodes: 1})
		}
	}
	if len(slot.Place) < step.Nodes {
		return false
	}
	whole, least := stay(e.book.CostsIn(&slot), slot.From)
	return reach(min(whole, e.room(&slot, e.now, r.ride.until)), least, func(length unit.Duration) bool {
		s, change := slot, plan.Change{}
		s.Span = e.now.For(length)
		e.lengthen(&change, &s)
		return e.start(r, i, &s, change)
	})
}

// prolong lets an exposed task run on, until it is done or its job's plan starts.
func (e *Engine) prolong(g *grant) {
	old := e.book.Granted(g.ID)
	c := e.book.CostsIn(old)
	whole, _ := stay(c, g.Saved)
	more := min(g.Since.Add(whole-c.Lead(g.Saved)).Sub(old.Span.End), e.room(old, old.Span.End, g.job.ride.until))
	reach(more, max(1, min(more, c.Stretch())), func(more unit.Duration) bool {
		s := *old
		s.Span.End = s.Span.End.Add(more)
		change := plan.Change{Drop: []*plan.Segment{old}, Add: []*plan.Segment{&s}}
		if e.lengthen(&change, &s); e.book.Commit(e.now, change) != nil {
			return false
		}
		e.moved(change, 0)
		return true
	})
}

// doomed reports whether the reclaim of one of a grant's machines has been announced.
func (e *Engine) doomed(g *grant) bool {
	return g.Exposed && slices.ContainsFunc(g.Machines, func(id ledger.MachineID) bool { return e.machines[id] == nil || e.machines[id].Doom != 0 })
}

// awaitsWork reports whether an idle spot machine is kept: briefly, for a task that waits or is on its way.
func (e *Engine) awaitsWork(r *record, m *book.Machine) bool {
	coming := func(g *grant) bool {
		return g.Machines != nil && !g.Exposed || leaves(g) || e.doomed(g)
	}
	if !r.rides() || !r.ride.choice.Spot || r.ride.barred > e.now || !r.waits() && !slices.ContainsFunc(r.grants, coming) {
		return false
	}
	patience := m.Offering.Boot/2 + unit.Minute
	for _, g := range r.grants {
		patience = max(patience, 2*e.book.Costs(r.ID, g.Step).LastCall())
	}
	if brief := m.Until(max(e.now, m.Ready).Add(patience + m.Offering.Stop)); brief.Span.End < m.Span.End {
		e.book.Note(brief)
		e.touch(r)
	}
	return m.Works().End > e.now
}

// shun starts nothing more on the machines of a task that has been reclaimed, though they are not yet known to be gone.
func (e *Engine) shun(g *grant) {
	for _, share := range e.book.Granted(g.ID).Place {
		e.book.Note(closed(e.book.Machine(g.Job, share.Rental).Rental))
	}
	e.reconsider(g.job)
}

// warned has the tasks on a spot machine save at the last moment before its reclaim, and lets none start there.
func (e *Engine) warned(ev world.Warned) {
	m := e.machines[ev.Machine]
	if m == nil || m.Doom != 0 {
		return
	}
	m.Doom, e.experience.Rests[m.source()] = max(ev.At, 1), ev.At
	e.touchMachine(m)
	if booked := e.book.Machine(m.Job, m.Rental); booked != nil {
		e.book.Note(closed(booked.Until(min(booked.Span.End, max(ev.At, booked.Span.Start)))))
		for _, s := range slices.Clone(booked.Granted) {
			// A save that takes time may end just as the machine does.
			end := ev.At.Add(min(1, e.book.CostsIn(s).Notice))
			if cut := *s; cut.Span.End > end {
				cut.Span.End = max(end, e.now)
				e.book.Amend(&cut)
				e.sync(e.grants[s.Grant], &cut)
			}
		}
		e.reconsider(e.jobs[m.Job])
	}
}
