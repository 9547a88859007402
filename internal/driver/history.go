package driver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner/settle"
	"charter/internal/unit"
)

// keptSaves is how many of a task's saves a store holds.
const keptSaves = 2

// save is one whole checkpoint in a store.
type save struct {
	Attempt  int              `json:"attempt"`
	Versions []settle.Version `json:"versions"` // by rank; with Attempt, they tell one save from another
	Worked   unit.Duration    `json:"worked"`   // at least how much of the task it holds

	Own     cargo.ID   `json:"own"`     // $CHARTER_CHECKPOINT, with the files of all ranks
	Folders []cargo.ID `json:"folders"` // by rank, what goes with it from the work folder

	RejectedBy int `json:"rejected_by,omitempty"` // the attempt that could not go on from it
}

func (s save) same(other save) bool {
	return s.Attempt == other.Attempt && slices.Equal(s.Versions, other.Versions)
}

func (s save) manifests() []cargo.ID { return append([]cargo.ID{s.Own}, s.Folders...) }

func (s save) rejected() bool { return s.RejectedBy != 0 }

// history is a task's saves, oldest first. It is stored as the label of the hold that keeps their content.
type history []save

// current returns the newest save that has not been rejected, or nil.
func (h history) current() *save {
	for i := range slices.Backward(h) {
		if !h[i].rejected() {
			return &h[i]
		}
	}
	return nil
}

// worked returns how much of the task the current save holds.
func (h history) worked() unit.Duration { return cmp.Or(h.current(), &save{}).Worked }

// betters reports whether the history has a save already, or has one where that has no files to show.
func (h history) betters(s save) bool {
	return slices.ContainsFunc(h, func(old save) bool { return old.same(s) || unwatched(s.Versions) && !unwatched(old.Versions) })
}

// unwatched reports whether no rank has files where saves are watched for.
func unwatched(versions []settle.Version) bool { return cmp.Or(versions...) == "" }

// with returns the history after a new save.
func (h history) with(s save) history {
	h = append(slices.DeleteFunc(h, func(old save) bool { return old.rejected() || old.same(s) }), s)
	return h[max(0, len(h)-keptSaves):]
}

// blame takes in an attempt that has failed as if its checkpoint would not restore, and reports whether there
// is an older one to try. If that is what it has tried, the fault is the program's, and the newer counts again.
func (h history) blame(attempt int) (fallsBack bool) {
	if len(h) < keptSaves || h[0].rejected() {
		return false
	}
	newest := &h[len(h)-1]
	if fallsBack = !newest.rejected() || newest.RejectedBy == attempt; fallsBack {
		newest.RejectedBy = attempt
	} else {
		newest.RejectedBy = 0
	}
	return fallsBack
}

// shelf is where one task's saves are kept.
type shelf struct {
	*stores
	store *cargo.Store
	hold  string
}

func (s *stores) shelfOf(p *part, task job.Task) (shelf, error) {
	store, noStore := s.forSaves(p.step())
	server, noName := s.serverName()
	return shelf{s, store, savesPrefix(p.terms.Job, server) + p.saveFolder(task).Name}, cmp.Or(noStore, noName)
}

func (p *part) saveFolder(task job.Task) depot.Place {
	return depot.SaveFolder(p.terms.Job, p.grant.step, task.Index)
}

func (s shelf) read() (h history, _ error) {
	label, err := s.store.Label(s.hold)
	if err != nil || label == nil {
		return nil, err
	}
	if err := json.Unmarshal(label, &h); err != nil {
		return nil, fmt.Errorf("the record of %s is damaged: %w", s.hold, err)
	}
	return h, nil
}

// revise changes the history durably, and lets go of the content that it no longer names.
func (s shelf) revise(change func(history) history) (history, error) {
	s.revising.Lock()
	defer s.revising.Unlock()
	h, err := s.read()
	if err != nil {
		return nil, err
	}
	h = change(h)
	var ids []cargo.ID
	for _, save := range h {
		ids = append(ids, save.manifests()...)
	}
	label, _ := json.Marshal(h) // plain data always encodes
	return h, s.store.HoldLabelled(s.hold, label, ids)
}
