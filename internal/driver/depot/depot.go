package depot

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/rpc"
	"os"
	"sync"
	"syscall"

	"charter/internal/cargo"
	"charter/internal/job"
	"charter/internal/runner"
)

// Depot serves one home. Only one at a time may.
type Depot struct {
	home    string
	store   *cargo.Store
	log     *slog.Logger
	machine func() runner.Machine
	calls   *rpc.Server
	remote  bool                // the home's logs and cargo are not the server's own
	relay   func(runner.Duplex) // nil unless remote

	open  context.Context
	close context.CancelFunc

	mu   sync.Mutex
	jobs map[job.ID]*workplace
}

// New returns a depot for the server's own machine, with the server's store.
func New(home string, store *cargo.Store, log *slog.Logger) *Depot {
	d := &Depot{home: home, store: store, log: log, calls: rpc.NewServer(), jobs: map[job.ID]*workplace{}}
	d.machine = sync.OnceValue(runner.Probe)
	d.open, d.close = context.WithCancel(context.Background())
	if err := d.calls.Register(&Service{d}); err != nil {
		panic(err) // only if Service has no methods
	}
	return d
}

// Service is a depot as net/rpc sees it.
type Service struct{ depot *Depot }

// None is the argument or the result of a call that needs none.
type None struct{}

// Close ends the calls that use a work folder, and waits for them.
func (d *Depot) Close() {
	d.mu.Lock()
	d.close()
	jobs := d.jobs
	d.jobs = nil
	d.mu.Unlock()
	for _, w := range jobs {
		w.users.Wait()
	}
}

// Open returns a stream to a depot in this process. It has a socket's buffers, as a link's streams do.
func (d *Depot) Open() (net.Conn, error) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		syscall.ForkLock.RUnlock()
		return nil, err
	}
	near, nearErr := adopt(ends[0])
	far, farErr := adopt(ends[1])
	syscall.ForkLock.RUnlock()
	if err := errors.Join(nearErr, farErr); err != nil {
		for _, conn := range []net.Conn{near, far} {
			if conn != nil {
				conn.Close()
			}
		}
		return nil, err
	}
	go func() {
		defer far.Close()
		d.serve(far)
	}()
	return near, nil
}

// adopt exchanges a socket's descriptor for a connection, which no child inherits.
func adopt(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "depot")
	defer file.Close()
	return net.FileConn(file)
}

func (d *Depot) serve(conn net.Conn) {
	var kind [1]byte
	if _, err := io.ReadFull(conn, kind[:]); err != nil {
		return
	}
	switch kind[0] {
	case forCalls:
		d.calls.ServeConn(conn)
	case forCargo:
		_ = d.store.Serve(conn) // the other end has been told
	case forRunner:
		if server, ok := conn.(runner.Duplex); ok && d.relay != nil {
			d.relay(server)
		}
	}
}
