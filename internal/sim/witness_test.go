package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// witness holds the invariants. It sees only what the hosts do and what is on disk, and shares no logic
// with the book.
type witness struct {
	*rig
	running  map[plan.GrantID]*execution
	attempts map[taskID][]job.Outcome // as they really ended
	finished map[job.ID]unit.Time     // on the server's clock
	saved    map[taskID]unit.Duration // the work that its last checkpoint really holds
	unlucky  map[job.ID]bool          // a task has failed, or has let down a plan that counted on its save
	givenUp  map[taskID]bool          // taken for lost, with no word from its host
	unheard  map[job.ID]bool          // has such a task
	faulty   bool                     // the world has not kept to its part
}

func newWitness(r *rig) *witness {
	return &witness{
		rig: r, running: map[plan.GrantID]*execution{}, attempts: map[taskID][]job.Outcome{},
		finished: map[job.ID]unit.Time{}, saved: map[taskID]unit.Duration{}, unlucky: map[job.ID]bool{}, givenUp: map[taskID]bool{}, unheard: map[job.ID]bool{},
	}
}

func (w *witness) require(holds bool, format string, args ...any) {
	if !holds {
		w.Helper()
		w.Fatalf("at %d: %s", w.clock(), fmt.Sprintf(format, args...))
	}
}

func (w *witness) succeeded(id job.ID, i int) bool {
	step := &w.disk.jobs[id].Job.Spec.Steps[i]
	for n := range step.Tasks() {
		if !slices.Contains(w.attempts[taskID{id, i, step.Index(n)}], job.Succeeded) {
			return false
		}
	}
	return true
}

func (w *witness) began(x *execution) {
	task, row := x.task(), w.disk.jobs[x.Job]
	w.require(w.disk.grants[x.ID] != nil && !row.Job.State.Final(), "task %v starts with no grant on disk", task)
	spec := row.Job.Spec
	step := &spec.Steps[x.Step]
	w.require(w.givenUp[task] || !slices.Contains(w.attempts[task], job.Succeeded), "task %v runs again after it was done", task)
	w.require(w.givenUp[task] || x.Tasks[0].Attempt == len(w.attempts[task])+1, "task %v calls its attempt %d after %v", task, x.Tasks[0].Attempt, w.attempts[task])
	w.require(w.faulty || w.clock() >= spec.Start, "task %v starts before %d", task, spec.Start)
	w.require(x.Hosts.Len()+len(x.Machines) == step.Nodes && x.Size.Covers(step.Need), "task %v has hosts %v of %v", task, x.Hosts, x.Size)
	for _, parent := range step.After {
		w.require(w.succeeded(x.Job, parent), "task %v starts before step %d is done", task, parent)
	}
	for _, parent := range spec.After {
		w.require(w.disk.jobs[parent].Job.State == job.Done, "task %v starts before job %d is done", task, parent)
	}
	w.require(x.Tasks[0].Worked <= w.saved[task] || w.unlucky[x.Job], "task %v is taken to have saved %v, and has %v", task, x.Tasks[0].Worked, w.saved[task])
	abreast := 1
	for _, other := range w.running {
		w.require(other.task() != task, "task %v runs twice at once", task)
		if other.Job == x.Job && other.Step == x.Step {
			abreast++
		}
	}
	w.require(abreast <= step.AtOnce(), "task %v is one of %d at once", task, abreast)
	w.running[x.ID] = x
	w.checkMachines(x)
	for host := range x.Hosts.All() {
		w.checkHost(host, nil)
	}
}

func (w *witness) enters(x *execution, phase Phase) {
	shared := x.Machines == nil && !w.site.Pools[w.site.Hosts[x.Hosts[0].Low].Pool].Exclusive
	w.require(phase != Paused || x.step().Interrupt == job.Pause && shared, "task %v may not be paused", x.task())
	if x.phase == Paused && phase == Running {
		for host := range x.Hosts.All() {
			w.checkHost(host, x)
		}
	}
}

func (w *witness) checkHost(host int, thawing *execution) {
	var used unit.Resources
	gpus := map[int]bool{}
	for _, x := range w.running {
		if rank := slices.Index(slices.Collect(x.Hosts.All()), host); rank >= 0 {
			if x.phase == Paused && x != thawing {
				used.CPUs -= x.Size.CPUs
			}
			if used = used.Plus(x.Size); x.GPUs != nil {
				for _, gpu := range x.GPUs[rank] {
					gpus[gpu] = true
				}
			}
		}
	}
	w.require(w.site.Pools[w.site.Hosts[host].Pool].Size.Covers(used), "host %d holds %v", host, used)
	w.require(len(gpus) == int(used.GPUs), "host %d has given a GPU twice", host)
}

func (w *witness) ended(x *execution, result job.Result) {
	outcome, row := result.Outcome, w.disk.jobs[x.Job].Job
	w.require(outcome != job.Interrupted || x.step().Interrupt.MayRunAgain(), "task %v may not be interrupted", x.task())
	switch {
	case result.Saved:
		w.kept(x, result.Ran)
	case x.Exposed && (outcome == job.Interrupted || outcome == job.Reclaimed): // nothing counted on it
	case outcome == job.Interrupted:
		countedOn := x.step().Trust || row.Progress[x.Step].Proved
		w.unlucky[x.Job] = w.unlucky[x.Job] || countedOn && w.disk.grants[x.ID].Cut == plan.Signal
	case outcome != job.Succeeded:
		w.unlucky[x.Job] = true
	}
	delete(w.running, x.ID)
	w.attempts[x.task()] = append(w.attempts[x.task()], outcome)
	w.finished[x.Job] = w.clock()
}

// kept notes a checkpoint that was made after an attempt had run for a time.
func (w *witness) kept(x *execution, ran unit.Duration) {
	w.saved[x.task()] = x.Tasks[0].Worked + x.Speed.Unscale(ran-x.works.Sub(x.began))
}

func (w *witness) checkAnswer(a world.Answer) {
	w.require(!a.Accepted || a.Job == 0 || w.disk.jobs[a.Job] != nil, "job %d is acknowledged, and not on disk", a.Job)
	w.require(a.Accepted || a.Err != nil || a.Reason != "" || len(a.Offers) > 0, "a refusal has no reason")
	if row := w.disk.jobs[a.Job]; row != nil && row.Job.Fleet != nil && a.Plan != nil {
		w.require(a.AtMost == row.Job.Spec.Budget, "job %d is told of a cap of %v, and is held to %v", a.Job, a.AtMost, row.Job.Spec.Budget)
	}
}

func (w *witness) checkRecords(records *world.Records) {
	for _, a := range records.Attempts {
		if a.Result.Detail != "" { // which simulated hosts never give
			w.givenUp[taskID{a.Job, a.Step, a.Task.Index}], w.unheard[a.Job] = true, true
		}
	}
	for _, row := range records.Jobs {
		old := w.disk.jobs[row.Job.ID]
		w.require(old == nil || !old.Job.State.Final(), "job %d changes after its end", row.Job.ID)
		w.require(old == nil || row.NewSpec || old.Job.DoneBy == row.Job.DoneBy, "the promise to job %d has moved", row.Job.ID)
	}
}

// checkGraphs checks that the steps which were left out of some records are as the disk already had them.
func (w *witness) checkGraphs(records *world.Records) {
	for _, row := range records.Jobs {
		if len(row.Job.Progress) > 1 && !row.Job.State.Final() {
			live, _ := w.engine.Explain(row.Job.ID)
			stored := w.disk.jobs[row.Job.ID]
			got, want := must(json.Marshal(stored)), must(json.Marshal(jobRow{&live.Job, live.Plan}))
			w.require(slices.Equal(got, want), "job %d is stored as %s, and is %s", row.Job.ID, got, want)
		}
	}
}

// checkPlans checks that each promise on disk has slots in time, and that all the slots fit together.
func (w *witness) checkPlans() {
	var slots []*plan.Segment
	for _, row := range inOrder(w.disk.jobs) {
		j := row.Job
		slots = append(slots, row.Plan.Segments...)
		if j.State.Final() || !j.Spec.Promised() || j.Risk != "" || j.Stopping {
			continue
		}
		booked := make([]int, len(j.Progress))
		for _, g := range w.disk.grants {
			if g.Job == j.ID && g.Cut != "" && len(g.Tasks) > 0 {
				booked[g.Step]--
			}
		}
		for _, s := range row.Plan.Segments {
			booked[s.Step] += s.Finishes()
			w.require(s.Span.End <= j.DoneBy, "job %d is booked until %d, and promised for %d", j.ID, s.Span.End, j.DoneBy)
		}
		for i := range booked {
			w.require(booked[i] == j.Unplaced(i), "job %d has %d slots for %d tasks", j.ID, booked[i], j.Unplaced(i))
		}
	}
	for _, s := range slots {
		w.checkRoom(max(s.Span.Start, w.clock()), slots)
	}
}

// checkRoom adds up what is booked and granted at one moment: by host in a shared pool, or else by pool.
func (w *witness) checkRoom(at unit.Time, slots []*plan.Segment) {
	used := map[int]unit.Resources{}
	take := func(host, nodes int, need unit.Resources) (fits bool) {
		pool := &w.site.Pools[w.site.Hosts[host].Pool]
		has := pool.Size
		if pool.Exclusive {
			host, need, has = pool.Hosts.Low, unit.Resources{CPUs: 1}, unit.Resources{CPUs: unit.CPUs(pool.Hosts.High - pool.Hosts.Low)}
		}
		used[host] = used[host].Plus(need.Times(nodes))
		return has.Covers(used[host])
	}
	for _, g := range w.disk.grants {
		for host := range g.Hosts.All() {
			if _, lost := w.backUp[host]; at < g.Span.End && !lost {
				take(host, 1, heldAt(at, g.Pauses, g.Size))
			}
		}
	}
	for _, s := range slots {
		for _, share := range s.Place {
			if host, own := w.site.HostNumber(share.Group); own && s.Span.Overlaps(at.For(1)) {
				need := heldAt(at, s.Pauses, w.disk.jobs[s.Job].Job.Spec.Steps[s.Step].Need)
				w.require(take(host, share.Nodes*s.Width, need), "at %d, host %d (or its pool) is overbooked", at, host)
			}
		}
	}
}

func heldAt(at unit.Time, pauses []unit.Span, need unit.Resources) unit.Resources {
	if slices.ContainsFunc(pauses, at.For(1).Overlaps) {
		need.CPUs = 0
	}
	return need
}

// checkSettled checks the end of a run: all is over, and the disk tells what really happened.
func (w *witness) checkSettled() {
	w.require(len(w.askers) == 0, "%d requests were never answered", len(w.askers))
	recorded := map[taskID][]job.Outcome{}
	for _, a := range w.disk.attempts {
		task := taskID{a.Job, a.Step, a.Task.Index}
		recorded[task] = append(recorded[task], a.Result.Outcome)
	}
	troubled := w.unlucky
	for task, outcomes := range w.attempts {
		// The disk may call lost whatever became of a task on a host that was cut off.
		w.require(w.givenUp[task] || slices.Equal(recorded[task], outcomes), "task %v ended as %v, and the disk says %v", task, outcomes, recorded[task])
	}
	for _, row := range inOrder(w.disk.jobs) {
		j, done := row.Job, true
		if !j.State.Final() {
			detail, _ := w.engine.Explain(j.ID)
			w.require(false, "job %d is still %s: %s\n%s\n%s", j.ID, j.State, cmp.Or(detail.Why, "no reason"), must(json.Marshal(j)), must(json.Marshal(j.Spec)))
		}
		for i := range j.Progress {
			done = done && w.succeeded(j.ID, i)
		}
		for _, parent := range j.Spec.After {
			troubled[j.ID] = troubled[j.ID] || troubled[parent]
		}
		w.require(done == (j.State == job.Done) || done && w.unheard[j.ID], "job %d is %s, though that all its tasks succeeded is %t", j.ID, j.State, done)
		if late := j.Spec.Promised() && w.finished[j.ID] > j.DoneBy; late && j.State == job.Done {
			w.require(w.faulty || troubled[j.ID], "the promise to job %d was broken, with nothing gone wrong", j.ID)
			w.require(j.Risk != "" || j.Finished <= j.DoneBy, "job %d was late, and no cause is given", j.ID)
		}
	}
	w.checkLedger()
	w.require(w.engine.Idle() && len(w.disk.grants)+len(w.hosts.executions) == 0, "something is left over")
}
