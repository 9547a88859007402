package sshlink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/xtaci/smux"
)

// Each end sends a heartbeat, and gives up once a whole period of silence has passed without a byte.
// So a dead link is noticed after one to two such periods, and a slow one is not taken for dead.
const (
	heartbeat = 5 * time.Second
	silence   = 15 * time.Second
)

// ErrClosed is the Err of a link that this end has closed.
var ErrClosed = errors.New("the link is closed")

var errHungUp = errors.New("the connection was lost")

func multiplexing() *smux.Config {
	return &smux.Config{
		Version:           2, // a window for each stream, so that a stalled one holds up no other
		KeepAliveInterval: heartbeat,
		KeepAliveTimeout:  silence,
		MaxFrameSize:      1<<16 - 16, // with its header, one pipe's worth
		MaxStreamBuffer:   16 << 20,   // renewed by halves, and all lanes together hold one half
		MaxReceiveBuffer:  1 << 30,    // never the limit, since reaching it would stop every stream
	}
}

// Link is one connection to a host. Its methods may be called at the same time.
type Link struct {
	session *smux.Session
	closed  atomic.Bool // by this end
	done    chan struct{}
	err     error // set before done is closed
}

// Dial connects to the host, installs charter there if it is missing, and runs it with args, which must
// make it call Serve. It runs in the host's Folder, which only the user may enter.
//
// Dial never prompts, and gives up by itself on a host that does not answer. ctx bounds Dial alone, and
// not the link. An error says what to do, and leaves it to the caller to name the host.
func Dial(ctx context.Context, host Host, args ...string) (*Link, error) {
	var session *smux.Session
	ssh, err := start(ctx, host, args, func(ssh *openSSH) error {
		socket, err := ask(ssh, strings.NewReader("")) // Serve speaks first
		if err != nil {
			return err
		}
		transport, err := openLanes(ctx, ssh, socket)
		if err == nil {
			session, err = smux.Client(transport, multiplexing())
		}
		return err
	})
	if err != nil {
		if session != nil {
			session.Close()
		}
		return nil, err
	}
	link := &Link{session: session, done: make(chan struct{})}
	go link.watch(ssh)
	return link, nil
}

func (l *Link) watch(ssh *openSSH) {
	_, err := l.session.AcceptStream() // the host opens none, so this returns when the session ends
	l.session.Close()
	l.err = ssh.explain(err)
	if errors.Is(err, io.ErrClosedPipe) { // the session closed itself
		l.err = fmt.Errorf("no answer for %v", silence)
	}
	if l.closed.Load() {
		l.err = ErrClosed
	}
	close(l.done)
}

// Open starts a stream, without waiting for the host. When the link dies, so do its streams: reading
// one then fails with Err.
func (l *Link) Open() (net.Conn, error) {
	opened, err := l.session.OpenStream()
	if err != nil {
		return nil, cmp.Or(l.Err(), err)
	}
	return &stream{Conn: opened, half: opened, link: l}, nil
}

// Done is closed once the link is dead and its ssh has gone.
func (l *Link) Done() <-chan struct{} { return l.done }

// Err returns why the link has died, or nil while Done is open.
func (l *Link) Err() error {
	select {
	case <-l.done:
		return l.err
	default:
		return nil
	}
}

// Close ends the link and its streams, and waits for Done.
func (l *Link) Close() {
	l.closed.Store(true)
	l.session.Close()
	<-l.done
}

// Serve is the host's end of a link, over this process's standard input and output, which nothing else may
// use. It calls handle in a new goroutine for each stream, and closes the stream afterwards. It returns
// when the link is closed or dead, without waiting for those calls.
//
// What the process last wrote to standard error becomes part of Link.Err.
func Serve(handle func(net.Conn)) error {
	transport, err := acceptLanes(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout})
	if err != nil {
		return err
	}
	session, err := smux.Server(transport, multiplexing())
	if err != nil {
		return err
	}
	defer session.Close()
	for {
		accepted, err := session.AcceptStream()
		if errors.Is(err, errHungUp) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the link is dead: %w", err)
		}
		go func() {
			conn := &stream{Conn: accepted, half: accepted}
			defer conn.Close()
			handle(conn)
		}()
	}
}
