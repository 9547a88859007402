// Package job defines what users ask for (Spec), and how far it has come (Job).
package job

import "charter/internal/unit"

// ID numbers jobs from 1, in order of acceptance.
type ID int64

// Kind says what a job is promised.
type Kind string

// The four kinds of job.
const (
	BestEffort  Kind = "best-effort" // no promise: it queues
	Immediate   Kind = "immediate"   // starts now
	Reservation Kind = "reservation" // starts at Spec.Start
	Deadline    Kind = "deadline"    // is done by Spec.Deadline
)

// Goal says what a job's budget is for.
type Goal string

// The goals.
const (
	Cheapest Goal = "cheapest" // to meet the deadline, and no more
	Soonest  Goal = "soonest"
)

// AnyArch lets a job run on machines of every architecture.
const AnyArch = "any"

// Interrupt says what the scheduler may do to a running task.
type Interrupt string

// The values of Interrupt.
const (
	Never      Interrupt = "never"
	Pause      Interrupt = "pause"
	Restart    Interrupt = "restart"
	Checkpoint Interrupt = "checkpoint"
)

// MayRunAgain reports whether the task's owner allows a second start that no retry pays for.
func (i Interrupt) MayRunAgain() bool { return i == Restart || i == Checkpoint }

// Spec is a request for work. Once submitted it is never changed in place, so it may be shared.
type Spec struct {
	Name     string     `json:"name,omitempty"`
	Kind     Kind       `json:"kind"`
	Start    unit.Time  `json:"start,omitempty"`    // nothing runs before it
	Deadline unit.Time  `json:"deadline,omitempty"` // of a deadline job only
	Budget   unit.Money `json:"budget,omitempty"`
	Goal     Goal       `json:"goal,omitempty"`  // empty for Cheapest
	After    []ID       `json:"after,omitempty"` // jobs that must be done first
	Steps    []Step     `json:"steps"`
	Dir      string     `json:"dir,omitempty"`
	Env      []string   `json:"-"`                // NAME=VALUE; stored apart, since many jobs have the same
	Notify   string     `json:"notify,omitempty"` // a shell command for the server to run when the job is put at risk
	Cargo    *Cargo     `json:"cargo,omitempty"`  // nil if it can run only where Dir is

	// What may be rented for it.
	Arch      string     `json:"arch,omitempty"`      // as Go names it, or AnyArch; empty for amd64
	MaxPrice  unit.Money `json:"max_price,omitempty"` // its bid for a spot machine, an hour; zero for the pool's
	Burstable bool       `json:"burstable,omitempty"`
}

// Step is a command, run as one task or as an array of like tasks.
type Step struct {
	Name      string         `json:"name,omitempty"`
	Command   []string       `json:"command,omitempty"`
	Array     *Array         `json:"array,omitempty"`
	After     []int          `json:"after,omitempty"` // earlier steps of this job that must be done first
	Pool      string         `json:"pool,omitempty"`  // empty for any
	Nodes     int            `json:"nodes"`
	Need      unit.Resources `json:"need"` // on each node
	GPUType   string         `json:"gpu_type,omitempty"`
	Limit     unit.Duration  `json:"limit,omitempty"` // zero for none
	Estimate  unit.Duration  `json:"estimate,omitempty"`
	Profile   string         `json:"profile,omitempty"` // what it leans on; a machine type's factor for that scales Limit
	Grace     unit.Duration  `json:"grace,omitempty"`   // between TERM and KILL
	Retries   int            `json:"retries,omitempty"`
	Interrupt Interrupt      `json:"interrupt"`
	Signal    string         `json:"signal,omitempty"` // that asks for a checkpoint, by its name without SIG; empty for TERM
	Trust     bool           `json:"trust,omitempty"`  // take it without evidence that the task can checkpoint
	Image     *Image         `json:"image,omitempty"`

	Outputs       []string `json:"outputs,omitempty"`        // paths under Dir to bring back
	CheckpointDir string   `json:"checkpoint_dir,omitempty"` // the path under Dir that holds its checkpoint; empty for all of Dir
	Setup         string   `json:"setup,omitempty"`          // a shell command to run once on each host, before its first task there
	Container     string   `json:"container,omitempty"`      // the image to run in

	// A step whose folder was not sent is tied to the server's own machine, and to the pools that saw that
	// folder at submit. Hosts that are added later cannot run it.
	Tied   bool     `json:"tied,omitempty"`
	SeenBy []string `json:"seen_by,omitempty"`

	// What the server reckoned at submit, from measured rates. They stay fixed, since the plan rests on them.
	Stage   unit.Duration `json:"stage,omitempty"`   // to bring the cargo to a host and set it up
	Collect unit.Duration `json:"collect,omitempty"` // to bring back logs, outputs and a checkpoint
}

// Cargo is what goes along with a job to hosts that do not see its folder.
type Cargo struct {
	Manifest string     `json:"manifest"` // names the folder and inputs as they were at submit, in the server's store
	Size     unit.Bytes `json:"size"`
	Files    int        `json:"files"`
	Taken    unit.Time  `json:"taken,omitempty"` // when the folder was read, by the submitter's clock
	Env      []string   `json:"env,omitempty"`   // the names in Spec.Env that travel; no other does
	Away     bool       `json:"away,omitempty"`  // Dir is on another machine than the server, so even its own hosts need the cargo
}

// Image is a file that must be on each of a task's hosts before it starts.
type Image struct {
	Name string     `json:"name"`
	Size unit.Bytes `json:"size"`
}

// Promised reports whether a yes to s is backed by a plan.
func (s *Spec) Promised() bool { return s.Kind != BestEffort }

// Tasks returns the number of tasks in the step.
func (s *Step) Tasks() int {
	if s.Array == nil {
		return 1
	}
	return s.Array.Len()
}

// Index returns the index of the step's nth task, counting from 0.
func (s *Step) Index(n int) int {
	if s.Array == nil {
		return 0
	}
	return s.Array.At(n)
}

// AtOnce returns how many of the step's tasks may run at the same time.
func (s *Step) AtOnce() int {
	if s.Array != nil && s.Array.Throttle > 0 {
		return min(s.Array.Throttle, s.Tasks())
	}
	return s.Tasks()
}

// Dependents returns, for each step, the steps that wait for it. It is nil if no step waits.
func (s *Spec) Dependents() [][]int {
	var dependents [][]int
	for i := range s.Steps {
		for _, parent := range s.Steps[i].After {
			if dependents == nil {
				dependents = make([][]int, len(s.Steps))
			}
			dependents[parent] = append(dependents[parent], i)
		}
	}
	return dependents
}
