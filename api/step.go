package api

// StepRequest is one command of a graph. Its fields mean what those of a JobRequest do.
type StepRequest struct {
	Name    string   `json:"name"`
	After   []string `json:"after,omitempty" doc:"The names of earlier steps that must be done first."`
	Command []string `json:"command"`

	Time     string `json:"time,omitempty"`
	Estimate string `json:"estimate,omitempty"`
	Grace    string `json:"grace,omitempty"`
	Profile  string `json:"profile,omitempty"`

	Nodes  int    `json:"nodes,omitempty"`
	CPUs   string `json:"cpus,omitempty"`
	Memory string `json:"memory,omitempty"`
	GPUs   string `json:"gpus,omitempty"`
	Pool   string `json:"pool,omitempty"`

	Array           string `json:"array,omitempty"`
	Retries         int    `json:"retries,omitempty"`
	Interrupt       string `json:"interrupt,omitempty"`
	Signal          string `json:"signal,omitempty"`
	TrustCheckpoint bool   `json:"trust_checkpoint,omitempty"`
	CheckpointDir   string `json:"checkpoint_dir,omitempty"`

	Output []string `json:"output,omitempty"`
	Setup  string   `json:"setup,omitempty"`
	Image  string   `json:"image,omitempty"`
}

// Step returns the fields of a request that each step of a graph has for itself.
func (r *JobRequest) Step() StepRequest {
	return StepRequest{
		Command: r.Command, Time: r.Time, Estimate: r.Estimate, Grace: r.Grace, Profile: r.Profile,
		Nodes: r.Nodes, CPUs: r.CPUs, Memory: r.Memory, GPUs: r.GPUs, Pool: r.Pool,
		Array: r.Array, Retries: r.Retries, Interrupt: r.Interrupt, Signal: r.Signal, TrustCheckpoint: r.TrustCheckpoint,
		CheckpointDir: r.CheckpointDir, Output: r.Output, Setup: r.Setup, Image: r.Image,
	}
}

// AllSteps returns the steps of a graph, or the one step of any other job.
func (r *JobRequest) AllSteps() []StepRequest {
	if len(r.Steps) > 0 {
		return r.Steps
	}
	return []StepRequest{r.Step()}
}

// Step is one command of a graph, and how far it has come.
type Step struct {
	Name  string     `json:"name"`
	After []string   `json:"after,omitempty"`
	Tasks TaskCounts `json:"tasks"`
	Work
}

// Work is a command, and the terms on which its tasks run.
type Work struct {
	Command         []string  `json:"command,omitempty" doc:"For display: a byte that is not UTF-8 is shown as \\xNN."`
	TimeSeconds     float64   `json:"time_seconds,omitempty" doc:"The limit on each task; absent if there is none."`
	EstimateSeconds float64   `json:"estimate_seconds,omitempty"`
	Profile         string    `json:"profile,omitempty"`
	Nodes           int       `json:"nodes,omitempty"`
	Need            Resources `json:"need,omitzero" doc:"On each node."`
	Pool            string    `json:"pool,omitempty"`
	Array           string    `json:"array,omitempty"`
	Retries         int       `json:"retries,omitempty"`
	Interrupt       string    `json:"interrupt,omitempty"`
	GraceSeconds    float64   `json:"grace_seconds,omitempty"`
	Signal          string    `json:"signal,omitempty" doc:"What asks for a checkpoint; absent unless interrupt is checkpoint."`
	Checkpoints     Evidence  `json:"checkpoints,omitempty" enum:"unproved,trusted,proved" doc:"Whether plans count on them; absent unless interrupt is checkpoint."`

	Output        []string `json:"output,omitempty" doc:"For display, like command. A graph has those of all its steps."`
	CheckpointDir string   `json:"checkpoint_dir,omitempty"`
	Setup         string   `json:"setup,omitempty"`
	Image         string   `json:"image,omitempty"`
}
