package runner

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"charter/internal/runner/cgroup"
	"charter/internal/runner/proc"
)

// choreInterval is how often the runner trims its pool and checks that its home is still there.
const choreInterval = time.Second

// runner is the state of the runner process.
type runner struct {
	files   layout
	log     *slog.Logger
	boot    string
	cgroups cgroup.Group  // the parent of the keepers' groups
	changed chan struct{} // the runner may have become free to leave

	deletions sync.WaitGroup // of checkpoints, which may be large
	securing  sync.Mutex

	mu         sync.Mutex
	server     *link[Request, Update] // nil if none is connected
	awaited    time.Time              // until when to wait for the server that started us
	parts      map[Key]*part
	successors map[Key]Order            // that wait for dropped parts to be gone
	keepers    map[string]*keeperHandle // until their remains are cleared away
	idle       []*keeperHandle          // those idle longest first
	leaving    bool
}

func runRunner(files layout, log *slog.Logger) error {
	if err := files.create(); err != nil {
		return err
	}
	lock := flock.New(files.lock())
	if first, err := lock.TryLock(); !first {
		return err
	}
	defer lock.Close()
	// For people and scripts. It is no more than a comment, so a full disk need not stop us.
	_ = os.WriteFile(files.lock(), fmt.Appendln(nil, os.Getpid()), privateFile)
	locked, err := os.Stat(files.lock())
	if err != nil {
		return err
	}
	boot, err := proc.BootID()
	if err != nil {
		return fmt.Errorf("read the machine's boot id: %w", err)
	}
	r := &runner{
		files:      files,
		log:        log,
		boot:       boot,
		cgroups:    cgroup.Claim().Group,
		changed:    make(chan struct{}, 1),
		awaited:    time.Now().Add(connectTimeout),
		parts:      map[Key]*part{},
		successors: map[Key]Order{},
		keepers:    map[string]*keeperHandle{},
	}
	if err := r.recover(); err != nil {
		return err
	}
	listener, err := listen(files.socket())
	if err != nil {
		return err
	}
	defer listener.Close()
	go acceptAll(listener, log, func(conn *net.UnixConn) { go r.serve(newLink[Request, Update](conn)) })

	go func() {
		for range time.Tick(choreInterval) {
			r.secure(choreInterval)
		}
	}()

	chores := time.Tick(choreInterval)
	for homeless := false; !r.mayLeave(homeless); {
		select {
		case <-r.changed:
		case <-chores:
			// By identity, since a new home of the same name belongs to another runner.
			current, err := os.Stat(files.lock())
			homeless = errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(locked, current)
		}
	}
	listener.Close() // so that a server that comes now waits for the next runner
	r.secure(0)
	r.deletions.Wait()
	return nil
}

// acceptAll passes each connection to handle, until the listener is closed.
func acceptAll(listener *net.UnixListener, log *slog.Logger, handle func(*net.UnixConn)) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case err == nil:
			handle(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			log.Error("cannot accept a connection", "error", err)
			time.Sleep(choreInterval)
		}
	}
}

// mayLeave dismisses the keepers that are not needed, and reports whether the runner is not either.
func (r *runner) mayLeave(homeless bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	unwanted := homeless || r.server == nil && time.Now().After(r.awaited)
	r.trim(unwanted)
	if unwanted {
		r.thawIfIdle()
	}
	r.leaving = unwanted && len(r.keepers) == 0
	return r.leaving
}

// serve obeys a server until it hangs up or another takes its place.
func (r *runner) serve(server *link[Request, Update]) {
	if !r.welcome(server) {
		server.Close()
		return
	}
	for {
		request, err := server.Receive()
		if err != nil {
			break
		}
		r.obey(server, request)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.server != server {
		return
	}
	r.server = nil
	poke(r.changed)
	if r.busy() {
		server.Close()
	} else {
		// Our exit will close it, which tells the server that all is tidy. The timer is for the case
		// that another server comes first.
		time.AfterFunc(choreInterval, server.Close)
	}
}

func (r *runner) welcome(server *link[Request, Update]) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leaving {
		return false
	}
	if r.server != nil {
		r.server.Close()
	}
	r.server, r.awaited = server, time.Time{}
	for _, p := range r.parts {
		p.ordered = false
	}
	server.Send(Update{Version: protocolVersion})
	return true
}

func (r *runner) obey(server *link[Request, Update], request Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.server != server {
		return
	}
	maps.DeleteFunc(r.successors, func(key Key, _ Order) bool { return request.Complete || slices.Contains(request.Forget, key) })
	unwanted := r.unwanted(request)
	for _, p := range unwanted {
		r.discardCheckpoints(p) // while the other ranks are still known
	}
	for _, p := range unwanted {
		r.drop(p)
	}
	for _, order := range request.Orders {
		r.carryOut(order)
	}
}

func (r *runner) busy() bool {
	for _, k := range r.keepers {
		if k.part != nil {
			return true
		}
	}
	return false
}

// poke wakes whoever waits on a channel with room for one, now or when they next do.
func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
