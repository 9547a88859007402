package api

import "time"

// KeyHeader carries a submit's idempotency key. However often a request is sent with one key, it makes
// one job. Keys that grow with time are the cheapest to store.
const KeyHeader = "Idempotency-Key"

// LargestBody is the most bytes in a request: room for the largest command and environment, in base64.
const LargestBody = 4 << 20

// JobRequest asks for a command to be run, as one task or as an array, or for a graph of such steps.
type JobRequest struct {
	Command []string `json:"command,omitempty" doc:"The program and its arguments. No shell reads them."`
	Name    string   `json:"name,omitempty"`
	Dir     string   `json:"dir" doc:"The absolute path of the folder to run in."`
	Env     []string `json:"env,omitempty" doc:"The whole environment, as NAME=VALUE. No reply contains it."`
	Base64  bool     `json:"base64,omitempty" doc:"Each string in command, dir, env, input, output, checkpoint_dir, setup and notify is base64, to carry bytes that are not UTF-8. The Go client does this when needed."`

	Steps []StepRequest `json:"steps,omitempty" doc:"Makes the job a graph. The fields that a step has are then left out of the job."`

	Time     string `json:"time,omitempty" example:"1h30m" doc:"The limit on each task's running time. A promise needs one."`
	Estimate string `json:"estimate,omitempty" doc:"How long a task is expected to take."`
	Grace    string `json:"grace,omitempty" doc:"The time between the signal and KILL. The site sets the default."`

	Deadline time.Time `json:"deadline,omitzero" doc:"Asks for a promise to be done by then."`
	Start    time.Time `json:"start,omitzero" doc:"Nothing runs before then."`
	At       time.Time `json:"at,omitzero" doc:"Asks for a reservation that starts then."`
	Now      bool      `json:"now,omitempty" doc:"Asks to start at once, or as soon as other work has made way, or be refused."`

	Budget    string `json:"budget,omitempty" example:"40.50" doc:"The most that the job may cost, in dollars. Nothing is rented without it."`
	Goal      string `json:"goal,omitempty" doc:"What the budget is for: cheapest (the default) or soonest."`
	Profile   string `json:"profile,omitempty" example:"cpu" doc:"What a task leans on. A machine type's factor for that scales the time limit."`
	Arch      string `json:"arch,omitempty" doc:"Of the machines that may be rented: amd64 (the default), arm64 or any."`
	Burstable bool   `json:"burstable,omitempty" doc:"Burstable machine types may be rented too."`
	MaxPrice  string `json:"max_price,omitempty" example:"0.35" doc:"The bid for a spot machine, in dollars an hour; the pool's by default, and never above that."`
	Range     Method `json:"range,omitempty" enum:"replay,bollinger" doc:"If the job uses spot machines, has the answer say what to expect, by this method. That takes a moment."`

	Nodes  int    `json:"nodes,omitempty" doc:"How many hosts each task takes at once; 1 by default."`
	CPUs   string `json:"cpus,omitempty" example:"0.5" doc:"On each node; 1 by default."`
	Memory string `json:"memory,omitempty" example:"16G" doc:"On each node."`
	GPUs   string `json:"gpus,omitempty" example:"V100:1" doc:"On each node, as [TYPE:]N."`
	Pool   string `json:"pool,omitempty" doc:"Any pool by default."`

	Array     string  `json:"array,omitempty" example:"1-1000%8" doc:"The tasks' indexes, and after % the most at once."`
	After     []int64 `json:"after,omitempty" doc:"Jobs that must be done first."`
	Retries   int     `json:"retries,omitempty" doc:"How often a task that fails is run again."`
	Interrupt string  `json:"interrupt,omitempty" doc:"What may be done to a running task: never (the default), pause, restart or checkpoint."`

	Signal          string `json:"signal,omitempty" example:"USR1" doc:"What asks a task for a checkpoint; TERM by default."`
	TrustCheckpoint bool   `json:"trust_checkpoint,omitempty" doc:"Plan on the task's checkpoints before it has shown that it can make one."`
	CheckpointDir   string `json:"checkpoint_dir,omitempty" doc:"The path in dir that holds a task's checkpoint, to move it between hosts; all of dir by default."`

	Input       []string `json:"input,omitempty" doc:"Paths or patterns in dir to send along even if git ignores them. The client reads this."`
	Output      []string `json:"output,omitempty" doc:"Paths or patterns in dir to bring back from other machines."`
	FolderLimit string   `json:"folder_limit,omitempty" example:"2G" doc:"The most of dir to send along, not counting input; 512M by default. The client reads this."`
	Export      []string `json:"export,omitempty" doc:"The names of the variables in env that go to other machines. No others do."`
	Setup       string   `json:"setup,omitempty" doc:"A shell command to run once on each host, before the job's first task there."`
	Image       string   `json:"image,omitempty" example:"python:3.13" doc:"The container image to run in."`
	Notify      string   `json:"notify,omitempty" doc:"A shell command for the server to run when the job is put at risk."`
	Away        bool     `json:"away,omitempty" doc:"The submitter, and so dir, is on another machine than the server."`
	Cargo       *Cargo   `json:"cargo,omitempty" doc:"The answer to a needs_cargo error. The Go client fills it in."`
}

// ExtendRequest asks for new terms for a job. An absent field changes nothing.
type ExtendRequest struct {
	Time     string    `json:"time,omitempty" example:"2h" doc:"The new limit on each task's running time, in all."`
	Deadline time.Time `json:"deadline,omitzero"`
	Budget   string    `json:"budget,omitempty" example:"60" doc:"The new cap, in all. It can only be raised."`
}

// Answer is a yes or a no to a request. A no is not an error.
type Answer struct {
	Accepted  bool      `json:"accepted"`
	ID        int64     `json:"id,omitempty" doc:"The job; absent in a quote."`
	DoneBy    time.Time `json:"done_by,omitzero" doc:"The promise; absent for a best-effort job."`
	AtMost    *float64  `json:"at_most,omitempty" doc:"The cap on the cost of an accepted job, in dollars; 0 if nothing can be rented for it."`
	Pretended bool      `json:"pretended,omitempty" doc:"The money in this answer is that of a rehearsal: nobody is billed."`
	Prospect
	Cargo *Cargo `json:"cargo,omitempty" doc:"Absent if the job's folder does not travel."`

	Reason string  `json:"reason,omitempty" doc:"Why the request is refused."`
	Offers []Offer `json:"offers,omitempty"`
}

// Offer is a change to a refused request that would be accepted.
type Offer struct {
	Flags  []string    `json:"flags" doc:"Arguments to add to the command line."`
	Fields OfferFields `json:"fields" doc:"The same change, as fields to overwrite in the request."`
}

// OfferFields are the fields of a JobRequest that an offer changes.
type OfferFields struct {
	Deadline time.Time `json:"deadline,omitzero"`
	Budget   string    `json:"budget,omitempty"`
	Now      *bool     `json:"now,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Nodes    int       `json:"nodes,omitempty"`
	CPUs     string    `json:"cpus,omitempty"`
	Memory   string    `json:"memory,omitempty"`
	GPUs     string    `json:"gpus,omitempty"`
	Array    string    `json:"array,omitempty"`

	Interrupt       string `json:"interrupt,omitempty"`
	TrustCheckpoint bool   `json:"trust_checkpoint,omitempty"`
}

// Segment is booked room for tasks: Width side by side, Rounds times in a row.
type Segment struct {
	Step   int       `json:"step,omitempty" doc:"Its index in a graph."`
	Pool   string    `json:"pool"`
	Type   string    `json:"type,omitempty" doc:"Of a rented machine."`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero" doc:"Absent if the tasks have no time limit."`
	Nodes  int       `json:"nodes" doc:"Of each task."`
	Width  int       `json:"width" doc:"How many tasks run side by side."`
	Rounds int       `json:"rounds" doc:"How many run one after another."`
	Piece
}

// Piece is how the room for one task differs from that in which it runs from its beginning to its end.
type Piece struct {
	FromSeconds float64  `json:"from_seconds,omitempty" doc:"The running time that is counted on as done before."`
	Pauses      []Window `json:"pauses,omitempty" doc:"When the task is frozen, and holds no CPUs."`
	Cut         string   `json:"cut,omitempty" enum:"signal,kill" doc:"How the task is made to leave, if it is not done by the end. It goes on in another piece."`
}
