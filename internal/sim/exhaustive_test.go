package sim

import (
	"math/rand/v2"
	"testing"

	"charter/internal/job"
	"charter/internal/policy"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// In a small case every time is a whole number of ticks, and a save and a restore take one each.
const (
	tick       = unit.Minute
	smallHosts = 4
	smallJobs  = 7
)

type smallJob struct {
	nodes, length, start, deadline int
	checkpoints                    bool
}

// smallState is where each job stands at the edge of a tick.
type smallState [smallJobs]struct {
	done, saved int8
	on          bool // it holds its hosts, and could go on working
}

// exhaustive tries, at every tick, everything that each job could do in it.
type exhaustive struct {
	jobs   []smallJob
	failed map[[2]any]bool
}

func (x *exhaustive) feasible(t int, s smallState) bool {
	left := false
	for i, j := range x.jobs {
		work := j.length - int(s[i].done)
		if left = left || work > 0; work > 0 && max(t, j.start)+work > j.deadline {
			return false
		}
	}
	if key := [2]any{t, s}; left && !x.failed[key] {
		x.failed[key] = true
		return x.choose(t, 0, smallHosts, s)
	}
	return !left
}

// choose decides what job i and those after it do in tick t, on the hosts that are left.
func (x *exhaustive) choose(t, i, hosts int, s smallState) bool {
	if hosts < 0 || i == len(x.jobs) {
		return hosts >= 0 && x.feasible(t+1, s)
	}
	j, now := x.jobs[i], s[i]
	try := func(nodes int, done, saved int8, on bool) bool {
		s[i].done, s[i].saved, s[i].on = done, saved, on
		return x.choose(t, i+1, hosts-nodes, s)
	}
	switch {
	case int(now.done) == j.length || t < j.start:
		return try(0, now.done, now.saved, false)
	case !now.on && now.saved > 0:
		return try(j.nodes, now.done, now.saved, true) || try(0, now.done, now.saved, false) // restore, or wait
	case !now.on:
		return try(j.nodes, 1, 0, true) || try(0, 0, 0, false) // begin, or wait
	}
	return try(j.nodes, now.done+1, now.saved, true) || // work, save, or be killed
		j.checkpoints && (try(j.nodes, now.done, now.done, false) || try(0, now.saved, now.saved, false))
}

func drawSmall(random *rand.Rand) (*workload.Workload, []smallJob) {
	w, submit := new(workload.Workload), 0
	var jobs []smallJob
	for range smallJobs {
		submit += random.IntN(3)
		j := smallJob{nodes: 1 + random.IntN(smallHosts), length: 1 + random.IntN(6), start: submit + random.IntN(4), checkpoints: random.IntN(3) > 0}
		j.deadline = j.start + j.length + random.IntN(2*j.length+3)
		step := job.Step{Nodes: j.nodes, Need: unit.Resources{CPUs: unit.CPU}, Limit: tick.Times(j.length), Interrupt: job.Never}
		if j.checkpoints {
			step.Interrupt = job.Checkpoint
		}
		spec := job.Spec{Kind: job.Deadline, Start: unit.Time(tick.Times(j.start)), Deadline: unit.Time(tick.Times(j.deadline)), Steps: []job.Step{step}}
		jobs = append(jobs, j)
		w.Jobs = append(w.Jobs, workload.Job{Submit: unit.Time(tick.Times(submit)), Spec: spec, Actual: []unit.Duration{step.Limit}})
	}
	return w, jobs
}

// couldAccept reports whether any schedule at all would have kept every promise and taken job n too.
func couldAccept(r *Result, jobs []smallJob, n int) bool {
	var s smallState
	now := r.Workload.Jobs[n].Submit
	for _, run := range r.Runs {
		if run.Span.Start >= now {
			break
		}
		j := &s[run.Job]
		switch j.on = run.Span.End >= now; run.Phase {
		case Saving:
			j.saved, j.on = j.done, false
		case Running:
			j.done = j.saved + int8(min(now, run.Span.End).Sub(run.Span.Start)/tick)
		default:
			j.done = j.saved
		}
	}
	for i := range n {
		if r.Jobs[i].Refused() {
			s[i].done = int8(jobs[i].length)
		} else if !s[i].on && int(s[i].done) < jobs[i].length {
			s[i].done = s[i].saved
		}
	}
	x := exhaustive{jobs: jobs[:n+1], failed: map[[2]any]bool{}}
	return x.feasible(int(unit.Duration(now)/tick), s)
}

// TestAgainstAnExhaustiveSearch logs how often each policy refuses a job for which there was a plan.
func TestAgainstAnExhaustiveSearch(t *testing.T) {
	t.Parallel()
	s := site.Uniform(smallHosts, unit.Resources{CPUs: unit.CPU})
	s.Save, s.Restore, s.Margin = tick, tick, site.Margin{}
	for _, name := range policy.Names()["admission"] {
		accepted, refused, missed := 0, 0, 0
		for seed := range 10 * *seeds {
			w, jobs := drawSmall(rand.New(rand.NewPCG(seed, 0)))
			r := Replay(w, s, must(policy.Choose(map[string]string{"admission": name})), nil)
			for n := range jobs {
				switch possible := couldAccept(r, jobs, n); {
				case !r.Jobs[n].Refused() && !possible:
					t.Fatalf("seed %d: %s accepts job %d, for which the search finds no plan", seed, name, n)
				case !r.Jobs[n].Refused():
					accepted++
				case possible:
					missed++
				default:
					refused++
				}
			}
		}
		share := float64(missed) / float64(accepted+missed)
		t.Logf("%-13s accepts %d, rightly refuses %d, and misses %d (%.2f%% of those that had a plan)", name, accepted, refused, missed, 100*share)
		if name == policy.Defaults()["admission"] && share > 0.01 {
			t.Errorf("the default misses more than 1%%")
		}
	}
}
