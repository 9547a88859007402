// Package workload holds the jobs that a simulation replays, whatever format they were read from.
package workload

import (
	"charter/internal/format/textfile"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Workload is what one file holds.
type Workload struct {
	Jobs  []Job      // by Submit, then in the file's order, except that parents come first
	Site  *site.Site // nil unless the file describes one
	Notes []string   // what was left out, changed or assumed, and why
}

// Job is a request and what the scheduler may not know of it. Its Spec passes Validate(Submit).
type Job struct {
	Name   string
	Line   int // of its first row
	Submit unit.Time
	Spec   job.Spec
	Actual []unit.Duration // the true run time of each step's tasks
	After  []int           // indexes of earlier Jobs in the workload

	OwnBudget bool // the file gives one, though it may be zero
}

// Tally counts the rows that one thing was done to.
type Tally = textfile.Tally

// Note adds a note of what was done to the rows that t counted, if there are any.
func (w *Workload) Note(t Tally, what string) { w.NoteAbout("row", t, what) }

// NoteAbout is Note for a format that has another noun for its rows.
func (w *Workload) NoteAbout(noun string, t Tally, what string) {
	w.Notes = t.AppendNote(w.Notes, noun, what)
}
