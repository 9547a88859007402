package server

import (
	"context"
	"runtime"
	"time"

	"charter/internal/engine"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/provider/local"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

const (
	// holdRecords is how long records that nothing waits for are held back, so that a stream of short tasks
	// does not cause a commit each. The runner keeps its reports until they are stored, so none is lost.
	holdRecords = 50 * time.Millisecond
	// longestSleep bounds how late the engine is after the machine has slept, since timers stop with it.
	longestSleep = time.Second
)

// epoch is one engine with its driver and providers, from recovery until the server leaves, a commit fails or a pool's size changes.
type epoch struct {
	*loop
	engine    *engine.Engine
	driver    world.Driver
	providers providers
	events    *mailbox[world.Event] // reports, and the results of searches
	news      site.Feeds
	reclaimed map[plan.GrantID]bool // the live grants whose rehearsed machines have been taken back

	clock      clockWatch
	lastTicket world.Ticket
	asked      map[world.Ticket]*request // not yet answered by the engine

	heldSince     time.Time // of the oldest record that has not been taken; zero if there is none
	inFlight      *commit
	committed     chan error
	storedGrant   plan.GrantID     // grants up to this one are on disk
	storedMachine ledger.MachineID // likewise
	primed        bool             // the driver has had the first effects, which name every live grant
}

// run returns when the epoch is over, with every request that it took answered.
func (e *epoch) run(ctx context.Context) {
	defer e.events.close()
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		// A goroutine that is woken runs next, so one client, the loop and the commit would hand the CPU round
		// among themselves, at a sync a request. Handlers that are ready go first, and share a commit.
		runtime.Gosched()
		// Requests come before the first commit too, so that a cancel gets its Stop out while every commit fails.
		e.step()
		if e.commitDue() {
			e.startCommit()
		}
		e.publish()
		alarm.Reset(e.sleep())

		select {
		case <-e.requests.filled:
		case <-e.events.filled:
		case <-alarm.C:
		case err := <-e.committed:
			if !e.finishCommit(err) {
				return
			}
		case <-e.sizes.changed:
			e.leave()
			return
		case <-ctx.Done():
			e.leave()
			return
		}
	}
}

// step gives the engine all that has arrived.
func (e *epoch) step() {
	requests, events := e.requests.take(), e.events.take() // so a request comes after the events that it waited for
	moment := now()
	if jump := e.clock.jump(); jump > 0 {
		e.engine.Step(moment, world.Jumped{By: jump})
	}
	tellNews(e.engine, e.news, moment)
	for _, event := range events {
		if eviction, is := event.(local.Eviction); is {
			e.evict(eviction)
		} else {
			e.engine.Step(moment, e.recast(event))
		}
	}
	for _, r := range requests {
		if r.event != nil {
			e.lastTicket++
			e.asked[e.lastTicket] = r
			e.engine.Step(moment, r.event(e.lastTicket))
		}
	}
	e.engine.Advance(now())
	for _, r := range requests {
		if r.view != nil {
			r.view(e.engine)
			r.done <- nil
		}
	}
}

func (e *epoch) commitDue() bool {
	records, urgent := e.engine.Pending()
	if records && e.heldSince.IsZero() {
		e.heldSince = time.Now()
	}
	return e.inFlight == nil && (urgent || !e.primed || records && time.Since(e.heldSince) >= holdRecords)
}

func (e *epoch) publish() {
	e.idle.Store(e.engine.Idle() && e.inFlight == nil && e.heldSince.IsZero())
	e.overrides.Store(int64(e.engine.Overrides()))
}

// sleep returns how long the loop may wait if nothing arrives.
func (e *epoch) sleep() time.Duration {
	sleep := min(max(min(e.engine.Wake(), e.news.Next()).Sub(now()), unit.Millisecond).Std(), longestSleep)
	if e.inFlight == nil && !e.heldSince.IsZero() {
		sleep = min(sleep, holdRecords-time.Since(e.heldSince))
	}
	return sleep
}

func (e *epoch) search(search world.Search) {
	e.searches <- struct{}{}
	defer func() { <-e.searches }()
	e.events.post(search())
}

// leave stores what is left. Only requests that wait for a search go unanswered, and must be sent again.
func (e *epoch) leave() {
	if e.inFlight != nil && !e.finishCommit(<-e.committed) {
		return
	}
	e.startCommit()
	e.finishCommit(<-e.committed)
	e.failAsked(errLeaving)
}

func (e *epoch) failAsked(err error) {
	for _, r := range e.asked {
		r.done <- err
	}
	clear(e.asked)
}

func (e *epoch) disconnect() {
	for pool, provider := range e.providers {
		if err := provider.Close(); err != nil {
			e.config.Log.Warn("cannot let go of a cloud", "pool", pool, "error", err)
		}
	}
	if err := e.driver.Close(); err != nil {
		e.config.Log.Warn("cannot let go of the hosts", "error", err)
	}
}
