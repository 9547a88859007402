package engine

import (
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/queue"
	"charter/internal/ranges"
	"charter/internal/unit"
	"charter/internal/world"
)

// record is an unfinished job, with what follows from its stored state.
type record struct {
	*job.Job
	steps      []step
	dependents [][]int
	open       int // steps with a task that has not ended
	parents    []*record
	waitsFor   int // of its parents, how many have not finished
	children   []*record
	grants     []*grant
	fleet      fleetState
	ride       *rideState // nil unless the market policy has chosen its machines

	alarm          unit.Time // when its owner is to hear of its latest risk
	dirty, newSpec bool

	// These spare most jobs two allocations.
	oneStep  [1]step
	oneGrant [1]*grant
}

type step struct {
	blockers int           // earlier steps that are not done
	grants   int           // that have not been released
	pace     unit.Duration // how long its last task took, if one has ended
	savedOn  ranges.Set    // the hosts that its last task to be interrupted ran on
	entry    queue.Entry
	since    unit.Time // from when a best-effort step counts as having waited
	turnEnds unit.Time // of an array that has run out of patience
}

// track takes a job into memory.
func (e *Engine) track(j *job.Job) *record {
	r := &record{Job: j, dependents: j.Spec.Dependents()}
	r.steps, r.grants = append(r.oneStep[:0], make([]step, len(j.Spec.Steps))...), r.oneGrant[:0]
	for _, id := range j.Spec.After {
		if parent := e.jobs[id]; parent != nil {
			r.parents, parent.children = append(r.parents, parent), append(parent.children, r)
			r.waitsFor++
		}
	}
	for i := range r.steps {
		if r.fleet.tasks += j.Spec.Steps[i].Tasks(); !r.stepEnded(i) {
			r.open++
		}
	}
	if !j.Booked() && j.Spec.Start > j.Submitted {
		e.sleepers.Push(plan.Opens(e.site, j.Spec), j.ID)
	}
	if r.rides() {
		r.ride, e.riders = new(rideState), append(e.riders, r)
	}
	e.jobs[j.ID] = r
	return r
}

func (r *record) stepEnded(i int) bool { return r.Progress[i].Ended() == r.Spec.Steps[i].Tasks() }

// stepDone reports whether all of a step's tasks succeeded and have left their hosts.
func (r *record) stepDone(i int) bool {
	return r.Progress[i].Done == r.Spec.Steps[i].Tasks() && r.steps[i].grants == 0
}

func (r *record) countBlockers() {
	for i := range r.steps {
		for _, parent := range r.Spec.Steps[i].After {
			if !r.stepDone(parent) {
				r.steps[i].blockers++
			}
		}
	}
}

// ready reports whether a step has a task that lacks only room to start.
func (e *Engine) ready(r *record, i int) bool {
	return r.Waiting(i) > 0 && r.waitsFor == 0 && r.steps[i].blockers == 0 &&
		plan.Opens(e.site, r.Spec) <= e.now && r.steps[i].grants < r.Spec.Steps[i].AtOnce()
}

// enqueue is requeue for a step whose wait, unless it is in the queue, begins at a time.
func (e *Engine) enqueue(r *record, i int, since unit.Time) {
	if !r.steps[i].entry.Queued() {
		r.steps[i].since = since
	}
	e.requeue(r, i)
}

func (e *Engine) enqueueAll(r *record, since unit.Time) {
	for i := range r.steps {
		e.enqueue(r, i, since)
	}
}

// requeue makes the queue hold a best-effort step, as it now is, if and only if it is ready.
func (e *Engine) requeue(r *record, i int) {
	if r.ride != nil {
		e.line(r, i)
	}
	entry := &r.steps[i].entry
	if e.queue.Remove(entry); !r.Booked() && e.ready(r, i) {
		*entry = queue.Entry{Job: r.ID, Index: i, Step: &r.Spec.Steps[i], Costs: e.book.Costs(r.ID, i), From: r.Worked(i)}
		e.queue.Add(entry, r.steps[i].since)
		e.queued = true
	}
}

func (e *Engine) wakeSleepers() {
	for e.sleepers.Next() <= e.now {
		if r := e.jobs[e.sleepers.Pop()]; r != nil {
			e.enqueueAll(r, e.now)
		}
	}
}

// count records that some of a step's tasks have ended for good, in one of its progress's counters.
func (e *Engine) count(r *record, i int, counter *int, tasks int) {
	if *counter += tasks; tasks > 0 && r.stepEnded(i) {
		r.open--
	}
	if e.touchStep(r, i); r.Booked() {
		e.book.Trim(r.ID, i)
	}
}

// dropWaiting cancels those of a step's tasks that are in no grant.
func (e *Engine) dropWaiting(r *record, i int) {
	p, waiting := &r.Progress[i], r.Waiting(i)
	p.Drawn, p.Again = r.Spec.Steps[i].Tasks(), nil
	e.count(r, i, &p.Cancelled, waiting)
	e.queue.Remove(&r.steps[i].entry)
	e.freed, e.loose = true, true
}

// dropDependents cancels every step that waits for one that will now never be done.
func (e *Engine) dropDependents(r *record, i int) {
	if r.dependents == nil {
		return
	}
	for _, later := range r.dependents[i] {
		if r.Waiting(later) > 0 {
			e.dropWaiting(r, later)
			e.dropDependents(r, later)
		}
	}
}

// unblock lets go the steps that wait for one that is done.
func (e *Engine) unblock(r *record, i int) {
	if r.dependents == nil {
		return
	}
	for _, later := range r.dependents[i] {
		if r.steps[later].blockers--; r.steps[later].blockers == 0 && r.Fleet != nil {
			e.book.Stir(r.ID, later)
		}
		e.enqueue(r, later, e.now)
	}
}

func (e *Engine) cancel(ev world.Cancel) {
	r := e.jobs[ev.Job]
	if r == nil {
		e.answer(world.Answer{Ticket: ev.Ticket, Err: noSuchJob(ev.Job)})
		return
	}
	e.stop(r, "at its owner's request")
	e.answer(world.Answer{Ticket: ev.Ticket, Accepted: true, Job: r.ID})
}

func noSuchJob(id job.ID) error { return fmt.Errorf("job %d: %w", id, world.ErrNoSuchJob) }

// stop cancels a job. It keeps the room of its running tasks until they are confirmed to have stopped.
func (e *Engine) stop(r *record, reason string) {
	if r.Stopping {
		return
	}
	r.Stopping, r.Reason = true, reason
	for i := range r.steps {
		e.dropWaiting(r, i)
	}
	if r.Booked() {
		e.book.Unbook(r.ID)
	}
	for _, g := range r.grants {
		e.order(g)
	}
	e.settle(r)
}

// settle brings a job's state up to date, and lets it go if it has finished.
func (e *Engine) settle(r *record) {
	e.touch(r)
	switch {
	case len(r.grants) > 0:
		r.State = job.Running
	case r.open > 0:
		r.State = job.Waiting
	default:
		e.finish(r)
	}
}

func (e *Engine) finish(r *record) {
	failed, cancelled := 0, 0
	for _, p := range r.Progress {
		failed, cancelled = failed+p.Failed, cancelled+p.Cancelled
	}
	switch {
	case failed > 0 && (cancelled == 0 || !r.Stopping):
		r.State = job.Failed
	case cancelled > 0:
		r.State = job.Cancelled
	default:
		r.State, r.Reason = job.Done, ""
	}
	if r.Finished, r.Stopping = e.now, false; r.Finished <= r.DoneBy || !r.Spec.Promised() {
		r.Risk = ""
	} else if r.Risk == "" {
		e.setRisk(r, "its end was reported late")
	}
	for _, rental := range e.book.Rentals(r.ID) {
		if m := e.machines[rental.Machine]; m != nil {
			e.giveBack(m)
			e.holdQuota(m, unit.Span{Start: e.now, End: e.book.Machine(r.ID, rental.Number).Span.End})
		}
	}
	if e.book.Close(r.ID); r.Spec.Cargo != nil {
		e.out.Effects = append(e.out.Effects, world.Clear{Job: r.ID})
	}
	delete(e.jobs, r.ID)

	for _, parent := range r.parents {
		if !parent.State.Final() {
			parent.children = slices.DeleteFunc(parent.children, func(child *record) bool { return child == r })
		}
	}
	for _, child := range r.children {
		switch child.waitsFor--; {
		case child.State.Final():
		case r.State == job.Done:
			e.enqueueAll(child, e.now)
			child.fleet.next = 0
			e.review(child, true)
			e.reconsider(child)
		default:
			e.stop(child, fmt.Sprintf("it waited for job %d, which ended as %s", r.ID, r.State))
		}
	}
	r.parents, r.children = nil, nil // or a long chain would stay in memory behind its last job
}
