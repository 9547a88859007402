package settle

import (
	"time"

	"charter/internal/runner/proc"
)

// A save has settled when none of its files is open for writing, and none has changed for a time.
const (
	Quiet = 2 * time.Second
	// LongQuiet is for one that looks unfinished: some of the files that saves rewrite are still as they were.
	LongQuiet = 30 * time.Second
)

// Save is a state of an area that has settled.
type Save struct {
	Version Version
	Ran     time.Duration // before the first of it was written; zero for what the task was started with
}

// Watch follows an area. Its times are those that the task has run, so nothing settles in a pause.
type Watch struct {
	saved   Files
	ran     time.Duration // of those
	awaited Files         // those that the last save rewrote; nil until one has rewritten any

	seen                   Files
	began, changed, looked time.Duration // the last look before the new save, its last change, and the last look
	rested                 bool          // it has been closed and Quiet since that change
}

// NewWatch begins with the files that a task is started with.
func NewWatch(files Files, ran time.Duration) *Watch {
	return &Watch{saved: files, seen: files, looked: ran}
}

// See takes in a look that began and ended at some times. It returns a save once, when that has settled.
func (w *Watch) See(files Files, from, to time.Duration) (_ Save, settled bool) {
	if !files.equal(w.seen) {
		// To come round to a file again shows that the others were not going to be rewritten.
		if w.rested && len(w.rewritten().differing(files)) > 0 {
			w.accept()
		}
		if w.seen.equal(w.saved) {
			w.began = max(w.looked, time.Millisecond)
		}
		w.seen, w.changed, w.rested = files, to, false
	}
	w.looked = from
	quiet := from - w.changed
	if w.seen.equal(w.saved) || quiet < Quiet {
		return Save{}, false
	}
	if w.rested = w.rested || !proc.BeingWritten(w.seen.has); !w.rested || quiet < LongQuiet && w.looksUnfinished() {
		return Save{}, false
	}
	w.accept()
	return Save{w.saved.Version(), w.ran}, true
}

func (w *Watch) rewritten() Files { return w.seen.differing(w.saved).among(w.saved) }

func (w *Watch) looksUnfinished() bool {
	awaited := w.awaited
	if awaited == nil && len(w.rewritten()) > 0 {
		awaited = w.saved
	}
	return len(w.seen.among(awaited)) > len(w.rewritten().among(awaited))
}

func (w *Watch) accept() {
	if len(w.seen.differing(w.saved)) > 0 { // to prune old saves adds no work
		w.ran = w.began
	}
	if rewritten := w.rewritten(); len(rewritten) > 0 {
		w.awaited = rewritten
	}
	w.saved, w.rested = w.seen, false
}
