package engine

import (
	"cmp"
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// grant is a plan.Grant that has not been released.
type grant struct {
	plan.Grant
	job                       *record
	at                        int // its index in job.grants
	dirty, released, misfired bool
	cannotSave                bool      // a save that was ordered gave no checkpoint
	saveAt                    unit.Time // when the checkpoint policy is next asked about it
	used                      bool      // a task has been heard of
}

// start grants a slot to a step's next tasks, along with the rest of a change, if the checker agrees.
func (e *Engine) start(r *record, i int, slot *plan.Segment, change plan.Change) bool {
	slot.Job, slot.Step, slot.Width, slot.Rounds, slot.Grant = r.ID, i, 1, 1, e.lastGrant+1
	if change.Add = append(change.Add, slot); e.book.Commit(e.now, change) != nil {
		return false
	}
	e.lastGrant++
	c := e.book.CostsIn(slot)
	g := &grant{job: r, Grant: plan.Grant{ID: slot.Grant, Job: r.ID, Step: i, StartBy: slot.Span.Start.Add(c.Start), Stage: c.Stage, Restore: c.Restore}}
	g.Span, g.Piece, g.Speed = slot.Span, slot.Piece, c.Speed
	g.Tasks = r.draw(i, e.batch(r, i, g))
	g.Saved, g.Since = g.Tasks[0].Worked, slot.Span.Start.Add(c.Lead(g.Tasks[0].Worked))
	r.Progress[i].Running++
	if slot.Place.Rented() {
		e.board(&g.Grant, slot.Place, &r.Spec.Steps[i])
	} else {
		e.hosts.assign(&g.Grant, e.book.Room.Layout, slot.Place, &r.Spec.Steps[i], r.steps[i].savedOn)
	}
	if slot.Place.Rented() || e.site.Pools[e.site.Hosts[g.Hosts[0].Low].Pool].Driver != site.LocalDriver {
		g.Curfew = g.Span.End
	}
	e.launch(g)
	e.touchGrant(g)
	e.settle(r)
	return true
}

// launch takes a grant into memory, and orders it started.
func (e *Engine) launch(g *grant) {
	r := g.job
	g.at, r.grants = len(r.grants), append(r.grants, g)
	r.steps[g.Step].grants++
	e.grants[g.ID] = g
	e.out.Effects = append(e.out.Effects, world.Start{Grant: g.Grant, Spec: r.Spec})
}

// maxBatch bounds the size of a grant's row.
const maxBatch = 512

// batch returns how many tasks to put in a grant. It is more than one only for tasks that have proved so
// short that the wait for the disk would show. A wrong guess costs little: the runner starts nothing
// after StartBy, and hands the rest back.
func (e *Engine) batch(r *record, i int, g *grant) int {
	step, p := &r.Spec.Steps[i], &r.Progress[i]
	if p.Done == 0 || step.Nodes > 1 || step.Image != nil {
		return 1
	}
	if step.Interrupt == job.Pause || step.Interrupt != job.Never && r.Booked() || g.From > 0 {
		return 1 // its plan counts on which task runs, and since when
	}
	if waiting := e.book.Waiting(r.ID, i); len(waiting) > 0 && waiting[0].Span.Start <= g.StartBy.Add(g.Stage+e.site.Stop) {
		return 1 // a slot would come up before the task for it is handed back
	}
	fit := int(e.site.Start / 8 / max(r.steps[i].pace, unit.Millisecond))
	fair := r.Waiting(i) / (2 * (p.Running + 1))
	return max(1, min(fit, fair, p.Done, maxBatch))
}

// draw takes a step's next n tasks.
func (r *record) draw(i, n int) []job.Task {
	p := &r.Progress[i]
	again := min(n, len(p.Again))
	tasks := append(make([]job.Task, 0, n), p.Again[:again]...)
	for p.Again = p.Again[again:]; len(tasks) < n; p.Drawn++ {
		tasks = append(tasks, job.Task{Index: r.Spec.Steps[i].Index(p.Drawn), Attempt: 1})
	}
	return tasks
}

// find returns a grant and where a task is in it. A report that comes a second time finds nothing.
func (e *Engine) find(id plan.GrantID, index int) (*grant, int) {
	if g := e.grants[id]; g != nil {
		if at := slices.IndexFunc(g.Tasks, func(t job.Task) bool { return t.Index == index }); at >= 0 {
			return g, at
		}
	}
	return nil, -1
}

func (e *Engine) began(ev world.Began) {
	if g, at := e.find(ev.Grant, ev.Task); at == 0 {
		if g.Began = ev.At; g.Exposed && !g.used {
			if g.Since = min(ev.At, e.now); g.Saved > 0 {
				g.Since = g.Since.Add(g.Restore)
			}
			if g.job.rides() {
				g.job.ride.wasted = 0
			}
			e.review(g.job, false)
		}
		e.noteStaged(g, true)
		for host := range g.Hosts.All() {
			delete(e.hosts.misfires, host)
		}
		e.touchGrant(g)
	}
}

// noteStaged records whether a grant's host has what its array needs, so that later slots there can be warm.
func (e *Engine) noteStaged(g *grant, staged bool) {
	r := g.job
	if g.used = true; !r.Booked() || g.Hosts.Len() != 1 || r.Spec.Steps[g.Step].Tasks() == 1 || e.book.Costs(r.ID, g.Step).Stage == 0 {
		return
	}
	p, host := &r.Progress[g.Step], e.site.Hosts[g.Hosts[0].Low].Name
	switch i, found := slices.BinarySearch(p.Staged, host); {
	case staged && !found:
		p.Staged = slices.Insert(p.Staged, i, host)
	case !staged && found:
		p.Staged = slices.Delete(p.Staged, i, i+1)
	}
	e.touchStep(r, g.Step)
}

func (e *Engine) ended(ev world.Ended) {
	g, at := e.find(ev.Grant, ev.Task)
	if g == nil {
		return
	}
	r, i, task := g.job, g.Step, g.Tasks[at]
	if ev.Result.Outcome == job.Interrupted && g.Abandoned != 0 {
		ev.Result.Outcome = job.Lost
	}
	switch ev.Result.Outcome {
	case job.Succeeded:
		e.noteStaged(g, true)
	case job.Interrupted:
		e.interrupted(g, ev.Result)
	}
	if ev.Result.Outcome == job.Reclaimed && g.Exposed {
		e.shun(g)
	}
	kept := task
	if at == 0 {
		kept.Worked, g.Saved = max(task.Worked, g.Saved), 0
	}
	e.keep(g, g.Tasks[at+1:], g.Tasks[:at])
	g.Began, r.steps[i].pace = 0, ev.Result.Span.Length()
	e.out.Records.Attempts = append(e.out.Records.Attempts, world.Attempt{Job: r.ID, Step: i, Task: task, Hosts: g.Hosts, Machines: g.Machines, Result: ev.Result})

	step, p := &r.Spec.Steps[i], &r.Progress[i]
	switch outcome := ev.Result.Outcome; {
	case outcome == job.Succeeded:
		if r.fleet.ended++; r.Fleet != nil && !task.Resumed {
			e.learn(g, ev.Result.Span.Length())
		}
		e.count(r, i, &p.Done, 1)
	case outcome == job.Stopped || r.Stopping:
		e.count(r, i, &p.Cancelled, 1)
		e.dropDependents(r, i)
	case outcome == job.Interrupted:
		r.steps[i].savedOn = g.Hosts
		e.putBack(r, i, "a task made way, and did not save its work in time", resumed(step, kept))
	case (outcome == job.Lost || outcome == job.Reclaimed) && step.Interrupt.MayRunAgain():
		e.putBack(r, i, "a task was "+string(outcome), resumed(step, kept))
	case task.Retried < step.Retries:
		e.putBack(r, i, "a task is being retried", resumed(step, job.Task{Index: task.Index, Attempt: task.Attempt, Retried: task.Retried + 1}))
	default:
		r.Reason = cmp.Or(r.Reason, describeFailure(r.Spec, i, task, ev.Result))
		e.count(r, i, &p.Failed, 1)
		e.dropDependents(r, i)
	}
}

// resumed returns a task's next attempt.
func resumed(step *job.Step, task job.Task) job.Task {
	task.Attempt, task.Resumed = task.Attempt+1, step.Interrupt == job.Checkpoint
	return task
}

func describeFailure(spec *job.Spec, i int, task job.Task, result job.Result) string {
	what := string(result.Outcome)
	if result.Outcome == job.Errored {
		what = fmt.Sprintf("exit code %d", result.ExitCode)
	}
	if result.Detail != "" {
		what += ": " + result.Detail
	}
	if spec.Steps[i].Array != nil {
		what = fmt.Sprintf("task %d: %s", task.Index, what)
	}
	if len(spec.Steps) > 1 {
		what = fmt.Sprintf("step %s: %s", spec.Steps[i].Name, what)
	}
	return what
}

// keep leaves some tasks in a grant, and puts back others, which never started.
func (e *Engine) keep(g *grant, kept, unstarted []job.Task) {
	if len(g.Tasks) > 0 && len(kept) == 0 {
		if g.job.Progress[g.Step].Running--; g.job.Spec.Steps[g.Step].Interrupt != job.Never {
			e.mark(g, plan.Over)
		}
	}
	g.Tasks = kept
	e.touchGrant(g)
	e.touchStep(g.job, g.Step)
	if len(unstarted) > 0 {
		e.putBack(g.job, g.Step, "a task could not be started in its slot", unstarted...)
	}
}

// putBack makes tasks wait for another grant. cause is what to blame if that endangers a promise.
func (e *Engine) putBack(r *record, i int, cause string, tasks ...job.Task) {
	p := &r.Progress[i]
	if p.Again = append(p.Again, tasks...); r.Stopping {
		e.dropWaiting(r, i)
		return
	}
	if r.Booked() {
		e.book.Trim(r.ID, i)
	}
	e.requeue(r, i)
	e.lacking, e.freed = append(e.lacking, lack{r, cause}), true
}

func (e *Engine) closed(ev world.Closed) {
	if g, at := e.find(ev.Grant, ev.Last); g != nil {
		e.keep(g, g.Tasks[:at+1], g.Tasks[at+1:])
	}
}

func (e *Engine) released(ev world.Released) {
	g := e.grants[ev.Grant]
	if g == nil {
		return
	}
	r, i := g.job, g.Step
	if g.Warm && !g.used {
		e.noteStaged(g, false) // its host may have lost what was staged
	}
	e.keep(g, nil, g.Tasks)
	g.released = true
	delete(e.grants, g.ID)
	last := len(r.grants) - 1
	r.grants[g.at], r.grants[last].at = r.grants[last], g.at
	r.grants = slices.Delete(r.grants, last, last+1)
	r.steps[i].grants--

	held := e.book.Release(g.ID)
	e.freed, e.loose = true, e.loose || e.now < held.End
	if !e.book.WarmsUp(r.ID, i) {
		e.disturb("a host could not be staged")
	}
	if e.review(r, e.now < held.End); r.ride != nil {
		r.ride.news++
	}
	e.markGPUs(&g.Grant, (*ranges.Set).Remove)
	if e.hosts.vacate(&g.Grant); g.GPUs != nil && e.hosts.usedOutside(g.Hosts) {
		e.disturb("others are using a host's GPUs") // perhaps one of these
	}
	e.out.Effects = append(e.out.Effects, world.Forget{Grant: g.ID})
	if r.Waiting(i) > 0 && !r.steps[i].entry.Queued() {
		e.requeue(r, i)
	}
	if r.stepDone(i) {
		e.unblock(r, i)
	}
	e.settle(r)
}
