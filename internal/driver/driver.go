package driver

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"charter/internal/cargo"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/probe"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// closeTimeout bounds how long Close waits for a runner that is stuck.
const closeTimeout = 5 * time.Second

// Config is what a Driver needs.
type Config struct {
	Home string // the state folder
	Site *site.Site
	// Report is given each event, from one goroutine and never from within Do. It may block.
	Report func(world.Event)

	// The rest may be nil.
	Log     *slog.Logger
	Traffic *Traffic
	// Finished returns those of some jobs that have finished or never were. What a host has of them is
	// cleared, in case a Clear did not reach it.
	Finished func(context.Context, []job.ID) ([]job.ID, error)
	// Failed reports whether a finished job has failed or been cancelled. Its checkpoints then stay.
	Failed func(context.Context, job.ID) (bool, error)
	// Inherit gives a job the outputs of those that it has waited for. It puts them in the submitter's folder for
	// tasks that run in place. For the rest it returns the job's cargo with them, which is the same every time.
	Inherit func(ctx context.Context, id job.ID, inPlace bool) (cargo.ID, error)
	// Measured is told the size of a host that has been connected. The host gets no work until it returns.
	Measured func(ctx context.Context, host string, size probe.Size)
	Dial     Dial             // in the place of DialSSH
	Now      func() time.Time // the clock of the times in effects and events
}

// Driver is the world.Driver for real hosts.
type Driver struct {
	config   Config
	stores   *stores
	stations []*station
	byHost   map[int]*station // also for noHost
	open     context.Context  // ends when Close is called
	close    context.CancelFunc
	running  sync.WaitGroup
	news     chan struct{} // has a value whenever there are events
	sure     atomic.Bool

	mu      sync.Mutex // also guards all that changes in stations, lines, grants and parts
	grants  map[plan.GrantID]*grant
	events  []world.Event // yet to be reported
	started bool          // Do has been called

	trials   trials
	setbacks []setback
}

var _ world.Driver = (*Driver)(nil)

// Open returns a driver. It reaches for no host before the first Do, and starts no process on this
// machine until there is work.
func Open(config Config) (*Driver, error) {
	home, err := filepath.Abs(config.Home)
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("open the state folder %s: %w", config.Home, err)
	}
	config.Home, config.Log = home, cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Traffic == nil {
		config.Traffic = NewTraffic(home, config.Site)
	}
	if config.Dial == nil {
		config.Dial = DialSSH
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	d := &Driver{config: config, stores: newStores(home, config.Site), news: make(chan struct{}, 1), grants: map[plan.GrantID]*grant{}, trials: trials{}}
	d.open, d.close = context.WithCancel(context.Background())
	d.makeStations()
	d.sure.Store(!d.inDoubt())
	d.running.Go(d.passOnEvents)
	return d, nil
}

// Do implements world.Driver.
func (d *Driver) Do(effects []world.Effect) {
	d.mu.Lock()
	defer d.mu.Unlock()
	amend := func(id plan.GrantID, change func(*grant)) {
		if g := d.grants[id]; g != nil {
			change(g)
			d.order(g)
		}
	}
	for _, effect := range effects {
		switch effect := effect.(type) {
		case world.Start:
			if d.grants[effect.Grant.ID] == nil {
				d.admit(effect)
			}
			amend(effect.Grant.ID, func(g *grant) { g.restate(effect) })
		case world.Stop:
			amend(effect.Grant, (*grant).cancel)
		case world.Interrupt:
			amend(effect.Grant, func(g *grant) { g.interrupt(effect) })
		case world.Save:
			if g := d.grants[effect.Grant]; g != nil && effect.Number > g.asked.Number {
				g.asked = effect
				g.tendSaves()
			}
		case world.Freeze:
			amend(effect.Grant, func(g *grant) { g.pause(effect.Pause) })
		case world.Thaw:
			amend(effect.Grant, func(g *grant) { g.pause(0) })
		case world.Forget:
			d.forget(effect.Grant)
		case world.Clear:
			d.clear(effect.Job)
		}
	}
	if !d.started {
		d.started = true
		for _, s := range d.stations {
			s.start()
		}
	}
	d.judgeSetbacks()
	d.flush()
}

// order has all that is now wanted of a grant sent with the next flush.
func (d *Driver) order(g *grant) {
	for _, p := range g.parts {
		if !p.queued {
			p.queued, p.station.queue = true, append(p.station.queue, p)
		}
	}
}

func (d *Driver) flush() {
	for _, s := range d.stations {
		s.flush()
	}
}

func (d *Driver) forget(id plan.GrantID) {
	g := d.grants[id]
	if g == nil {
		return
	}
	delete(d.grants, id)
	if g.alarm != nil {
		g.alarm.Stop()
	}
	for _, s := range g.savers {
		s.cancel()
	}
	for _, p := range g.parts {
		p.station.forget(p)
	}
	if p := g.parts[0]; !g.released && g.spec.Cargo != nil {
		d.stores.contest(p.terms.Job)
		d.inBackground("note that a task was given up", func() error { return d.stores.recordContest(p.terms.Job) })
	}
}

func (d *Driver) clear(id job.ID) {
	delete(d.trials, id)
	for _, s := range d.stations {
		if s.line != nil && s.line.jobs[id] != nil {
			s.line.clear(id)
		}
	}
	d.dropSaves(id)
}

// dropSaves is for a job that has finished.
func (d *Driver) dropSaves(id job.ID) {
	d.stores.contests.Delete(id)
	if !slices.ContainsFunc(d.config.Site.Pools, func(p site.Pool) bool { return p.SSH.Store != "" }) {
		return // the server sweeps its own store
	}
	d.inBackground("drop a job's checkpoints", func() error {
		if d.config.Failed != nil {
			if failed, err := d.config.Failed(context.WithoutCancel(d.open), id); failed || err != nil {
				return err
			}
		}
		return Saves{d.stores}.Release(id)
	})
}

// inBackground does a chore that Close waits for. The lock must be held.
func (d *Driver) inBackground(what string, chore func() error) {
	if d.open.Err() != nil {
		return
	}
	d.running.Go(func() {
		if err := chore(); err != nil && d.open.Err() == nil {
			d.config.Log.Warn("cannot "+what, "error", err)
		}
	})
}

// Close implements world.Driver. It waits until the runners that are connected have what Do was given,
// and the idle ones have left.
func (d *Driver) Close() error {
	d.mu.Lock()
	d.close()
	for _, s := range d.stations {
		if s.line != nil {
			s.line.runner.Finish()
		}
	}
	for _, g := range d.grants {
		if g.alarm != nil {
			g.alarm.Stop()
		}
	}
	d.mu.Unlock()

	done := make(chan struct{})
	go func() {
		d.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closeTimeout):
		d.config.Log.Warn("a runner is slow to hang up; leaving it")
	}
	return nil
}

// report queues events. The lock must be held, which keeps them in order.
func (d *Driver) report(events ...world.Event) {
	if d.events = append(d.events, events...); len(events) > 0 {
		poke(d.news)
	}
}

func (d *Driver) passOnEvents() {
	for {
		select {
		case <-d.open.Done():
			return
		case <-d.news:
		}
		d.mu.Lock()
		events, inDoubt := d.events, d.inDoubt()
		d.events = nil
		d.mu.Unlock()
		for _, event := range events {
			if d.open.Err() == nil {
				d.config.Report(event)
			}
		}
		if d.open.Err() == nil {
			d.sure.Store(!inDoubt)
		}
	}
}

// Sure reports whether every host that the engine takes to be up has a runner that answers. Doubt lasts for
// some seconds at most, after the start and after the loss of a link.
func (d *Driver) Sure() bool { return d.sure.Load() }

func (d *Driver) inDoubt() bool {
	return slices.ContainsFunc(d.stations, func(s *station) bool { return s.remote && s.line == nil && s.down == "" })
}

// locked makes a change, and sends the orders that it leads to.
func (d *Driver) locked(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	d.flush()
}

func (d *Driver) now() unit.Time { return unit.FromTime(d.config.Now()) }

// poke wakes whoever waits on a channel with room for one, now or when they next do.
func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
