package server

import (
	"time"

	"charter/internal/unit"
)

// clockWatch notices when the wall clock is set forward, or the machine has slept.
type clockWatch struct{ since time.Time }

// jump returns how far the wall clock has run ahead of the monotonic one, once that is a second or more.
func (w *clockWatch) jump() unit.Duration {
	now := time.Now()
	ahead := now.Round(0).Sub(w.since.Round(0)) - now.Sub(w.since)
	if w.since.IsZero() || ahead < 0 {
		w.since = now
	} else if ahead >= time.Second {
		w.since = now
		return unit.FromDuration(ahead)
	}
	return 0
}
