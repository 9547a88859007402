package server

import (
	"slices"
	"sync"

	"charter/internal/job"
)

// watchers tells handlers when the stored state of a job has changed.
type watchers struct {
	mu    sync.Mutex
	byJob map[job.ID][]chan struct{}
}

// watch returns a channel that has a value after each commit that touches the job, until stop is called.
// Watch first and read the store second, so as to miss nothing.
func (w *watchers) watch(id job.ID) (changed <-chan struct{}, stop func()) {
	mine := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byJob == nil {
		w.byJob = map[job.ID][]chan struct{}{}
	}
	w.byJob[id] = append(w.byJob[id], mine)
	return mine, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byJob[id] = slices.DeleteFunc(w.byJob[id], func(c chan struct{}) bool { return c == mine })
		if len(w.byJob[id]) == 0 {
			delete(w.byJob, id)
		}
	}
}

func (w *watchers) notify(ids []job.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		for _, watcher := range w.byJob[id] {
			signal(watcher)
		}
	}
}
