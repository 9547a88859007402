package runner

import (
	"encoding/gob"
	"io"
	"sync"
)

// Duplex is a connection whose two directions end apart, as a Unix socket's or an SSH channel's do.
type Duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// link carries messages both ways. It uses gob because arguments, paths and environments are bytes,
// which JSON would force into UTF-8.
type link[In, Out any] struct {
	stream  Duplex
	decoder *gob.Decoder

	mu       sync.Mutex
	changed  sync.Cond
	outbox   []Out
	finished bool
}

func newLink[In, Out any](s Duplex) *link[In, Out] {
	l := &link[In, Out]{stream: s, decoder: gob.NewDecoder(s)}
	l.changed.L = &l.mu
	go l.transmit()
	return l
}

// Send queues a message, which must not change afterwards. It never waits, so a peer that is stuck
// holds nobody up. A peer that is gone shows in Receive.
func (l *link[In, Out]) Send(message Out) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.finished {
		l.outbox = append(l.outbox, message)
		l.changed.Signal()
	}
}

// Receive waits for the next message.
func (l *link[In, Out]) Receive() (In, error) {
	var message In
	err := l.decoder.Decode(&message)
	return message, err
}

// Finish tells the peer, after the messages that are queued, that no more will come.
func (l *link[In, Out]) Finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = true
	l.changed.Signal()
}

// Close ends both directions at once.
func (l *link[In, Out]) Close() {
	l.Finish()
	l.stream.Close()
}

func (l *link[In, Out]) transmit() {
	defer l.stream.CloseWrite() //nolint:errcheck // it fails only if the stream has ended already
	defer l.Finish()
	encoder := gob.NewEncoder(l.stream)
	for batch := l.take(); len(batch) > 0; batch = l.take() {
		for _, message := range batch {
			if encoder.Encode(message) != nil {
				return
			}
		}
	}
}

// take waits for messages to send. It returns none when the link is finished.
func (l *link[In, Out]) take() []Out {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.outbox) == 0 && !l.finished {
		l.changed.Wait()
	}
	batch := l.outbox
	l.outbox = nil
	return batch
}
