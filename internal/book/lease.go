package book

import (
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Reach bounds how much one search may move, which keeps its cost apart from the size of the book.
type Reach struct {
	waiting, running int // steps, and tasks
	segments         int // of one job
}

// The reach of a search on the engine's loop, and of one beside it.
var (
	Near = Reach{waiting: 256, running: 4096, segments: 2048}
	Far  = Reach{waiting: 4096, running: 4096, segments: 1 << 16}
)

// Others returns the leases that a search for a job may move: the running tasks that can be interrupted,
// and the plans that begin nearest to when it may. It reports whether a longer reach would find more.
func (b *Book) Others(now unit.Time, id job.ID, spec *job.Spec, reach Reach) (leases []*plan.Lease, more bool) {
	near := max(now, b.Ready(spec))
	leases = make([]*plan.Lease, 0, min(b.waiting.Len(), reach.waiting)+min(b.yielding.Len(), reach.running))
	b.visits++
	pass := func(family []*account) {
		for _, a := range family {
			a.visited = b.visits
		}
	}
	// The job's own family moves with it or not at all.
	own := b.accountsOf(append(slices.Clone(spec.After), id))
	pass(own)
	pass(b.family(own...))
	visit := func(a *account) {
		if a.visited == b.visits {
			return
		}
		if a.visited = b.visits; a.segments() > reach.segments {
			more = true
			return
		}
		if len(a.children)+len(a.job.Spec.After) > 0 {
			family := b.family(a)
			if l := b.join(now, family, 0); l != nil {
				if pass(family); len(l.Booked) > 0 {
					leases = append(leases, l)
				}
				return
			}
		}
		if l := b.movable(now, a); l != nil {
			leases = append(leases, l)
		}
	}
	left := reach.running
	b.yielding.Ascend(entry{at: near}, func(e entry) bool {
		s := b.granted[plan.GrantID(e.id)]
		if a := b.account(s.Job); a.job.Booked() {
			visit(a)
		} else if a.visited != b.visits && !b.awaited(a) && b.open(now, a, s) {
			leases = append(leases, b.TaskLease(s))
		}
		left--
		return left > 0
	})
	left = reach.waiting / 4
	visitWaiting := func(e entry) bool {
		visit(b.account(job.ID(e.id)))
		left--
		return left > 0
	}
	b.waiting.Descend(entry{at: near}, visitWaiting)
	more = more || left <= 0
	left += reach.waiting * 3 / 4
	b.waiting.Ascend(entry{at: near}, visitWaiting)
	return leases, more || left <= 0
}

// open reports whether a policy may change a granted segment.
func (b *Book) open(now unit.Time, a *account, s *plan.Segment) bool {
	c, slept := a.steps[s.Step].costs.In(s), s.Slept
	if s.Paused() {
		slept += now.Sub(s.Pauses[0].Start)
	}
	if slept > 0 && slept >= b.Room.Site.Patience && !a.job.Spec.Promised() {
		return false
	}
	// Nothing is gained from one whose hosts are out of service, or that has overstayed and is about to end.
	return !a.job.Stopping && len(s.Place) > 0 && place.CanInterrupt(b.Room.Layout, c, s) && (s.Paused() || now < s.Span.Start.Add(c.Length(s.From)))
}

// awaited reports whether another job is booked to follow a job.
func (b *Book) awaited(a *account) bool {
	return slices.ContainsFunc(a.children, func(child job.ID) bool { return b.account(child).job.Booked() })
}

// Movable returns the lease of a promised job, or nil if none of its plan may be changed.
func (b *Book) Movable(now unit.Time, id job.ID) *plan.Lease {
	if a := b.account(id); a.segments() <= Near.segments {
		return b.movable(now, a)
	}
	return nil
}

func (b *Book) movable(now unit.Time, a *account) *plan.Lease {
	if a.lease != nil && now < a.leaseUntil {
		return a.lease
	}
	l, until := b.openLease(now, a)
	if l == nil || len(l.Booked) == 0 {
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

// openLease returns a promised job's lease and until when it holds, or nil if the job must be left alone.
func (b *Book) openLease(now unit.Time, a *account) (*plan.Lease, unit.Time) {
	if a.fleet.rentals > 0 || !a.job.Spec.Promised() {
		return nil, 0
	}
	until := unit.Never
	for i := range a.steps {
		step := &a.steps[i]
		if a.surplus(i) != 0 || a.job.Stopping {
			return nil, 0
		}
		for _, s := range step.granted {
			until = min(until, s.Span.Start.Add(step.costs.In(s).Length(s.From)))
		}
	}
	return b.lease(a, func(s *plan.Segment) bool { return b.open(now, a, s) }), until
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
		l.Parts[i] = plan.Part{Job: a.job.ID, Spec: a.job.Spec, Step: i, Costs: a.steps[i].costs, After: a.job.Spec.Steps[i].After, From: a.job.Worked(i)}
		l.Parts[i].Queues, l.Parts[i].Staged = !a.job.Booked(), slices.Clone(a.job.Progress[i].Staged)
	}
	return l
}

// TaskLease returns the lease of one running task of a best-effort job.
func (b *Book) TaskLease(s *plan.Segment) *plan.Lease {
	a, running := b.account(s.Job), []*plan.Segment{s}
	part := plan.Part{Job: s.Job, Spec: a.job.Spec, Step: s.Step, Costs: a.steps[s.Step].costs, Running: running, Queues: true}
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
