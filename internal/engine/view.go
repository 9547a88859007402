package engine

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// Booking is a line of the calendar.
type Booking struct {
	Job   job.ID
	Name  string
	State string // running; booked, for a promise; or held, for the first in the queue
	Pool  string
	Hosts []string // empty until they are picked
	Nodes int      // of each task
	Tasks int
	Width int // tasks at once
	Need  unit.Resources
	Span  unit.Span
	Piece plan.Piece
}

// Calendar returns the first bookings that overlap a span, in order of start.
func (e *Engine) Calendar(span unit.Span, limit int) []Booking {
	segments := e.queue.Heads(e.now, e.book)
	for _, r := range e.inOrder() {
		segments = append(segments, e.segments(r)...)
	}
	segments = slices.DeleteFunc(segments, func(s *plan.Segment) bool { return !s.Span.Overlaps(span) })
	slices.SortStableFunc(segments, func(a, b *plan.Segment) int { return cmp.Or(plan.ByStart(a, b), cmp.Compare(a.Job, b.Job)) })
	var bookings []Booking
	for _, s := range segments[:min(limit, len(segments))] {
		bookings = append(bookings, e.booking(s))
	}
	return bookings
}

// segments returns a job's granted and waiting segments.
func (e *Engine) segments(r *record) []*plan.Segment {
	var segments []*plan.Segment
	for _, g := range r.grants {
		segments = append(segments, e.book.Granted(g.ID))
	}
	return append(segments, e.book.Segments(r.ID)...)
}

func (e *Engine) booking(s *plan.Segment) Booking {
	spec := e.jobs[s.Job].Spec
	step := &spec.Steps[s.Step]
	b := Booking{Job: s.Job, Name: spec.Name, Nodes: step.Nodes, Tasks: s.Slots(), Piece: s.Piece, Width: s.Width, Need: step.Need, Span: s.Span}
	if s.Place.Rented() {
		return e.rentedBooking(b, s)
	}
	if g := e.grants[s.Grant]; g != nil {
		for host := range g.Hosts.All() {
			b.Hosts, b.Pool = append(b.Hosts, e.site.Hosts[host].Name), e.site.Pools[e.site.Hosts[host].Pool].Name
		}
		b.State, b.Need = "running", g.Size
		return b
	}
	if b.State = "booked"; !e.jobs[s.Job].Booked() {
		b.State = "held"
	}
	pool := e.poolOf(s)
	if b.Pool = pool.Name; pool.Exclusive {
		b.Need = pool.Size
		return b
	}
	for _, share := range s.Place {
		b.Hosts = append(b.Hosts, share.Group)
	}
	return b
}

func (e *Engine) rentedBooking(b Booking, s *plan.Segment) Booking {
	if b.State = "booked"; s.Grant != 0 {
		b.State = "running"
	}
	for _, share := range s.Place {
		m := e.book.Machine(s.Job, share.Rental)
		if b.Pool = m.Pool; m.Machine != 0 {
			b.Hosts = append(b.Hosts, ledger.Name(m.Pool, m.Machine))
		}
	}
	return b
}

// Machines returns the rented machines that are not known to be gone, by id.
func (e *Engine) Machines() []ledger.Machine {
	var rows []ledger.Machine
	for _, m := range e.machinesInOrder() {
		rows = append(rows, m.Machine)
	}
	return rows
}

// PoolOf returns the name of the pool of a waiting segment on own hosts.
func (e *Engine) PoolOf(s *plan.Segment) string { return e.poolOf(s).Name }

func (e *Engine) poolOf(s *plan.Segment) *site.Pool {
	host, _ := e.site.HostNumber(s.Place[0].Group)
	return &e.site.Pools[e.site.Hosts[host].Pool]
}

// HostStatus is how a host stands at present.
type HostStatus struct {
	Up      bool
	Cause   string // why it is not up
	Outside Outside
	Service site.Service
	Used    unit.Resources
	Tasks   int
}

// Hosts returns the status of each host, by number.
func (e *Engine) Hosts() []HostStatus {
	all := make([]HostStatus, len(e.site.Hosts))
	for host := range all {
		cause, down := e.hosts.down[host]
		all[host] = HostStatus{Up: !down, Cause: cause, Outside: e.hosts.outside[host], Service: e.hosts.service[host]}
	}
	for _, g := range e.grants {
		held := g.Size
		if g.State == plan.Frozen {
			held = plan.WhilePaused(held)
		}
		for host := range g.Hosts.All() {
			all[host].Used = all[host].Used.Plus(held)
			all[host].Tasks++
		}
	}
	return all
}
