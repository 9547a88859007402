package job

import (
	"slices"

	"charter/internal/unit"
)

// State is where a job is in its life.
type State string

// The states of a job. The last three are final.
const (
	Waiting   State = "waiting" // no task holds a host
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Final reports whether nothing more will happen to a job in this state.
func (s State) Final() bool { return s != Waiting && s != Running }

// Job is an accepted Spec, and what has become of it.
type Job struct {
	ID   ID     `json:"-"`
	Key  string `json:"-"` // the submitter's idempotency key, if any
	Spec *Spec  `json:"-"`

	State     State      `json:"state"`
	Submitted unit.Time  `json:"submitted"`
	Finished  unit.Time  `json:"finished,omitempty"`
	DoneBy    unit.Time  `json:"done_by,omitempty"`  // the promise; zero for a best-effort job
	Risk      string     `json:"risk,omitempty"`     // why the promise may not be, or was not, kept
	Reason    string     `json:"reason,omitempty"`   // why it failed or was cancelled
	Stopping  bool       `json:"stopping,omitempty"` // cancelled, and waiting for its tasks to stop
	Progress  []Progress `json:"progress"`           // one for each step
	Fleet     *Fleet     `json:"fleet,omitempty"`    // nil unless it may rent
}

// Fleet is what is kept of a job's rented machines, besides the ledger's rows for those that are not gone.
type Fleet struct {
	Aim   unit.Time  `json:"aim,omitempty"`   // stands for the deadline of a job that has none; see Unbacked
	Spent unit.Money `json:"spent,omitempty"` // on the machines that are gone

	Rides bool          `json:"rides,omitempty"` // the market policy chooses its machines, and its plan is only a fallback
	Whole unit.Duration `json:"whole,omitempty"` // how long the first such fallback worked for

	// Of its tasks that have finished on them: how long they took, and how long was expected.
	Took     unit.Duration `json:"took,omitempty"`
	Expected unit.Duration `json:"expected,omitempty"`

	// As its latest plan is expected to turn out.
	Finish unit.Time  `json:"finish,omitempty"`
	Cost   unit.Money `json:"cost,omitempty"`
}

// Pace returns how much longer than expected the job's tasks have taken.
func (f *Fleet) Pace() float64 {
	if f.Took == 0 {
		return 1
	}
	return float64(f.Took) / float64(f.Expected)
}

// Target returns when the job's plan should end: by its promise, or else its aim, or Never.
func (j *Job) Target() unit.Time {
	switch {
	case j.Spec.Promised():
		return j.DoneBy
	case j.Fleet != nil:
		return j.Fleet.Aim
	}
	return unit.Never
}

// Unbacked reports whether the job runs on spot machines alone, with no plan to fall back on and no promise.
func (j *Job) Unbacked() bool { return j.Fleet != nil && j.Fleet.Aim == unit.Never }

// Booked reports whether the job's tasks wait in slots, rather than in the queue. A best-effort job has a
// Fleet only if they do.
func (j *Job) Booked() bool { return j.Spec.Promised() || j.Fleet != nil }

// Progress accounts for a step's tasks. Each is in one place: not yet drawn, in Again, in a grant, or ended.
type Progress struct {
	Drawn     int    `json:"drawn,omitempty"`   // how many have been taken from the array, in order
	Again     []Task `json:"again,omitempty"`   // drawn, and waiting for another grant
	Running   int    `json:"running,omitempty"` // grants with tasks left; each runs one at a time
	Done      int    `json:"done,omitempty"`
	Failed    int    `json:"failed,omitempty"`
	Cancelled int    `json:"cancelled,omitempty"`
	Evidence

	Staged []string `json:"staged,omitempty"` // of a booked array: the hosts that have been staged for it, by name
}

// Evidence is what a step's tasks have shown of their checkpoints.
type Evidence struct {
	Proved  bool          `json:"proved,omitempty"`  // that they can go on from one
	Save    unit.Duration `json:"save,omitempty"`    // the longest that one has taken; zero until one has been timed
	Restore unit.Duration `json:"restore,omitempty"` // likewise
}

// Ended returns the number of tasks that will not run again.
func (p *Progress) Ended() int { return p.Done + p.Failed + p.Cancelled }

// Clone returns a copy that shares only the Spec.
func (j *Job) Clone() Job {
	c := *j
	if c.Progress = slices.Clone(j.Progress); j.Fleet != nil {
		c.Fleet = new(*j.Fleet)
	}
	for i := range c.Progress {
		c.Progress[i].Again, c.Progress[i].Staged = slices.Clone(c.Progress[i].Again), slices.Clone(c.Progress[i].Staged)
	}
	return c
}

// Unplaced returns how many of a step's tasks have neither ended nor got a grant's slot to themselves.
// A promised job has a waiting slot for each.
func (j *Job) Unplaced(step int) int {
	p := &j.Progress[step]
	return j.Spec.Steps[step].Tasks() - p.Ended() - p.Running
}

// Waiting returns how many of a step's tasks could be put in a new grant.
func (j *Job) Waiting(step int) int {
	p := &j.Progress[step]
	return j.Spec.Steps[step].Tasks() - p.Drawn + len(p.Again)
}

// Worked returns the saved work of the next of a step's tasks to be put in a grant.
func (j *Job) Worked(step int) unit.Duration {
	if again := j.Progress[step].Again; len(again) > 0 {
		return again[0].Worked
	}
	return 0
}

// Task is one task of a step, about to make an attempt.
type Task struct {
	Index   int           `json:"index"`
	Attempt int           `json:"attempt"`           // from 1
	Retried int           `json:"retried,omitempty"` // retries used
	Worked  unit.Duration `json:"worked,omitempty"`  // the running time that its checkpoint is taken to hold
	Resumed bool          `json:"resumed,omitempty"` // an earlier attempt may have left a checkpoint to go on from
}

// Outcome is how an attempt ended.
type Outcome string

// The outcomes of an attempt.
const (
	Succeeded   Outcome = "done"
	Errored     Outcome = "failed" // exited with another code than 0, died of a signal, or could not start
	OutOfTime   Outcome = "out-of-time"
	OutOfMemory Outcome = "out-of-memory"
	Stopped     Outcome = "cancelled"   // charter was asked to stop it
	Interrupted Outcome = "interrupted" // it made way for other work, and did not say that it had finished
	Reclaimed   Outcome = "reclaimed"   // its spot machine was taken back
	Lost        Outcome = "lost"        // it has stopped, and nobody saw how
)

// Result is what is known of an attempt that has ended.
type Result struct {
	Outcome    Outcome       `json:"outcome"`
	ExitCode   int           `json:"exit_code"`        // as a shell gives it: 128+N for signal N; -1 if unknown
	Detail     string        `json:"detail,omitempty"` // for people
	Span       unit.Span     `json:"span"`
	CPUTime    unit.Duration `json:"cpu_time,omitempty"`
	PeakMemory unit.Bytes    `json:"peak_memory,omitempty"`

	// Of an attempt that was interrupted:
	Ran    unit.Duration `json:"ran,omitempty"`    // until the signal
	Killed bool          `json:"killed,omitempty"` // it did not leave by itself in the time that it was given
	Saved  bool          `json:"saved,omitempty"`  // it wrote to its checkpoint folder after the signal
}
