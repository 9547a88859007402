package sim

import (
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// Result is what happened in a replay.
type Result struct {
	Workload *workload.Workload
	Site     *site.Site
	Jobs     []JobResult // as in the workload
	Runs     []Run       // in order of start
	Rented   []Rented    // in order of launch

	Overrides, Rescheduled, Interruptions int
	wasted                                float64 // CPU time of runs whose work was lost
}

// JobResult is what became of a job.
type JobResult struct {
	State  job.State // empty if it was refused
	Reason string    // why it was refused, or was not done
	DoneBy unit.Time // zero for a best-effort job
	Finish unit.Time // of its last run
	Cost   unit.Money
}

// Rented is a machine that was launched.
type Rented struct {
	ledger.Machine
	For int // its job's index in the workload
}

// number returns a rented machine's number in a Run. Own hosts come first.
func (r *Result) number(id ledger.MachineID) int { return len(r.Site.Hosts) + int(id) - 1 }

// Refused reports whether the job was never accepted.
func (j *JobResult) Refused() bool { return j.State == "" }

// Phase is what a task is doing on its hosts.
type Phase string

// The phases.
const (
	Staging   Phase = "stage"
	Restoring Phase = "restore"
	Running   Phase = "run"
	Paused    Phase = "paused"
	Saving    Phase = "save"
)

// Run is an unbroken stretch of one task in one phase.
type Run struct {
	Job, Step int // indexes in the workload
	Phase     Phase
	Hosts     ranges.Set
	CPUs      unit.CPUs // held on each host
	Span      unit.Span
}

// Summary is the figures by which schedules are compared. Times are in seconds.
type Summary struct {
	Jobs     int `json:"jobs"`
	Done     int `json:"done"`
	Refused  int `json:"refused"`
	Failed   int `json:"failed"` // accepted, and not done
	Promised int `json:"promised"`
	Late     int `json:"late"`

	Makespan    float64 `json:"makespan"`    // from the first submit to the last finish
	Utilisation float64 `json:"utilisation"` // the share of all CPU time, rented or in the makespan, that did work which was kept
	MeanWait    float64 `json:"mean_wait"`   // from when a job might first have started to when it did
	WorstWait   float64 `json:"worst_wait"`
	Slowdown    float64 `json:"slowdown"` // the mean of (wait + run) / run, bounded

	Rented int     `json:"rented"` // machines
	Cost   float64 `json:"cost"`   // in dollars

	Rescheduled   int `json:"rescheduled"` // how often a job's plan was changed to admit another
	Interruptions int `json:"interruptions"`
	Overrides     int `json:"overrides"`
}

// slowdownFloor is how long a shorter job counts as, so that the shortest do not swamp the mean.
const slowdownFloor = 10 * unit.Second

// Summary works out the figures.
func (r *Result) Summary() Summary {
	s := Summary{Jobs: len(r.Jobs), Overrides: r.Overrides, Rescheduled: r.Rescheduled, Interruptions: r.Interruptions}
	for i := range r.Jobs {
		switch j := &r.Jobs[i]; {
		case j.Refused():
			s.Refused++
		case j.State == job.Done:
			s.Done++
		default:
			s.Failed++
		}
		if j := &r.Jobs[i]; j.DoneBy != 0 {
			if s.Promised++; j.Finish > j.DoneBy {
				s.Late++
			}
		}
	}
	var cost unit.Money
	for i := range r.Jobs {
		cost += r.Jobs[i].Cost
	}
	if s.Rented, s.Cost = len(r.Rented), float64(cost)/float64(unit.Dollar); len(r.Runs) > 0 {
		r.measureWaits(&s)
		r.measureUse(&s)
	}
	return s
}

func (r *Result) measureWaits(s *Summary) {
	seen, started := make([]bool, len(r.Jobs)), 0.0
	for i := range r.Runs {
		run := &r.Runs[i]
		if seen[run.Job] || run.Phase == Staging {
			continue
		}
		seen[run.Job] = true
		started++
		j := &r.Workload.Jobs[run.Job]
		ready := max(j.Submit, j.Spec.Start)
		for _, parent := range j.After {
			ready = max(ready, r.Jobs[parent].Finish)
		}
		wait, length := run.Span.Start.Sub(ready), r.Jobs[run.Job].Finish.Sub(run.Span.Start)
		s.MeanWait += seconds(wait)
		s.WorstWait = max(s.WorstWait, seconds(wait))
		s.Slowdown += max(1, float64(wait+length)/float64(max(length, slowdownFloor)))
	}
	s.MeanWait /= started
	s.Slowdown /= started
}

func (r *Result) measureUse(s *Summary) {
	var last unit.Time
	var held, capacity float64
	for i := range r.Runs {
		run := &r.Runs[i]
		if last = max(last, run.Span.End); run.Phase != Running {
			continue
		}
		// The conversion keeps processors that can fuse a product with a sum from rounding otherwise.
		held += float64(float64(run.CPUs) * float64(run.Hosts.Len()) * seconds(run.Span.Length()))
	}
	for _, pool := range r.Site.Pools {
		capacity += float64(pool.Size.CPUs * unit.CPUs(pool.Hosts.High-pool.Hosts.Low))
	}
	rented := 0.0
	for i := range r.Rented {
		rented += float64(float64(r.Rented[i].Size.CPUs) * seconds(r.Rented[i].Life.Length()))
	}
	if s.Makespan = seconds(last.Sub(r.Workload.Jobs[0].Submit)); s.Makespan > 0 {
		s.Utilisation = (held - r.wasted) / (float64(capacity*s.Makespan) + rented)
	}
}

func seconds(d unit.Duration) float64 { return float64(d) / float64(unit.Second) }
