package book

import (
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Bounds on how much one search may move, which keep its cost apart from the size of the book.
const (
	mostWaiting  = 256  // steps
	mostRunning  = 4096 // tasks
	mostSegments = 2048 // of one job
)

// Others returns the leases that a search for a job may move: the running tasks that can be interrupted,
// and the plans that begin nearest to a time.
func (b *Book) Others(now, near unit.Time, id job.ID, spec *job.Spec) []*plan.Lease {
	leases := make([]*plan.Lease, 0, min(b.waiting.Len(), mostWaiting)+min(b.yielding.Len(), mostRunning))
	b.visits++
	visit := func(a *account) {
		if a.visited != b.visits && a.job.ID != id && !slices.Contains(spec.After, a.job.ID) {
			if l := b.movable(now, a); l != nil {
				leases = append(leases, l)
			}
		}
		a.visited = b.visits
	}
	left := mostRunning
	b.yielding.Ascend(entry{at: near}, func(e entry) bool {
		s := b.granted[plan.GrantID(e.id)]
		if a := b.account(s.Job); a.job.Spec.Promised() {
			visit(a)
		} else if s.Job != id && !slices.Contains(spec.After, s.Job) && !b.awaited(a) && b.open(now, a, s) {
			leases = append(leases, b.TaskLease(s))
		}
		left--
		return left > 0
	})
	left = mostWaiting / 4
	visitWaiting := func(e entry) bool {
		visit(b.account(job.ID(e.id)))
		left--
		return left > 0
	}
	b.waiting.Descend(entry{at: near}, visitWaiting)
	left += mostWaiting * 3 / 4
	b.waiting.Ascend(entry{at: near}, visitWaiting)
	return leases
}

// open reports whether a policy may change a granted segment.
func (b *Book) open(now unit.Time, a *account, s *plan.Segment) bool {
	c := a.steps[s.Step].costs
	// Nothing is gained from one whose hosts are out of service, or that has overstayed and is about to end.
	return !a.job.Stopping && len(s.Place) > 0 && place.CanInterrupt(b.Room.Layout, c, s) && (s.Paused() || now < s.Span.Start.Add(c.Length(s.From)))
}

// awaited reports whether a promised job is booked to follow a job.
func (b *Book) awaited(a *account) bool {
	return slices.ContainsFunc(a.children, func(child job.ID) bool { return b.account(child).job.Spec.Promised() })
}

// Movable returns the lease of a promised job, or nil if none of its plan may be changed.
func (b *Book) Movable(now unit.Time, id job.ID) *plan.Lease { return b.movable(now, b.account(id)) }

func (b *Book) movable(now unit.Time, a *account) *plan.Lease {
	if a.lease != nil && now < a.leaseUntil {
		return a.lease
	}
	segments, until := 0, unit.Never
	for i := range a.steps {
		step := &a.steps[i]
		if segments += len(step.waiting) + len(step.granted); segments > mostSegments || a.surplus(i) != 0 || a.job.Stopping {
			return nil
		}
		for _, s := range step.granted {
			until = min(until, s.Span.Start.Add(step.costs.Length(s.From)))
		}
	}
	l := b.lease(a, func(s *plan.Segment) bool { return b.open(now, a, s) })
	if len(l.Booked) == 0 {
		return nil
	}
	if !slices.ContainsFunc(a.job.Spec.After, func(parent job.ID) bool { return b.account(parent) != nil }) {
		if len(a.children) == 0 {
			a.lease, a.leaseUntil = l, until
		}
		return l
	}
	// Its parents may be moved too, up to where it starts now. So it may only go later.
	l.Window.Start = max(l.Window.Start, a.firstStart())
	return l
}

// Lease returns all of a job's work, with every task that still runs open to a new length.
func (b *Book) Lease(id job.ID) *plan.Lease {
	return b.lease(b.account(id), func(s *plan.Segment) bool {
		return s.State != plan.Signalled && s.State != plan.Over
	})
}

func (b *Book) lease(a *account, open func(*plan.Segment) bool) *plan.Lease {
	l := b.emptyLease(a)
	for i := range a.steps {
		step, part := &a.steps[i], &l.Parts[i]
		for _, s := range step.granted {
			if open(s) {
				part.Running = append(part.Running, s)
				continue
			}
			if part.Kept = append(part.Kept, s); comesBack(s) {
				part.Tasks++
			}
		}
		part.Tasks += a.job.Unplaced(i)
		l.Booked = append(append(l.Booked, part.Running...), step.waiting...)
	}
	return l
}

// Lacking returns a lease for the slots that a job lacks, beside all that it has.
func (b *Book) Lacking(id job.ID) *plan.Lease {
	a := b.account(id)
	l := b.emptyLease(a)
	for i, step := range a.steps {
		l.Parts[i].Tasks, l.Parts[i].Kept = max(0, -a.surplus(i)), slices.Concat(step.granted, step.waiting)
	}
	return l
}

func (b *Book) emptyLease(a *account) *plan.Lease {
	l := &plan.Lease{Job: a.job.ID, Spec: a.job.Spec, Window: b.window(a), Parts: make([]plan.Part, len(a.steps))}
	for i := range a.steps {
		l.Parts[i] = plan.Part{Step: i, Costs: a.steps[i].costs, From: a.job.Worked(i)}
	}
	return l
}

// TaskLease returns the lease of one running task of a best-effort job.
func (b *Book) TaskLease(s *plan.Segment) *plan.Lease {
	a, running := b.account(s.Job), []*plan.Segment{s}
	part := plan.Part{Step: s.Step, Costs: a.steps[s.Step].costs, Running: running}
	return &plan.Lease{Job: s.Job, Spec: a.job.Spec, Window: b.window(a), Parts: []plan.Part{part}, Booked: running}
}

// window returns the time between a job's parents and its children in which it is due.
func (b *Book) window(a *account) unit.Span {
	window := unit.Span{Start: b.Ready(a.job.Spec), End: a.due}
	for _, id := range a.children {
		window.End = min(window.End, b.account(id).firstStart())
	}
	return window
}
