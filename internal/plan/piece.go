package plan

import "charter/internal/unit"

// Piece is how a slot differs from one in which a task runs from its beginning to its end, as the zero
// value does. The phases of a slot, each booked at its worst (see Costs), are:
//
//	start  stage  restore  run  [paused  run]...  save  stop
type Piece struct {
	From   unit.Duration `json:"from,omitempty"`   // the work that it counts on having been done before
	Cut    Cut           `json:"cut,omitempty"`    // how the task is made to leave before it is done, if it is
	Pauses []unit.Span   `json:"pauses,omitempty"` // those that have not ended, in which it takes no CPUs
	Slept  unit.Duration `json:"slept,omitempty"`  // in the pauses that have ended
	Warm   bool          `json:"warm,omitempty"`   // it has no stage, since an earlier task of its array staged the host
	// Exposed marks a granted slot on spot machines. It always has a cut, and nothing that is done in it is counted on
	// until it has been saved, when From moves up.
	Exposed bool  `json:"exposed,omitempty"`
	State   State `json:"state,omitempty"` // of a granted slot
}

// Cut is a way to interrupt a task.
type Cut string

// The ways to interrupt a task.
const (
	Signal Cut = "signal" // it is told, and has time to save or to tidy up
	Kill   Cut = "kill"   // it goes back to its last save
)

// State is how far a granted slot's piece has come.
type State string

// The states of a granted slot. A policy may change one only while it is Going, Freezing, Frozen or Saving.
const (
	Going     State = ""
	Shielded  State = "shielded"  // it has waited too long to be interrupted now
	Freezing  State = "freezing"  // its first pause has been ordered
	Frozen    State = "frozen"    // and confirmed, so its CPUs are idle
	Saving    State = "saving"    // it has been ordered to save and go on
	Signalled State = "signalled" // its cut has been ordered
	Over      State = "over"      // it has no task left, and awaits release
)

// Paused reports whether the task has been ordered into its first pause.
func (p *Piece) Paused() bool { return p.State == Freezing || p.State == Frozen }
