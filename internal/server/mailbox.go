package server

import "sync"

// mailbox is a queue from many goroutines to one. Unlike a channel, it gives up all that has piled up
// at once, and can be closed by its reader. It needs no bound, since each sender has few items outstanding.
type mailbox[T any] struct {
	filled chan struct{} // has a value whenever there are items

	mu     sync.Mutex
	items  []T
	closed bool
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{filled: make(chan struct{}, 1)} }

// post adds an item, unless the mailbox is closed.
func (m *mailbox[T]) post(item T) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return false
	}
	m.items = append(m.items, item)
	signal(m.filled)
	return true
}

func (m *mailbox[T]) take() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = nil
	return items
}

// close refuses further items. Those that it has may still be taken.
func (m *mailbox[T]) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
}

// signal leaves a value in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
