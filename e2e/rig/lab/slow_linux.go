package lab

import (
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// slowLinkTo returns a port of the gateway that leads to target, slowly. It stands in for tc netem, which
// not every kernel has. Unlike that it hides the delay from TCP, though not from SSH and what runs over it.
func (l *Lab) slowLinkTo(target string, spec Spec) (port int) {
	listener, err := within(l.network, func() (net.Listener, error) { return net.Listen("tcp", gateway+":0") })
	l.must(err)
	l.tb.Cleanup(func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer near.Close()
				if far, err := within(l.network, func() (net.Conn, error) { return net.Dial("tcp", target) }); err == nil {
					go delay(near, far, spec)
					delay(far, near, spec)
				}
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// within makes a socket in a network namespace.
func within[T any](n *namespaces, open func() (T, error)) (socket T, err error) {
	namespace, err := os.Open(n.path("net"))
	if err != nil {
		return socket, err
	}
	defer namespace.Close()
	var thread sync.WaitGroup
	thread.Go(func() {
		runtime.LockOSThread() // for good, so that no other goroutine finds itself in the namespace
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
	})
	thread.Wait()
	return socket, err
}

type packet struct {
	data [64 << 10]byte
	size int
	due  time.Time
}

var packets = sync.Pool{New: func() any { return new(packet) }}

// delay copies one direction of a connection, and closes its far end.
func delay(to, from net.Conn, spec Spec) {
	inFlight := make(chan *packet, 1024)
	go func() {
		defer close(inFlight)
		for {
			p := packets.Get().(*packet)
			var err error
			if p.size, err = from.Read(p.data[:]); err != nil {
				return
			}
			p.due = time.Now().Add(spec.RoundTrip / 2)
			inFlight <- p
			if spec.Rate > 0 {
				time.Sleep(time.Duration(p.size) * time.Second / time.Duration(spec.Rate))
			}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data[:p.size]); err != nil {
			from.Close()
		}
		packets.Put(p)
	}
}
