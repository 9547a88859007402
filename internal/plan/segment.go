// Package plan holds the one plan type, and what a policy may see and suggest.
package plan

import (
	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Segment books room for tasks of one step: Width tasks side by side, Rounds times in a row.
// Each of those Width*Rounds slots serves whichever of the step's tasks is next.
//
// A segment never changes once made, so snapshots share it, and its address is its identity.
type Segment struct {
	Job    job.ID    `json:"-"`
	Step   int       `json:"step,omitempty"`
	Place  Place     `json:"place"` // of one task
	Span   unit.Span `json:"span"`
	Width  int       `json:"width"`
	Rounds int       `json:"rounds"`
	Grant  GrantID   `json:"-"` // set once its one slot has been handed to a runner
}

// Place is where a task's nodes are, all in one pool.
type Place []Share

// Share is some nodes in one group of interchangeable hosts. A group is named after its first host;
// in a shared pool each host is its own group.
type Share struct {
	Group string `json:"group"`
	Nodes int    `json:"nodes"`
}

// Slots returns how many tasks the segment has room for.
func (s *Segment) Slots() int { return s.Width * s.Rounds }

// GrantID numbers grants from 1. No number that was stored is used twice.
type GrantID int64

// Grant is leave for a runner to run tasks of one step in one slot, one after another, starting none
// after StartBy. Short tasks share a grant so that they do not each wait for the disk.
type Grant struct {
	ID      GrantID    `json:"-"`
	Job     job.ID     `json:"job"`
	Step    int        `json:"step,omitempty"`
	Tasks   []job.Task `json:"tasks"`          // those that have not ended, in order
	Hosts   ranges.Set `json:"-"`              // host numbers; the lowest is rank 0
	GPUs    [][]int    `json:"gpus,omitempty"` // for each rank, which of its host's GPUs, from 0
	Span    unit.Span  `json:"span"`           // as booked
	StartBy unit.Time  `json:"start_by"`
	Began   unit.Time  `json:"began,omitempty"` // when Tasks[0] began, if it has
}
