package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"
)

// gate lets requests in until the server leaves. Admitting a request and leaving for idleness take the
// same lock, so a request is either seen or turned away before it has done anything.
type gate struct {
	open   context.Context // ends when the server starts to leave; its cause says why
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	inside   int
	lastBusy time.Time
}

func newGate(ctx context.Context) *gate {
	open, cancel := context.WithCancelCause(ctx)
	return &gate{open: open, cancel: cancel, lastBusy: time.Now()}
}

func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.count(+1)
		defer g.count(-1)
		if g.closed() {
			writeError(w, errLeaving)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g *gate) count(change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside += change
	g.lastBusy = time.Now()
}

func (g *gate) closed() bool { return g.open.Err() != nil }

func (g *gate) close(reason string) { g.cancel(errors.New(reason)) }

// closeIfIdle closes the gate if there has been no request and no work for so long.
func (g *gate) closeIfIdle(after time.Duration, noWork func() bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside > 0 || !noWork() {
		g.lastBusy = time.Now()
	} else if time.Since(g.lastBusy) >= after {
		g.close("it is idle")
	}
}
