package driver

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"charter/internal/plan"
	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/world"
)

// The pause before connecting again grows while runners fail, or die young.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 2 * time.Second
)

// closeTimeout bounds how long Close waits for a runner that is stuck.
const closeTimeout = 5 * time.Second

// Config is what a Driver needs.
type Config struct {
	Home string // the state folder
	Site *site.Site
	// Report is given each event, from one goroutine and never from within Do. It may block.
	Report func(world.Event)
	Log    *slog.Logger // may be nil
}

// Driver is the world.Driver for this machine.
type Driver struct {
	config  Config
	gpus    [][]string    // device ids, by host
	needed  chan struct{} // there is something to tell a runner, and no connection
	closing chan struct{}
	done    chan struct{}

	mu      sync.Mutex
	client  *runner.Client // nil while not connected
	grants  map[plan.GrantID]*grant
	started bool // Do has been called
	closed  bool
}

var _ world.Driver = (*Driver)(nil)

// Open returns a driver. It starts no process until there is work.
func Open(config Config) (*Driver, error) {
	home, err := filepath.Abs(config.Home)
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("open the state folder %s: %w", config.Home, err)
	}
	config.Home, config.Log = home, cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	d := &Driver{
		config:  config,
		gpus:    dealGPUs(config.Site, func() []string { return runner.Probe().GPUs }),
		needed:  make(chan struct{}, 1),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
		grants:  map[plan.GrantID]*grant{},
	}
	go d.stayConnected()
	return d, nil
}

// Do implements world.Driver.
func (d *Driver) Do(effects []world.Effect) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var request runner.Request
	var changed []*grant
	amend := func(id plan.GrantID, change func(*grant)) {
		if g := d.grants[id]; g != nil {
			change(g)
			changed = append(changed, g)
		}
	}
	for _, effect := range effects {
		switch effect := effect.(type) {
		case world.Start:
			if id := effect.Grant.ID; d.grants[id] == nil {
				d.grants[id] = newGrant(id, d.orders(effect))
			}
			amend(effect.Grant.ID, func(g *grant) { g.restate(limits(effect)) })
		case world.Stop:
			amend(effect.Grant, (*grant).cancel)
		case world.Interrupt:
			amend(effect.Grant, func(g *grant) { g.interrupt(effect) })
		case world.Freeze:
			amend(effect.Grant, func(g *grant) { g.pause(effect.Pause) })
		case world.Thaw:
			amend(effect.Grant, func(g *grant) { g.pause(0) })
		case world.Forget:
			if g := d.grants[effect.Grant]; g != nil {
				delete(d.grants, g.id)
				request.Forget = append(request.Forget, g.keys()...)
			}
		}
	}
	for _, g := range slices.Compact(changed) {
		if d.grants[g.id] == g { // an order after its Forget would start the grant anew
			request.Orders = append(request.Orders, g.orders()...)
		}
	}

	switch news := len(request.Orders)+len(request.Forget) > 0; {
	case d.client != nil && news:
		d.client.Send(request)
	case news, !d.started && runner.HasRecords(d.config.Home):
		d.need()
	}
	d.started = true
}

// Close implements world.Driver. It waits until the runner has what Do was given, and an idle one has left.
func (d *Driver) Close() error {
	d.mu.Lock()
	if !d.closed {
		d.closed = true
		close(d.closing)
	}
	if d.client != nil {
		d.client.Finish()
	}
	d.mu.Unlock()

	select {
	case <-d.done:
	case <-time.After(closeTimeout):
		d.config.Log.Warn("the runner is slow to hang up; leaving it")
	}
	return nil
}

func (d *Driver) need() {
	select {
	case d.needed <- struct{}{}:
	default:
	}
}

// stayConnected keeps a connection to a runner whenever one is needed, until the driver is closed.
func (d *Driver) stayConnected() {
	defer close(d.done)
	reachable, pause := true, shortestPause
	for d.awaitNeed() {
		began := time.Now()
		client, err := runner.Connect(d.config.Home)
		if reachable != (err == nil) {
			reachable = err == nil
			d.reportReach(err)
		}
		if err == nil {
			d.converse(client)
		}
		if time.Since(began) > longestPause {
			pause = shortestPause
		}
		select {
		case <-d.closing:
			return
		case <-time.After(pause):
		}
		pause = min(2*pause, longestPause)
		d.need()
	}
}

// awaitNeed reports false if the driver was closed with nothing left to send.
func (d *Driver) awaitNeed() bool {
	select {
	case <-d.needed:
		return true
	case <-d.closing:
		return len(d.needed) > 0
	}
}

func (d *Driver) reportReach(err error) {
	if err != nil {
		d.config.Log.Error("cannot reach the runner; trying until it works", "error", err)
	}
	for host := range d.config.Site.Hosts {
		d.report(world.Reachable{Host: host, Up: err == nil})
	}
}

func (d *Driver) report(event world.Event) {
	select {
	case <-d.closing:
	default:
		d.config.Report(event)
	}
}

// converse tells a runner all that is live, and passes on its reports until it hangs up.
func (d *Driver) converse(client *runner.Client) {
	defer client.Close()
	d.attach(client)
	for {
		update, err := client.Receive()
		if err != nil {
			d.detach(err)
			return
		}
		for _, event := range d.translate(update) {
			d.report(event)
		}
	}
}

func (d *Driver) attach(client *runner.Client) {
	d.mu.Lock()
	defer d.mu.Unlock()
	request := runner.Request{Complete: true}
	for _, id := range slices.Sorted(maps.Keys(d.grants)) {
		request.Orders = append(request.Orders, d.grants[id].orders()...)
	}
	d.client = client
	client.Send(request)
	if d.closed {
		client.Finish()
	}
}

func (d *Driver) detach(cause error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.client = nil
	if !d.closed {
		d.config.Log.Warn("lost the runner; starting another", "error", cause)
	}
}

func (d *Driver) translate(update runner.Update) []world.Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	g := d.grants[update.Key.Grant]
	if g == nil {
		return nil
	}
	events := g.take(update)
	if g.stopIfFailing() {
		d.client.Send(runner.Request{Orders: g.orders()})
	}
	return events
}
