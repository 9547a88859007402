// Package world is the engine's whole vocabulary with the outside: events that go in, and the records,
// effects and answers that come out. The server and the simulator both speak it.
package world

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Event is something that happened, or that someone asks for.
type Event interface{ event() }

// Began reports that a task's process has started. Like every report, it may come more than once,
// but the reports of one grant come in order.
type Began struct {
	Grant plan.GrantID
	Task  int // its index
	At    unit.Time
}

// Ended reports that every process of a task, on all of its hosts, is gone.
type Ended struct {
	Grant  plan.GrantID
	Task   int
	Result job.Result
}

// Closed reports that a grant will start no more tasks: the one that has begun is its last.
type Closed struct {
	Grant plan.GrantID
	Last  int // that task's index
}

// Frozen reports that every process of a task has been frozen for the pause that was booked from a time.
type Frozen struct {
	Grant plan.GrantID
	Pause unit.Time
}

// Restored reports that a task has said that it went on from a checkpoint.
type Restored struct {
	Grant plan.GrantID
	Took  unit.Duration // from its start; zero if that is not known
}

// Saved reports that a verified copy of a running task's checkpoint is off its hosts, and that the task goes on.
// It answers a Save, or tells of a checkpoint that the task made by itself.
type Saved struct {
	Grant  plan.GrantID
	Task   int
	Number int           // of the last Save that it answers, or zero
	Ran    unit.Duration // at least how long the attempt had run when it saved, as its time limit counts
	Took   unit.Duration // for how long a Save kept the task from its work; zero if it saved by itself
	Failed bool          // the Save gave no new checkpoint
}

// Reverted reports that a task's newest checkpoint will not restore, so that it goes on from an older one, or from none.
// It comes before the task's Ended, or before the Released of a grant in which it has not begun.
type Reverted struct {
	Grant  plan.GrantID
	Task   int
	Worked unit.Duration // the most that job.Task.Worked may now be
}

// Released reports that nothing runs or will run under a grant. A task with no Ended never started.
type Released struct {
	Grant plan.GrantID
}

// Reachable reports that a host can, or cannot, be reached. It says nothing of the host's tasks.
type Reachable struct {
	Host  int
	Up    bool
	Cause string // why not
}

// Misfired reports that a grant could not be launched for a fault of one of its hosts, and not of its job.
// It comes before the grant's Released.
type Misfired struct {
	Grant plan.GrantID
	Host  int
	Cause string
}

// Occupied reports what others use on a host outside charter. It replaces the host's last report.
type Occupied struct {
	Host  int
	GPUs  []int  // which of the host's, from 0
	Unfit string // why it can take no task at all, such as a full disk; empty if it can
}

// Jumped reports that the server's clock has gone forward by more than the time that was seen to pass.
type Jumped struct{ By unit.Duration }

// Found is embedded in the result of a Search, which only the engine can read.
type Found struct{}

// Ticket ties an Answer to its request.
type Ticket uint64

// Submit asks for a job to be accepted. Spec must have passed Validate.
type Submit struct {
	Ticket   Ticket
	Key      string
	Spec     *job.Spec
	Settled  map[job.ID]job.State // the final states of those in Spec.After that have left the engine
	Quote    bool                 // answer, and book nothing
	Offers   bool                 // a refusal should come with offers
	Frontier bool                 // with Quote: answer only with Offers that trade time for money, or a Reason why there are none
}

// Cancel asks for a job to be stopped.
type Cancel struct {
	Ticket Ticket
	Job    job.ID
}

// Extend asks for new terms for a job. A zero field changes nothing.
type Extend struct {
	Ticket   Ticket
	Job      job.ID
	Limit    unit.Duration // for every step
	Deadline unit.Time
	Budget   unit.Money
}

// Service asks for hosts to be taken out of service, or put back. Unless forced, it is refused if it
// would break a promise or cut into a running task.
type Service struct {
	Ticket      Ticket
	Hosts       []int
	Resume      bool // ends the drain and drops all maintenance
	Drain       bool
	Within      unit.Duration // with Drain: its tasks are to be gone by then; zero to let them finish
	Lost        bool          // the operator confirms that nothing runs there, though it cannot be reached
	Maintenance unit.Span     // zero for none
	Reason      string
	Force       bool
}

func (Began) event()     {}
func (Ended) event()     {}
func (Closed) event()    {}
func (Frozen) event()    {}
func (Restored) event()  {}
func (Saved) event()     {}
func (Reverted) event()  {}
func (Released) event()  {}
func (Reachable) event() {}
func (Misfired) event()  {}
func (Occupied) event()  {}
func (Jumped) event()    {}
func (Found) event()     {}
func (Submit) event()    {}
func (Cancel) event()    {}
func (Extend) event()    {}
func (Service) event()   {}
