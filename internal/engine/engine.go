package engine

import (
	"slices"

	"charter/internal/book"
	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/queue"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// Engine schedules one site. It is for one goroutine.
type Engine struct {
	site     *site.Site
	policies plan.Policies
	now      unit.Time

	jobs      map[job.ID]*record // unfinished
	grants    map[plan.GrantID]*grant
	lastJob   job.ID
	lastGrant plan.GrantID
	hosts     inventory
	book      *book.Book
	queue     *queue.Queue
	sleepers  heap.Heap[job.ID]  // best-effort jobs, by the time before which they may not start
	nextLoss  unit.Time          // when a grant is next to be taken for lost, as far as is known
	alarms    heap.Heap[*record] // jobs at risk whose owners are yet to be told, by when
	offered   offered
	overrides int
	scratch   plan.Draft // for one search on the loop at a time

	steering       plan.Steering // the fleet policy, if it is of that kind
	machines       map[ledger.MachineID]*machine
	lastMachine    ledger.MachineID
	rented         map[string]unit.Resources // of each cloud's quota, by the machines that have yet to stop
	experience     *plan.Experience
	setbacks       map[plan.Source]setback
	markets        map[plan.Source]*market
	marketsInOrder []*market
	riders         []*record          // the jobs that choose among them, and some that no longer do
	reviews        heap.Heap[*record] // jobs that rent, by when their policy is due

	untakenSince unit.Time // of the first in a row of offers that nobody took; Never if the last was taken

	// What the next Advance has to see to.
	upset    string    // why the book must be rebuilt, if it must
	lacking  []lack    // promised jobs that have lost a slot
	stranded []*record // promised jobs for which there is no room at any time
	inReview []*record // jobs that may rent, and to which something has happened
	freed    bool      // there may be room that there was not
	loose    bool      // some of it may be room that no plan counted on
	queued   bool      // the queue has a new entry

	out           world.Output
	dirtyJobs     []*record
	dirtyGrants   []*grant
	dirtyMachines []*machine
}

// New returns an engine that goes on from stored records, which are empty for a first start.
// It calls no policy but the queue's ranking.
func New(s *site.Site, policies plan.Policies, stored world.Records, now unit.Time) *Engine {
	e := &Engine{
		site: s, policies: policies, now: now,
		jobs: map[job.ID]*record{}, grants: map[plan.GrantID]*grant{},
		lastJob: stored.LastJob, lastGrant: stored.LastGrant,
		hosts: newInventory(s), nextLoss: now, offered: offered{until: unit.Never}, untakenSince: unit.Never,
		machines: map[ledger.MachineID]*machine{}, lastMachine: stored.LastMachine, rented: map[string]unit.Resources{},
		experience: plan.NewExperience(), setbacks: map[plan.Source]setback{}, markets: map[plan.Source]*market{},
	}
	e.steering, _ = policies.Fleet.(plan.Steering)
	for _, row := range stored.Paces {
		e.experience.Paces[row.Trial] = row.Pace
	}
	for _, row := range stored.Sightings {
		m := e.market(row.Source)
		m.sightings = append(m.sightings, row.Point)
	}
	for _, h := range stored.Hosts {
		e.hosts.service[h.Host] = h.Service
	}
	plans := map[job.ID]plan.Plan{}
	for _, row := range stored.Jobs {
		if e.track(row.Job); row.Plan != nil {
			plans[row.Job.ID] = row.Plan()
		}
	}
	for _, row := range stored.Machines {
		if m := e.enter(*row); m.State == ledger.Returned && e.jobs[m.Job] == nil {
			m.stopping = e.stoppingOver(m, now.For(e.rentalOf(m, nil, 0).Offering.Stop))
		}
	}
	for _, row := range stored.Grants {
		g := &grant{Grant: *row, job: e.jobs[row.Job], used: row.Began != 0}
		e.hosts.occupy(&g.Grant)
		e.markGPUs(&g.Grant, (*ranges.Set).Add)
		e.launch(g)
	}
	for _, row := range stored.Jobs {
		e.jobs[row.Job.ID].countBlockers()
	}
	layout := e.hosts.layout(now)
	e.queue = queue.New(layout, policies.Queue)
	e.adopt(e.rebuilt(layout, plans, nil), plans, "the server was down, or its site changed")
	for _, row := range stored.Grants {
		e.order(e.grants[row.ID])
	}
	// Last, so that what became of a machine's tasks is heard before the machine is said to be gone.
	for _, m := range e.machinesInOrder() {
		e.orderMachine(m)
	}
	return e
}

// Step takes in one event. Call Advance after the last one at hand.
func (e *Engine) Step(now unit.Time, event world.Event) {
	e.setTime(now)
	switch ev := event.(type) {
	case world.Began:
		e.began(ev)
	case world.Ended:
		e.ended(ev)
	case world.Closed:
		e.closed(ev)
	case world.Frozen:
		e.frozen(ev)
	case world.Restored:
		e.restored(ev)
	case world.Released:
		e.released(ev)
	case world.Reachable:
		e.reachable(ev)
	case world.Misfired:
		e.misfired(ev)
	case world.Occupied:
		e.occupied(ev)
	case world.Jumped:
		e.jumped(ev)
	case world.Launched:
		e.launched(ev)
	case world.Booted:
		e.booted(ev)
	case world.Gone:
		e.gone(ev)
	case world.Confirmed:
		e.confirmed(ev)
	case world.Warned:
		e.warned(ev)
	case world.Seen:
		e.seen(ev)
	case world.Saved:
		e.saved(ev)
	case world.Reverted:
		e.reverted(ev)
	case studied:
		e.studied(ev)
	case replanned:
		e.replanned(ev)
	case world.Submit:
		e.submit(ev, 0)
	case searched:
		e.searched(ev)
	case world.Cancel:
		e.cancel(ev)
	case world.Extend:
		e.extend(ev)
	case world.Service:
		e.service(ev)
	}
}

func (e *Engine) setTime(now unit.Time) {
	if now < e.now {
		e.disturb("the clock went back")
	}
	e.now = now
}

// Advance does what the events so far, and the time, call for.
func (e *Engine) Advance(now unit.Time) {
	e.setTime(now)
	e.repair()
	e.wakeSleepers()
	e.dispatch()
	e.raiseAlarms()
}

// Wake returns when Advance must next be called if no event comes, or Never.
func (e *Engine) Wake() unit.Time {
	wake := min(e.book.NextEnd().Add(1), e.sleepers.Next(), e.hosts.nextChange, e.offered.until, e.nextLoss, e.alarms.Next(), e.reviews.Next())
	for at, m := range e.book.Turns() {
		if at > e.now {
			wake = min(wake, at)
			break
		}
		if m.Machine == 0 {
			wake = min(wake, e.book.StaleAt(m.Span))
		}
	}
	if !e.book.Ahead() {
		return wake
	}
	for at := range e.book.Orders() {
		// An order that is overdue waits for a report.
		if at > e.now {
			wake = min(wake, at)
			break
		}
	}
	for s := range e.book.Upcoming() {
		if s.Span.Start > e.now {
			return min(wake, s.Span.Start)
		}
		wake = min(wake, e.book.StaleAt(s.Span))
	}
	return wake
}

// Pending reports whether Take has records, and whether anything waits on it.
func (e *Engine) Pending() (records, urgent bool) {
	return len(e.dirtyJobs)+len(e.dirtyGrants)+len(e.dirtyMachines)+len(e.out.Records.Hosts) > 0,
		len(e.out.Effects)+len(e.out.Answers)+len(e.out.Searches) > 0
}

// Take returns the output since the last Take.
func (e *Engine) Take() (out world.Output) {
	out = e.out
	out.Records.LastJob, out.Records.LastGrant, out.Records.LastMachine = e.lastJob, e.lastGrant, e.lastMachine
	for _, r := range e.dirtyJobs {
		row := world.JobRecord{Job: r.Job, NewSpec: r.newSpec}
		if !r.State.Final() {
			steps := e.book.TakeChanged(r.ID)
			if row.Steps = steps; r.Booked() {
				row.Plan = func() plan.Plan { return e.book.PlanOf(r.ID, steps) }
			}
		}
		out.Records.Jobs = append(out.Records.Jobs, row)
		r.dirty, r.newSpec = false, false
	}
	for _, g := range e.dirtyGrants {
		if g.dirty = false; g.released {
			out.Records.Released = append(out.Records.Released, g.ID)
		} else {
			out.Records.Grants = append(out.Records.Grants, &g.Grant)
		}
	}
	for _, m := range e.dirtyMachines {
		m.dirty, out.Records.Machines = false, append(out.Records.Machines, &m.Machine)
	}
	e.dirtyMachines = nil
	e.dirtyJobs, e.dirtyGrants = slices.Delete(e.dirtyJobs, 0, len(e.dirtyJobs)), slices.Delete(e.dirtyGrants, 0, len(e.dirtyGrants))
	next, rows := &e.out, &out.Records
	next.Records.Jobs, next.Records.Grants, next.Records.Released = rows.Jobs[:0], rows.Grants[:0], rows.Released[:0]
	next.Records.Attempts, next.Records.Hosts = rows.Attempts[:0], rows.Hosts[:0]
	next.Records.Machines, next.Records.Paces, next.Records.Sightings = rows.Machines[:0], rows.Paces[:0], rows.Sightings[:0]
	next.Effects, next.Answers, next.Searches = out.Effects[:0], out.Answers[:0], out.Searches[:0]
	return out
}

// Idle reports whether every job has finished, every machine is gone, and nobody is yet to be told of anything.
func (e *Engine) Idle() bool {
	return len(e.jobs)+len(e.machines) == 0 && e.alarms.Next() == unit.Never
}

// Overrides returns how many times the guard has overruled a policy.
func (e *Engine) Overrides() int { return e.overrides }

func (e *Engine) answer(a world.Answer) { e.out.Answers = append(e.out.Answers, a) }

// touch marks a job's row as changed.
func (e *Engine) touch(r *record) {
	if !r.dirty {
		r.dirty, e.dirtyJobs = true, append(e.dirtyJobs, r)
	}
}

// touchStep is touch for a change to a step's progress.
func (e *Engine) touchStep(r *record, i int) {
	e.book.Touch(r.ID, i)
	e.touch(r)
}

func (e *Engine) touchGrant(g *grant) {
	if !g.dirty {
		g.dirty, e.dirtyGrants = true, append(e.dirtyGrants, g)
	}
}
