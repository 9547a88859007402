package world

import (
	"errors"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
)

// Output is what the engine wants done. Store Records in one transaction; only then carry out Effects,
// in order, and give Answers. Searches need not wait.
//
// Records point into the engine and all the slices are reused, so copy or encode them before the next
// call to it. The effects, answers and searches themselves may be kept.
type Output struct {
	Records  Records
	Effects  []Effect
	Answers  []Answer
	Searches []Search
}

// Records are rows to write. All the rows of unfinished work are what an engine recovers from.
type Records struct {
	Jobs        []JobRecord
	Grants      []*plan.Grant
	Released    []plan.GrantID // grants to delete
	Attempts    []Attempt
	Hosts       []HostRecord
	Machines    []*ledger.Machine // for recovery, all that are not Gone, whether or not their jobs have finished
	Paces       []PaceRecord      // a later one replaces an earlier for the same trial
	Sightings   []Sighting        // new ones; for recovery, the latest, in order
	LastJob     job.ID
	LastGrant   plan.GrantID
	LastMachine ledger.MachineID
}

// JobRecord is a job, and what is booked for its waiting tasks.
//
// An event changes few of a graph's steps, so only the progress and the segments of Steps need be stored, and
// Plan leaves out the other segments. A job's only step is always among them. The record of a job that has
// finished, or one for recovery, is whole and names none.
type JobRecord struct {
	Job     *job.Job
	Steps   []int
	Plan    func() plan.Plan // nil if it has none. A large plan takes time to list, and a replay stores none
	NewSpec bool             // the job is new, or its Spec has been replaced
}

// Sighting is what a launch or a reclaim has shown of a spot market whose availability is not published.
type Sighting struct {
	plan.Source
	price.Point
}

// PaceRecord is what has been learned of a profile's speed.
type PaceRecord struct {
	plan.Trial
	plan.Pace
}

// Attempt is one try at a task that has ended.
type Attempt struct {
	Job      job.ID
	Step     int
	Task     job.Task
	Hosts    ranges.Set
	Machines []ledger.MachineID
	Result   job.Result
}

// HostRecord is what an operator has said about a host.
type HostRecord struct {
	Host    int
	Service site.Service
}

// Effect is an order to a Driver, or an Order to a Provider. Every effect is idempotent.
type Effect interface{ effect() }

// Start orders a grant to be run. For a grant that the driver knows, it starts nothing anew: it sets
// the time limit to the one in Spec, and has the grant's reports sent again.
type Start struct {
	Grant plan.Grant
	Spec  *job.Spec
}

// Stop orders a grant's task to be stopped (TERM, grace, KILL) and no more to be started.
type Stop struct{ Grant plan.GrantID }

// Interrupt orders a grant's task to make way, and no more to be started. The task gets its step's signal,
// once, and KILL when the notice is over. However it then exits, it is Interrupted, unless it says that it
// has finished.
type Interrupt struct {
	Grant  plan.GrantID
	Notice unit.Duration
	Kill   bool // send no signal first
}

// Save orders a grant's task to save its work and go on, and its time limit to stand still meanwhile. A program
// that saves only when it is stopped is signalled as for an Interrupt, and started again in the same attempt.
// Saved answers it, unless the task ends first. A grant's saves are numbered from 1, and each is made once.
type Save struct {
	Grant  plan.GrantID
	Number int
	Notice unit.Duration
}

// Freeze orders a grant's task to be frozen until a Thaw, and its time limit to stand still meanwhile.
// Frozen confirms it, each time that it is ordered. A task that is frozen is thawed to be stopped.
type Freeze struct {
	Grant plan.GrantID
	Pause unit.Time
}

// Thaw undoes a Freeze, if there was one.
type Thaw struct{ Grant plan.GrantID }

// Forget says that all of a grant's reports are stored, and that it will never be named again. It comes
// without a Released for a grant that has been given up for lost: what is left of that must be stopped.
type Forget struct{ Grant plan.GrantID }

// Notify says that a job which asked to be told has been put at risk. It is for the server, not the driver,
// and alone among effects it is not repeated after a crash.
type Notify struct {
	Job  job.ID
	Spec *job.Spec
	Risk string
}

// Clear says that a job has finished, so that nothing of it need stay on any host.
type Clear struct{ Job job.ID }

func (Start) effect()     {}
func (Stop) effect()      {}
func (Interrupt) effect() {}
func (Save) effect()      {}
func (Freeze) effect()    {}
func (Thaw) effect()      {}
func (Notify) effect()    {}
func (Clear) effect()     {}
func (Forget) effect()    {}

// Search is long work on a snapshot. It may run on any goroutine; give its result to the engine.
type Search func() Event

// Driver runs grants on real hosts, and reports through the function that it was made with.
type Driver interface {
	// Do carries out effects in order, without waiting for a host. The first call, which may be empty,
	// starts every live grant, so the driver then drops whatever else it has on record.
	Do(effects []Effect)
	// Close lets go of the hosts. Tasks run on, and an idle runner leaves.
	Close() error
}

// Answer is the reply to a request.
type Answer struct {
	Ticket   Ticket
	Err      error // the request itself is at fault; the other fields are then empty
	Accepted bool

	Job      job.ID          // zero for a quote
	DoneBy   unit.Time       // zero for a best-effort job
	Expected unit.Time       // the finish if tasks take their estimates; zero for a best-effort job
	Plan     []*plan.Segment // in order of start
	Rentals  []*plan.Rental  // by number
	AtMost   unit.Money      // the cap: the job's budget, unless nothing could ever be rented for it
	Cost     unit.Money      // that is expected
	Stance   *plan.Stance    // of a job that will use spot machines, from which a range can be worked out
	Moved    int             // how many other jobs' plans were changed for it

	Reason string // of a refusal
	Offers []job.Offer
}

// ErrNoSuchJob is wrapped by the error for a request that names a job which is not in the engine.
// That job has finished, or never was.
var ErrNoSuchJob = errors.New("no such job")
