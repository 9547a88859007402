package cargo

import (
	"context"
	"io"
	"sync"
)

// Dial opens a stream to a store's Serve. The stream must outlive the context, and Close must end its reads
// and writes.
type Dial func(context.Context) (io.ReadWriteCloser, error)

// Remote is a store at the far end of a link. It keeps one stream open between transfers, and is safe for
// concurrent use. A transfer that fails may be repeated, and then moves only what has not arrived.
type Remote struct {
	dial Dial

	mu     sync.Mutex
	idle   *stream
	closed bool
}

type stream struct {
	*wire
	io.Closer
}

// NewRemote returns a Remote that dials when it first needs to.
func NewRemote(dial Dial) *Remote { return &Remote{dial: dial} }

// Close closes the idle stream. Transfers end by their contexts.
func (r *Remote) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	if s := r.takeIdle(); s != nil {
		s.Close()
	}
}

func (r *Remote) takeIdle() (s *stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, r.idle = r.idle, nil
	return s
}

func (r *Remote) putIdle(s *stream) {
	r.mu.Lock()
	keep := r.idle == nil && !r.closed
	if keep {
		r.idle = s
	}
	r.mu.Unlock()
	if !keep {
		s.Close()
	}
}

// LinkError is a stream that broke, as opposed to a fault at either end.
type LinkError struct{ Cause error }

func (e *LinkError) Error() string { return "the transfer broke off: " + e.Cause.Error() }

// link marks the errors of a stream. To the asking side its end is one too.
type link struct{ stream io.ReadWriter }

func (l link) Read(p []byte) (int, error)  { return marked(l.stream.Read(p)) }
func (l link) Write(p []byte) (int, error) { return marked(l.stream.Write(p)) }

func marked(n int, err error) (int, error) {
	if err != nil {
		err = &LinkError{err}
	}
	return n, err
}

// use lends a stream for whole requests and answers.
func (r *Remote) use(ctx context.Context, talk func(*stream) error) error {
	s := r.takeIdle()
	if s == nil {
		opened, err := r.dial(ctx)
		if err != nil {
			return err
		}
		s = &stream{newWire(link{opened}), opened}
	}
	stop := context.AfterFunc(ctx, func() { s.Close() })
	err := talk(s)
	switch {
	case !stop():
		return context.Cause(ctx)
	case err != nil:
		s.Close()
	default:
		r.putIdle(s)
	}
	return err
}
