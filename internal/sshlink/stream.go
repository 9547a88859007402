package sshlink

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// stream is a multiplexer's stream that is safe to close early. A plain one that is closed grants no more
// window, so the other end, if it is still writing, would block for ever.
type stream struct {
	net.Conn
	half    interface{ CloseWrite() error }
	link    *Link // nil on the host
	closed  atomic.Bool
	reading sync.Mutex
}

func (s *stream) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	n, err := s.Conn.Read(p)
	if s.link != nil && !s.closed.Load() && (errors.Is(err, errHungUp) || errors.Is(err, io.ErrClosedPipe)) {
		<-s.link.done
		err = s.link.err
	}
	return n, err
}

// CloseWrite lets the other end read io.EOF, and still answer.
func (s *stream) CloseWrite() error { return s.half.CloseWrite() }

// Close interrupts this end's reads and writes. What the other end still writes is discarded.
func (s *stream) Close() error {
	if s.closed.Swap(true) {
		return net.ErrClosed
	}
	err := s.SetDeadline(time.Now())
	go s.drain()
	return err
}

// drain has nobody to report to, and fails only with the link.
func (s *stream) drain() {
	defer s.Conn.Close()
	_ = s.CloseWrite()
	s.reading.Lock()
	_ = s.SetReadDeadline(time.Time{})
	s.reading.Unlock()
	_, _ = io.Copy(io.Discard, s.Conn)
}
