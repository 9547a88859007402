package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"charter/internal/book"
	"charter/internal/guard"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// service takes hosts out of service or puts them back, after trying the change on a new book.
func (e *Engine) service(ev world.Service) {
	e.repair()
	if ev.Lost {
		refusal := e.abandon(ev.Hosts)
		e.answer(world.Answer{Ticket: ev.Ticket, Accepted: refusal == "", Reason: refusal})
		return
	}
	before := e.hosts.service
	e.hosts.service = maps.Clone(before)
	for _, host := range ev.Hosts {
		e.hosts.service[host] = serviced(e.hosts.service[host], ev)
	}
	plans, cuts := e.plans(), e.evictions(ev)
	b := e.rebuilt(e.hosts.layout(e.now), plans, cuts)
	if harm := e.harm(ev, b); harm != "" && !ev.Force && !ev.Resume {
		e.hosts.service = before
		e.answer(world.Answer{Ticket: ev.Ticket, Reason: harm})
		return
	}
	for _, host := range ev.Hosts {
		e.out.Records.Hosts = append(e.out.Records.Hosts, world.HostRecord{Host: host, Service: e.hosts.service[host]})
	}
	e.adopt(b, plans, "an operator took hosts out of service")
	for _, id := range slices.Sorted(maps.Keys(cuts)) {
		g := e.grants[id]
		g.Notice = ev.Within
		e.sync(g, cuts[id])
		e.order(g)
	}
	e.answer(world.Answer{Ticket: ev.Ticket, Accepted: true})
}

func serviced(s site.Service, ev world.Service) site.Service {
	if ev.Resume {
		return site.Service{}
	}
	s.Drained, s.Reason = s.Drained || ev.Drain, cmp.Or(ev.Reason, s.Reason)
	if ev.Maintenance.Length() > 0 && !slices.Contains(s.Maintenance, ev.Maintenance) {
		s.Maintenance = append(slices.Clone(s.Maintenance), ev.Maintenance)
		slices.SortFunc(s.Maintenance, func(a, b unit.Span) int { return cmp.Compare(a.Start, b.Start) })
	}
	return s
}

// harm says what would suffer if the book b were put in force, or returns "".
func (e *Engine) harm(ev world.Service, b *book.Book) string {
	for _, r := range e.inOrder() {
		if r.Risk == "" && r.Spec.Promised() && guard.Late(b, r.Job) {
			return fmt.Sprintf("it would break the promise to job %d", r.ID)
		}
		for _, g := range r.grants {
			if e.inTheWay(ev, g, b.Granted(g.ID)) {
				return fmt.Sprintf("job %d may still be running there", r.ID)
			}
		}
	}
	return ""
}

// evictions returns new segments for the tasks that may be interrupted and would be in the way of a
// request: ones that end in time for maintenance, or in which they are told now to leave for a drain.
func (e *Engine) evictions(ev world.Service) map[plan.GrantID]*plan.Segment {
	cuts := map[plan.GrantID]*plan.Segment{}
	for id, g := range e.grants {
		s, c := *e.book.Granted(id), e.book.Costs(g.Job, g.Step)
		if !c.Interrupt.MayRunAgain() || s.State != plan.Going && s.State != plan.Shielded || !e.inTheWay(ev, g, &s) {
			continue
		}
		s.Cut, s.State, s.Span.End = plan.Signal, plan.Signalled, e.now.Add(c.Tail(plan.Signal))
		if ev.Maintenance.Start > s.Span.End {
			s.State, s.Span.End = plan.Going, ev.Maintenance.Start
		}
		cuts[id] = &s
	}
	return cuts
}

// inTheWay reports whether a grant, in a segment, would still be on a host when a request wants that empty.
func (e *Engine) inTheWay(ev world.Service, g *grant, s *plan.Segment) bool {
	stays := s.Span.Overlaps(ev.Maintenance) || ev.Within > 0 && s.State != plan.Signalled && s.Span.End > e.now.Add(ev.Within)
	return stays && slices.ContainsFunc(ev.Hosts, g.Hosts.Has)
}
