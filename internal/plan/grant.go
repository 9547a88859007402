package plan

import (
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// GrantID numbers grants from 1. No number that was stored is used twice.
type GrantID int64

// Grant is leave for a runner to run tasks of one step in one slot, one after another, starting none
// after StartBy. Short tasks share a grant so that they do not each wait for the disk.
type Grant struct {
	ID       GrantID            `json:"-"`
	Job      job.ID             `json:"job"`
	Step     int                `json:"step,omitempty"`
	Tasks    []job.Task         `json:"tasks"`              // those that have not ended, in order
	Hosts    ranges.Set         `json:"-"`                  // host numbers; the lowest is rank 0
	Machines []ledger.MachineID `json:"machines,omitempty"` // by rank, in the place of Hosts
	Speed    unit.Factor        `json:"speed,omitempty"`    // scales its tasks' limit
	GPUs     [][]int            `json:"gpus,omitempty"`     // for each rank, which of its host's GPUs, from 0
	Size     unit.Resources     `json:"size"`               // what it holds on each host: all of it, in an exclusive pool
	Span     unit.Span          `json:"span"`               // as booked
	StartBy  unit.Time          `json:"start_by"`
	Began    unit.Time          `json:"began,omitempty"`   // when Tasks[0] began, if it has
	Stage    unit.Duration      `json:"stage,omitempty"`   // allowed after StartBy, for what must be brought to its hosts first
	Restore  unit.Duration      `json:"restore,omitempty"` // allowed to a task that goes on from saved work
	Piece

	// Of Tasks[0], if it checkpoints:
	Saved unit.Duration `json:"saved,omitempty"` // the work in the last checkpoint that it has made while it ran
	Since unit.Time     `json:"since,omitempty"` // when it went on from its last checkpoint, or will
	Saves int           `json:"saves,omitempty"` // that have been ordered

	Notice    unit.Duration `json:"notice,omitempty"`    // after its signal, if a drain has made that shorter than usual
	Curfew    unit.Time     `json:"curfew,omitempty"`    // the latest end that another machine's runner may have been told
	Abandoned unit.Time     `json:"abandoned,omitempty"` // when it is to be taken for lost, on an operator's word
}

// Limit returns how long an attempt may run, not counting pauses, or zero if there is no limit.
func (g *Grant) Limit(step *job.Step, task job.Task) unit.Duration {
	if step.Limit == 0 || task.Worked == 0 {
		return g.Speed.Scale(step.Limit)
	}
	return g.Speed.Scale(max(step.Limit-task.Worked, unit.Millisecond)) + g.Restore
}
