package cargo

import (
	"context"
	"errors"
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

// dialError is the failure to open a stream, of which nothing has been asked.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// use lends a stream for whole requests and answers.
func (r *Remote) use(ctx context.Context, talk func(*stream) error) error {
	s := r.takeIdle()
	if s == nil {
		opened, err := r.dial(ctx)
		if err != nil {
			return dialError{err}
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

// SSH lets each stream have only 2 MiB on its way, which at 20 ms is 100 MB/s. So a large transfer is spread
// over a few, well within the ten that sshd allows.
const (
	maxStreams     = 4
	bytesPerStream = 4 << 20
)

// spread moves blobs of so many bytes in all over as many streams as are worth it. The share of a stream that
// cannot be opened waits for one that could.
func (r *Remote) spread(ctx context.Context, ids []ID, size int64, move func(*stream, []ID) error) error {
	shares := make([][]ID, max(1, min(maxStreams, len(ids), int(size/bytesPerStream))))
	for i, id := range ids {
		shares[i%len(shares)] = append(shares[i%len(shares)], id)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	errs := make([]error, len(shares))
	run := func(i int) {
		errs[i] = r.use(ctx, func(s *stream) error { return move(s, shares[i]) })
		if _, undialled := errors.AsType[dialError](errs[i]); errs[i] != nil && !undialled {
			cancel(errs[i])
		}
	}
	var running sync.WaitGroup
	for i := range shares {
		running.Go(func() { run(i) })
	}
	running.Wait()
	for i := range shares {
		if errs[i] != nil && ctx.Err() == nil && len(shares) > 1 {
			run(i)
		}
		if errs[i] != nil {
			cancel(errs[i])
		}
	}
	return context.Cause(ctx)
}
