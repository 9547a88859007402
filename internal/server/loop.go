package server

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"charter/api"
	"charter/internal/cargo"
	"charter/internal/driver"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/store"
	"charter/internal/world"
)

// The pause before a new epoch doubles while commits fail. Requests wait through it, so it stays short.
const (
	shortestBackoff = 50 * time.Millisecond
	longestBackoff  = 2 * time.Second
)

// loop runs one epoch after another, and is how handlers reach the engine.
type loop struct {
	config   Config
	site     *site.Site // of the epoch, and only for its goroutine
	sizes    *sizes
	policies plan.Policies
	store    *store.Store
	traffic  *driver.Traffic
	inherit  func(context.Context, job.ID, bool) (cargo.ID, error)

	requests *mailbox[*request]
	watchers watchers
	searches chan struct{} // a value for each search that is running
	backoff  time.Duration

	idle      atomic.Bool            // no job is unfinished, every machine is gone, and all is stored
	fault     atomic.Pointer[string] // why the last commit failed; nil if it did not
	overrides atomic.Int64

	latestDriver atomic.Pointer[driver.Driver]
}

// request is a handler's call on the engine: an event that gets an answer, or a view that only looks.
type request struct {
	event  func(world.Ticket) world.Event
	spec   *job.Spec // of a submit or a quote
	digest []byte    // of a submit that has a key
	view   func(*engine.Engine)

	answer  *api.Answer
	outlook outlook // of the answer
	done    chan error
}

func newLoop(config Config, file siteFile, s *site.Site, policies plan.Policies, stored *store.Store) *loop {
	return &loop{
		config: config, site: s, policies: policies, store: stored,
		sizes:    &sizes{file: file, site: s, changed: make(chan struct{}, 1)},
		traffic:  driver.NewTraffic(string(config.Home), s),
		requests: newMailbox[*request](),
		searches: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1)),
	}
}

// ask returns the engine's answer once all that led to it is on disk. It takes no context, since the
// caller must know how its request ended, and every request does end.
func (l *loop) ask(r *request) (*api.Answer, error) {
	r.done = make(chan error, 1)
	if !l.requests.post(r) {
		return nil, errLeaving
	}
	if err := <-r.done; err != nil {
		return nil, err
	}
	return r.answer, nil
}

// view calls look on the engine's goroutine. It may see changes that are not stored yet.
func (l *loop) view(look func(*engine.Engine)) error {
	_, err := l.ask(&request{view: look})
	return err
}

// run returns after ctx has ended, with every request answered.
func (l *loop) run(ctx context.Context, current *epoch) {
	for current != nil {
		current.run(ctx)
		current = l.replace(ctx, current)
	}
	l.requests.close()
	l.failQueued(errLeaving)
}

// replace returns the epoch that follows one which has ended, or nil if the server is leaving.
func (l *loop) replace(ctx context.Context, ended *epoch) *epoch {
	ended.disconnect()
	for l.backOff(ctx); ctx.Err() == nil; l.backOff(ctx) {
		next, err := l.recover(ctx)
		if err == nil {
			return next
		}
		if ctx.Err() == nil {
			l.failQueued(l.noteFault(err))
		}
	}
	return nil
}

// recover starts an epoch from what is stored. It has a driver of its own: from one that had been
// reporting all along it could hear of a grant's release, but not of the tasks that ended before.
func (l *loop) recover(ctx context.Context) (*epoch, error) {
	stored, err := l.store.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &epoch{
		loop:          l,
		events:        newMailbox[world.Event](),
		asked:         map[world.Ticket]*request{},
		reclaimed:     map[plan.GrantID]bool{},
		committed:     make(chan error, 1),
		storedGrant:   stored.LastGrant,
		storedMachine: stored.LastMachine,
	}
	report := func(event world.Event) { e.events.post(event) }
	l.site = l.sizes.latest()
	d, err := driver.Open(driver.Config{
		Home: string(l.config.Home), Site: l.site, Report: report, Log: l.config.Log, Traffic: l.traffic,
		Finished: l.finished, Failed: l.failed, Inherit: l.inherit, Measured: l.measured(l.site),
	})
	if err != nil {
		return nil, err
	}
	e.driver, e.providers = d, l.openProviders(d, report)
	l.latestDriver.Store(d)
	e.engine, e.news = engine.New(l.site, l.policies, stored, now()), l.site.Feeds(now())
	tellNews(e.engine, e.news, now())
	e.engine.Advance(now())
	return e, nil
}

// finished returns those of some jobs that have finished or never were.
func (l *loop) finished(ctx context.Context, ids []job.ID) ([]job.ID, error) {
	states, err := l.store.States(ctx, ids...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id job.ID) bool {
		state, stored := states[id]
		return stored && !state.Final()
	}), nil
}

func (l *loop) failed(ctx context.Context, id job.ID) (bool, error) {
	states, err := l.store.States(ctx, id)
	return states[id] == job.Failed || states[id] == job.Cancelled, err
}

func (l *loop) backOff(ctx context.Context) {
	l.backoff = min(max(2*l.backoff, shortestBackoff), longestBackoff)
	select {
	case <-time.After(l.backoff):
	case <-ctx.Done():
	}
}

// noteFault makes a failure of the store known, and returns the error for the requests that it sinks.
func (l *loop) noteFault(cause error) error {
	message := fmt.Sprintf("cannot use the store %s: %v; check that its disk has room, then try again", l.config.Home.Store(), cause)
	if before := l.fault.Swap(&message); before == nil || *before != message {
		l.config.Log.Error("the store has failed", "error", cause)
	}
	l.idle.Store(false)
	return unavailable(message)
}

func (l *loop) clearFault() {
	l.backoff = 0
	if l.fault.Swap(nil) != nil {
		l.config.Log.Info("the store works again")
	}
}

func (l *loop) failQueued(err error) {
	for _, r := range l.requests.take() {
		r.done <- err
	}
}
