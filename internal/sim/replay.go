package sim

import (
	"fmt"
	"maps"
	"slices"

	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
	"charter/internal/world"
)

// progressEvery is how many jobs are submitted between two calls of a replay's progress function.
const progressEvery = 256

// replay is the scene in which a workload's jobs arrive, and nothing goes wrong.
type replay struct {
	*Result
	engine *engine.Engine
	hosts  *hosts
	now    unit.Time
	ids    []job.ID // by index in the workload; zero for a job that was not accepted
	index  []int    // in the workload, by id from 1
	inbox  []world.Event
}

// Replay runs a workload on a site, and changes neither. Starts and stops take all the time that the site
// books for them. progress, unless nil, is told now and then how many more jobs have been submitted.
func Replay(w *workload.Workload, s *site.Site, policies plan.Policies, progress func(jobs int)) *Result {
	r := &replay{
		Result: &Result{Workload: w, Site: s, Jobs: make([]JobResult, len(w.Jobs)), Runs: make([]Run, 0, len(w.Jobs))},
		engine: engine.New(s, policies, world.Records{}, 0),
		ids:    make([]job.ID, len(w.Jobs)),
	}
	r.hosts = newHosts(s, r)
	for next := 0; ; {
		if len(r.inbox) == 0 {
			r.now = min(r.hosts.next(), r.engine.Wake())
			if !r.engine.Idle() {
				r.now = min(r.now, r.hosts.clouds.nextNews())
			}
		}
		if next < len(w.Jobs) {
			r.now = min(r.now, w.Jobs[next].Submit)
		}
		if r.now == unit.Never {
			r.Overrides = r.engine.Overrides()
			r.Runs = slices.DeleteFunc(r.Runs, func(run Run) bool { return run.Phase == "" })
			r.settle()
			return r.Result
		}
		// Room that comes free at some moment is there for a job that arrives at that moment.
		r.hear()
		for ; next < len(w.Jobs) && w.Jobs[next].Submit == r.now; next++ {
			if r.submit(next); progress != nil && (next+1)%progressEvery == 0 {
				progress(progressEvery)
			}
		}
		for searched := true; searched; searched = r.carryOut() {
			r.engine.Advance(r.now)
		}
		r.hosts.advance(r.now)
	}
}

// settle takes the providers' bills, and the reasons of the jobs that were left waiting.
func (r *replay) settle() {
	for _, id := range slices.Sorted(maps.Keys(r.hosts.clouds.machines)) {
		if m := r.hosts.clouds.machines[id]; m.Billed {
			i := r.index[m.Job-1]
			r.Rented, r.Jobs[i].Cost = append(r.Rented, Rented{m.Machine, i}), r.Jobs[i].Cost+m.Spent(unit.Never)
		}
	}
	for i, id := range r.ids {
		if id != 0 && !r.Jobs[i].State.Final() {
			detail, _ := r.engine.Explain(id)
			r.Jobs[i].Reason = detail.Why
		}
	}
}

// hear gives the engine all that the hosts have to say by now.
func (r *replay) hear() {
	r.hosts.advance(r.now)
	for _, event := range r.inbox {
		r.engine.Step(r.now, event)
	}
	r.inbox = r.inbox[:0]
	r.hosts.clouds.publish(func(news world.Event) { r.engine.Step(r.now, news) })
}

// submit asks for a job, and waits for the answer, which takes no virtual time.
func (r *replay) submit(i int) {
	j := &r.Workload.Jobs[i]
	request := world.Submit{Ticket: world.Ticket(i), Spec: &j.Spec}
	if len(j.After) > 0 || r.Site.Grace > 0 {
		r.carryOut() // for the states of parents that have just ended
		request.Spec, request.Settled = r.complete(j)
	}
	if at := slices.Index(request.Spec.After, 0); at >= 0 {
		r.Jobs[i] = JobResult{Reason: fmt.Sprintf("it waits for %s, which was refused", r.Workload.Jobs[j.After[at]].Name)}
		return
	}
	r.engine.Step(r.now, request)
	r.carryOut()
}

// complete adds to a job's spec what the server would: the site's grace, and the ids of its parents.
func (r *replay) complete(j *workload.Job) (*job.Spec, map[job.ID]job.State) {
	spec, settled := j.Spec, map[job.ID]job.State{}
	spec.Steps = slices.Clone(spec.Steps)
	for i := range spec.Steps {
		spec.Steps[i].Grace = r.Site.Grace
	}
	for _, parent := range j.After {
		spec.After = append(spec.After, r.ids[parent])
		if state := r.Jobs[parent].State; state.Final() {
			settled[r.ids[parent]] = state
		}
	}
	return &spec, settled
}

// carryOut does what the engine wants, until it wants no more. It reports whether that took a search.
func (r *replay) carryOut() (searched bool) {
	for ; ; searched = true {
		out := r.engine.Take()
		for i := range out.Answers {
			r.note(&out.Answers[i])
		}
		for _, row := range out.Records.Jobs {
			result := &r.Jobs[r.index[row.Job.ID-1]]
			if result.State, result.Reason = row.Job.State, row.Job.Reason; result.State == job.Cancelled {
				result.Reason = "a job that it waits for was not done" // the engine's words name it by an id of its own
			}
		}
		for _, effect := range out.Effects {
			r.hosts.do(effect)
		}
		if len(out.Searches) == 0 {
			return searched
		}
		for _, search := range slices.Clone(out.Searches) {
			r.engine.Step(r.now, search())
		}
	}
}

func (r *replay) note(answer *world.Answer) {
	i := int(answer.Ticket)
	switch {
	case answer.Err != nil:
		r.Jobs[i].Reason = answer.Err.Error()
	case answer.Accepted:
		r.ids[i], r.index, r.Jobs[i].DoneBy = answer.Job, append(r.index, i), answer.DoneBy
		r.Rescheduled += answer.Moved
	default:
		r.Jobs[i].Reason = answer.Reason
	}
}

func (r *replay) fate(g *plan.Grant, _ job.Task) (unit.Duration, int) {
	return r.Workload.Jobs[r.index[g.Job-1]].Actual[g.Step], 0
}

func (r *replay) lag(booked unit.Duration) unit.Duration { return booked }

// report leaves out that a task has begun, which only a user who looks, a restarted server or a checkpoint policy
// needs to know.
func (r *replay) report(x *execution, event world.Event) {
	if _, began := event.(world.Began); !began || x.Exposed {
		r.inbox = append(r.inbox, event)
	}
}

func (r *replay) tell(_ *Machine, event world.Event) { r.inbox = append(r.inbox, event) }

func (r *replay) launches(_ *Machine, boot unit.Duration) launchFate { return launchFate{boot: boot} }

func (r *replay) saves(*plan.Grant) (bool, unit.Duration) { return true, 0 }

func (r *replay) enters(x *execution, phase Phase) {
	if x.phase != "" {
		run := &r.Runs[x.row]
		// Of what takes no time, only a task that ends by itself is worth a row.
		if run.Span.End = r.hosts.now; run.Span.Length() == 0 && (phase != "" || x.signalled) {
			run.Phase = ""
		}
	}
	if phase == Paused {
		r.Interruptions++
	}
	if phase != "" {
		x.row = len(r.Runs)
		r.Runs = append(r.Runs, Run{
			Job: r.index[x.Job-1], Step: x.Step, Phase: phase, Hosts: r.numbers(x), CPUs: x.Size.CPUs, Span: unit.Span{Start: r.hosts.now},
		})
	}
}

// numbers returns a grant's hosts, or else its machines as the result numbers them.
func (r *replay) numbers(x *execution) ranges.Set {
	numbers := x.Hosts
	for _, id := range x.Machines {
		numbers.Add(ranges.Range{Low: r.number(id), High: r.number(id) + 1})
	}
	return numbers
}

func (r *replay) saved(x *execution, _ world.Saved) { x.kept = r.hosts.now }

func (r *replay) began(*execution) {}

func (r *replay) ended(x *execution, result job.Result) {
	if r.Jobs[r.index[x.Job-1]].Finish = r.hosts.now; result.Outcome != job.Interrupted && result.Outcome != job.Reclaimed {
		return
	}
	if result.Span.Length() > 0 {
		r.Interruptions++
	}
	if !result.Saved {
		r.wasted += float64(float64(x.Size.CPUs) * float64(x.step().Nodes) * seconds(max(0, r.hosts.now.Sub(max(x.works, x.kept)))))
	}
}
