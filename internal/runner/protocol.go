package runner

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/runner/settle"
	"charter/internal/unit"
)

// protocolVersion changes when a server could misread an older runner. A new field alone needs no change.
const protocolVersion = 4

// Key names a part: one rank of one grant.
type Key struct {
	Grant plan.GrantID `json:"grant"`
	Rank  int          `json:"rank,omitempty"`
}

// Order is all that is wanted of a part. For a part that the runner knows, only the Wish has
// effect, and its reports are sent again.
type Order struct {
	Key   Key
	Job   job.ID
	Step  int
	Tasks []job.Task
	Array bool // the tasks' indexes mean something

	Command []string
	Dir     string
	Env     []string
	Inherit bool           // Env adds to the runner's own environment
	Hosts   []string       // names by rank; empty for a task on one node
	GPUs    []string       // device ids
	Size    unit.Resources // what the part holds on its host, and is limited to

	Container *Container // nil for none
	Outputs   bool       // its tasks leave files that the server has yet to fetch when they end
	Remote    bool       // the server is elsewhere: it has other hosts to try, and may give this one up for lost

	StartBy unit.Time
	Began   unit.Time // when Tasks[0] began, if the server has heard that it did
	Grace   unit.Duration

	Checkpoint bool           // each task gets a folder to save in
	Saves      map[int]string // by task's index: that folder, where it is not the runner's to choose and delete
	SavePath   string         // a path or pattern under Dir that is also part of a save
	Restore    unit.Duration  // allowed for going on from one
	Signal     string         // that asks a task to leave, by its name without SIG; empty for TERM

	Wish
}

// Wish is what may change in an Order. A Stop or an Interrupt is never taken back.
type Wish struct {
	Limits map[int]unit.Duration // by task's index; absent for none
	Pause  unit.Time             // names the pause that the task is to be frozen for; zero for none
	Stop   bool

	Interrupt bool
	Notice    unit.Duration // from the interruption until KILL
	Kill      bool          // no signal comes first

	Curfew Curfew
	Save   SaveWish

	// For a part that the runner does not know yet:
	Hold bool  // its host is not ready for it, so if it could start, only say that it is Held
	Veto *Veto // fail its first task without running it
}

// SaveWish asks for the running task to be stopped, and started again once what it has saved is copied.
type SaveWish struct {
	Number int           // of the latest that is wanted
	Notice unit.Duration // from its signal until KILL
	Copied int           // the number of the latest after which the task may go on
}

// Curfew is when a task must be gone even if no server says so, which lets one that cannot reach the
// host run the task elsewhere.
type Curfew struct {
	At      unit.Time     // of KILL; zero for never
	Notice  unit.Duration // from the signal until then
	Outcome job.Outcome
}

// Veto is why a task cannot run, by its job's own fault.
type Veto struct {
	ExitCode int
	Detail   string
	Log      []byte // to stand as the task's standard error
}

// ending reports whether the part is to start no more tasks.
func (w Wish) ending() bool { return w.Stop || w.Interrupt }

// then returns the wish that holds once next has followed w. A new server may know less than the last.
func (w Wish) then(next Wish) Wish {
	next.Stop = next.Stop || w.Stop
	if next.Save.Number < w.Save.Number {
		next.Save = w.Save
	}
	if w.Kill || w.Interrupt && !next.Interrupt {
		next.Interrupt, next.Notice, next.Kill = true, w.Notice, w.Kill
	}
	return next
}

// Request is what a server sends.
type Request struct {
	Orders   []Order
	Complete bool  // Orders name every live part, so any other is to be stopped and forgotten
	Forget   []Key // parts whose reports are stored
}

// Kind says what a Report tells. The kinds mean what the events of the same names in package world do.
type Kind string

// The kinds of report.
const (
	Began    Kind = "began"
	Ended    Kind = "ended"
	Closed   Kind = "closed"
	Frozen   Kind = "frozen"
	Restored Kind = "restored"
	Misfired Kind = "misfired" // with the cause as the Detail of its Result
	Released Kind = "released"

	Settled Kind = "settled" // the task has made a save by itself
	Halted  Kind = "halted"  // it has been stopped for one, and waits for that to be copied

	Held Kind = "held" // answers an order with Hold: nothing has started, and no record is kept
)

// Report is one thing that happened to a part.
type Report struct {
	Kind   Kind       `json:"kind,omitempty"`
	Task   int        `json:"task,omitempty"`  // its index
	At     unit.Time  `json:"at,omitempty"`    // of Began and of a Save, and the Pause of Frozen
	Result job.Result `json:"result,omitzero"` // of Ended and Misfired
	Save   Save       `json:"save,omitzero"`   // of Settled, Halted, Restored and Ended
}

// Save is what a report says of a task's checkpoint.
type Save struct {
	Version settle.Version `json:"version,omitempty"`
	Ran     unit.Duration  `json:"ran,omitempty"`     // at least how long the attempt had run; zero if it has saved nothing
	Number  int            `json:"number,omitempty"`  // of the wish for which it has halted
	Took    unit.Duration  `json:"took,omitempty"`    // to halt, or to restore
	Suspect bool           `json:"suspect,omitempty"` // the task has failed as if its checkpoint would not restore
}

// Update is what a runner sends: some of a part's reports, in order. The first on a connection is a
// greeting, with Version alone.
type Update struct {
	Version int
	Key     Key
	Reports []Report
}

// assignment is what a runner sends to a keeper.
type assignment struct {
	Token string // from the part's journal
	Order Order
	Thaw  bool // in place of an Order: end the pause, and change nothing else
}

// nudge is what a keeper sends: its journal has grown.
type nudge bool
