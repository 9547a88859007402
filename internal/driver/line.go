package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/sshlink"
)

// Link carries streams to "charter runner attach" on a host. When it dies, so do they.
type Link interface {
	depot.Opener
	Done() <-chan struct{} // closed once it is dead
	Err() error            // why
	Close()
}

// Dial runs charter with some arguments on a host. The context bounds only the call.
type Dial func(ctx context.Context, host sshlink.Host, args ...string) (Link, error)

// DialSSH is the Dial of real hosts.
func DialSSH(ctx context.Context, host sshlink.Host, args ...string) (Link, error) {
	link, err := sshlink.Dial(ctx, host, args...)
	if err != nil {
		return nil, err
	}
	return link, nil
}

// lastWords is how long a link whose streams have failed gets to say why.
const lastWords = 2 * time.Second

// line is one connection of a station, and all that holds only while it lasts.
type line struct {
	*station
	runner *runner.Client
	depot  func() (*depot.Client, error)
	home   string // on the host
	hangUp func(cause error) error

	ctx     context.Context
	cancel  context.CancelFunc
	errands sync.WaitGroup
	recheck chan struct{} // has the host's status looked at now

	jobs map[job.ID]*visit
}

func (s *station) connect() (*line, error) {
	l := &line{station: s, recheck: make(chan struct{}, 1), jobs: map[job.ID]*visit{}}
	l.ctx, l.cancel = context.WithCancel(s.open)
	connect := l.connectLocal
	if s.remote {
		connect = l.connectRemote
	}
	if err := connect(); err != nil {
		l.cancel()
		return nil, err
	}
	return l, nil
}

// connectLocal leaves the depot until it is needed, since most jobs on this machine run in place.
func (l *line) connectLocal() (err error) {
	if l.runner, err = runner.Connect(l.config.Home); err != nil {
		return err
	}
	closeDepot := func() {}
	l.home = l.config.Home
	l.depot = sync.OnceValues(func() (*depot.Client, error) {
		store, err := l.stores.own()
		if err != nil {
			return nil, err
		}
		local := depot.New(l.home, store, l.config.Log)
		client, err := depot.Connect(local)
		if err == nil {
			closeDepot = func() {
				client.Close()
				local.Close()
			}
		}
		return client, err
	})
	l.hangUp = func(cause error) error {
		l.errands.Wait()
		closeDepot()
		return cause
	}
	return nil
}

func (l *line) connectRemote() error {
	server, err := l.stores.serverName()
	if err != nil {
		return err
	}
	link, err := l.config.Dial(l.ctx, sshlink.HostOf(l.pool(l.hosts[0]), l.name), depot.Command(homeName(server, l.name))...)
	if err != nil {
		return err
	}
	// A runner that does not hang up when the driver closes must not keep the link open.
	patience := context.AfterFunc(l.open, func() { time.AfterFunc(closeTimeout/2, link.Close) })
	l.hangUp = func(cause error) error {
		patience()
		if !errors.Is(cause, io.EOF) { // which comes of the runner, and never of the link
			select {
			case <-link.Done():
				cause = link.Err()
			case <-l.open.Done():
			case <-time.After(lastWords):
			}
		}
		link.Close()
		l.errands.Wait()
		return cause
	}
	client, err := depot.Connect(link)
	if err == nil {
		l.depot = func() (*depot.Client, error) { return client, nil }
		l.runner, err = client.Runner()
	}
	if err == nil {
		err = l.look()
	}
	if err != nil {
		if l.runner != nil {
			l.runner.Close()
		}
		return l.hangUp(err)
	}
	return nil
}

// homeName names the home on a host. No two servers share one, nor two hosts whose folders are on NFS.
// It has no character that means something in a PATH.
func homeName(server, host string) string {
	return server + "-" + strings.NewReplacer(":", "+", "[", "", "]", "", "/", "+").Replace(host)
}

// converse passes on the runner's reports until it hangs up. It returns once nothing uses the line.
func (l *line) converse() error {
	l.locked(func() {
		l.attach(l)
		l.errands.Go(l.tidy)
		if l.remote {
			l.errands.Go(l.watch)
		}
	})
	update, err := l.runner.Receive()
	for ; err == nil; update, err = l.runner.Receive() {
		l.locked(func() { l.receive(update) })
	}
	l.runner.Close()
	l.locked(l.detach)
	l.cancel()
	return l.hangUp(fmt.Errorf("the runner hung up: %w", err))
}

func (l *line) receive(update runner.Update) {
	p := l.parts[update.Key]
	switch {
	case p == nil || p.withdrawn || len(update.Reports) == 0:
		return
	case update.Reports[0].Kind == runner.Held:
		l.held(p)
		return
	}
	if l.remote {
		l.skew.fromHost(update.Reports, l.now())
	}
	l.know(p, update.Reports[0])
	if p.grant.stopIfFailing(p, update.Reports) { // at once, and not when its outputs are here
		l.order(p.grant)
	}
	l.noteSaves(p, update.Reports)
	if !p.collects() {
		l.report(p.grant.take(p, update.Reports)...)
		p.grant.tendSaves()
		return
	}
	if p.courier == nil {
		p.courier = l.newCourier(p)
	}
	p.courier.post(update.Reports)
}
