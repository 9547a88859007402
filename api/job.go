package api

import "time"

// State is where a job is in its life.
type State string

// The states of a job. The last three are final.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Final reports whether nothing more will happen to a job in this state.
func (s State) Final() bool { return s == Done || s == Failed || s == Cancelled }

// Job is an accepted request, and how far it has come.
type Job struct {
	ID        int64      `json:"id"`
	Name      string     `json:"name,omitempty"`
	State     State      `json:"state" enum:"waiting,running,done,failed,cancelled"`
	Stopping  bool       `json:"stopping,omitempty" doc:"Cancelled, and waiting for its tasks to stop."`
	Reason    string     `json:"reason,omitempty" doc:"Why it failed or was cancelled."`
	Cost      float64    `json:"cost" doc:"So far, in dollars. Owned hosts cost 0."`
	Pretended bool       `json:"pretended,omitempty" doc:"Its money is that of a rehearsal: nobody is billed."`
	Tasks     TaskCounts `json:"tasks"`

	Kind      string    `json:"kind" enum:"best-effort,immediate,reservation,deadline"`
	Submitted time.Time `json:"submitted"`
	Start     time.Time `json:"start,omitzero" doc:"Nothing runs before then."`
	Deadline  time.Time `json:"deadline,omitzero"`
	DoneBy    time.Time `json:"done_by,omitzero" doc:"The promise; absent for a best-effort job."`
	Risk      string    `json:"risk,omitempty" doc:"Why the promise may not be, or was not, kept."`
	Finished  time.Time `json:"finished,omitzero"`
	Budget    float64   `json:"budget,omitempty" doc:"In dollars."`
	Goal      string    `json:"goal,omitempty" enum:"cheapest,soonest" doc:"Absent with no budget, as are arch and burstable."`
	Arch      string    `json:"arch,omitempty"`
	Burstable bool      `json:"burstable,omitempty"`
	MaxPrice  float64   `json:"max_price,omitempty" doc:"Its own bid for a spot machine, in dollars an hour."`

	Work          // of a graph, only the outputs
	StepCount int `json:"step_count,omitempty" doc:"Absent unless the job is a graph."`

	Dir    string  `json:"dir" doc:"For display, like command."`
	After  []int64 `json:"after,omitempty"`
	Cargo  *Cargo  `json:"cargo,omitempty" doc:"Absent if the folder does not travel."`
	Notify string  `json:"notify,omitempty"`
}

// Evidence is the ground for believing that a job's tasks can checkpoint.
type Evidence string

// The kinds of evidence.
const (
	Unproved Evidence = "unproved" // so they are planned as if they would restart
	Trusted  Evidence = "trusted"  // the job or the site says to believe it
	Proved   Evidence = "proved"   // one has saved its state, or has said that it restored it
)

// TaskCounts says where a job's tasks are. The other counts add up to Total.
type TaskCounts struct {
	Total     int `json:"total"`
	Waiting   int `json:"waiting"`
	Running   int `json:"running"`
	Done      int `json:"done"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// Resources is what a host has, or what a task needs on each of its hosts.
type Resources struct {
	CPUs        float64 `json:"cpus"`
	MemoryBytes int64   `json:"memory_bytes,omitempty"`
	GPUs        int64   `json:"gpus,omitempty"`
	GPUType     string  `json:"gpu_type,omitempty"`
}

// JobDetail is a job with all that is known of it.
type JobDetail struct {
	Job
	Why         string  `json:"why,omitempty" doc:"Why it waits."`
	NeedsBudget float64 `json:"needs_budget,omitempty" doc:"Of a job whose money does not cover the tasks that are left: the budget that would, in dollars."`
	Steps       []Step  `json:"steps,omitempty" doc:"Absent unless the job is a graph."`
	Prospect
	Running   []RunningTask `json:"running,omitempty"`
	Transfers []Transfer    `json:"transfers,omitempty" doc:"Those in progress."`
	ExitCode  *int          `json:"exit_code,omitempty" doc:"Of a finished job: 0 if it is done, else the code of the first task whose last attempt failed, or 1 if there is no such code."`
	AttemptPage
}

// RunningTask is a task that holds hosts.
type RunningTask struct {
	Step    int       `json:"step,omitempty" doc:"Its index in a graph."`
	Task    int       `json:"task" doc:"Its index in the array; 0 if the job is not one."`
	Attempt int       `json:"attempt" doc:"From 1."`
	Hosts   []string  `json:"hosts" doc:"By rank."`
	GPUs    [][]int   `json:"gpus,omitempty" doc:"For each rank, which of its host's GPUs."`
	Began   time.Time `json:"began,omitzero" doc:"Absent while it is being started."`
	State   string    `json:"state" enum:"starting,running,paused,leaving" doc:"A task is leaving once it has been told to make way."`
	Piece
}

// Attempt is one try at a task that has ended.
type Attempt struct {
	Step            int       `json:"step,omitempty" doc:"Its index in a graph."`
	Task            int       `json:"task" doc:"Its index in the array; 0 if the job is not one."`
	Attempt         int       `json:"attempt" doc:"From 1."`
	Hosts           []string  `json:"hosts" doc:"By rank."`
	Outcome         string    `json:"outcome" doc:"done, failed, out-of-time, out-of-memory, cancelled, interrupted, reclaimed or lost."`
	ExitCode        int       `json:"exit_code" doc:"As a shell gives it: 128+N for signal N. -1 if unknown."`
	Detail          string    `json:"detail,omitempty"`
	Began           time.Time `json:"began,omitzero"`
	Ended           time.Time `json:"ended,omitzero"`
	CPUSeconds      float64   `json:"cpu_seconds"`
	PeakMemoryBytes int64     `json:"peak_memory_bytes"`

	RanSeconds float64 `json:"ran_seconds,omitempty" doc:"If interrupted: for how long it had run."`
	Saved      bool    `json:"saved,omitempty" doc:"If interrupted: it wrote to its checkpoint folder after the signal."`
	Killed     bool    `json:"killed,omitempty" doc:"If interrupted: it did not leave by itself, so its work since the last save is lost."`
}

// AttemptPage is some of a job's attempts, in the order in which they ended.
type AttemptPage struct {
	Attempts     []Attempt `json:"attempts"`
	NextAttempts string    `json:"next_attempts,omitempty" doc:"The cursor for more attempts; absent on the last page."`
}

// ListQuery selects jobs. With no States, no Name and not All, it selects every unfinished job and the
// 20 that finished last.
type ListQuery struct {
	States []State
	Name   string
	All    bool
	Limit  int    // the most jobs in a page; zero for the server's default
	Cursor string // JobPage.Next of the page before
}

// JobPage is some jobs, newest first.
type JobPage struct {
	Jobs []Job  `json:"jobs"`
	Next string `json:"next,omitempty" doc:"The cursor for more jobs; absent on the last page."`
}
