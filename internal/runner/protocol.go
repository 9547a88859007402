package runner

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// protocolVersion changes when a server could misread an older runner. A new field alone needs no change.
const protocolVersion = 1

// Key names a part: one rank of one grant.
type Key struct {
	Grant plan.GrantID `json:"grant"`
	Rank  int          `json:"rank,omitempty"`
}

// Order is all that is wanted of a part. For a part that the runner knows, only Limit and Stop have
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
	Hosts   []string       // names by rank; empty for a task on one node
	GPUs    []string       // device ids
	Size    unit.Resources // what the part holds on its host, and is limited to

	StartBy unit.Time
	Began   unit.Time     // when Tasks[0] began, if the server has heard that it did
	Limit   unit.Duration // zero for none
	Grace   unit.Duration
	Stop    bool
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
	Released Kind = "released"
)

// Report is one thing that happened to a part.
type Report struct {
	Kind   Kind       `json:"kind,omitempty"`
	Task   int        `json:"task,omitempty"`  // its index
	At     unit.Time  `json:"at,omitempty"`    // of Began
	Result job.Result `json:"result,omitzero"` // of Ended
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
}

// nudge is what a keeper sends: its journal has grown.
type nudge bool
