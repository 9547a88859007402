package store

import "sync"

// recentKeys is enough to cover the submits that overtake each other on their way to a commit.
const recentKeys = 4096

// keyFilter spares most submits a look-up of their idempotency key. Keys mostly grow with time, so a new
// one is above all but the last few: every stored key is either in recent, or no greater than floor.
type keyFilter struct {
	mu     sync.Mutex
	floor  string
	recent map[string]bool
	order  []string // those in recent, oldest first
}

func newKeyFilter(greatestStored string) *keyFilter {
	return &keyFilter{floor: greatestStored, recent: map[string]bool{}}
}

// add must be called before the key is stored.
func (f *keyFilter) add(key string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if key <= f.floor || f.recent[key] {
		return
	}
	f.recent[key], f.order = true, append(f.order, key)
	if len(f.order) > recentKeys {
		oldest := f.order[0]
		f.floor, f.order = max(f.floor, oldest), f.order[1:]
		delete(f.recent, oldest)
	}
}

// mayHave reports false only for a key that is not stored.
func (f *keyFilter) mayHave(key string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return key <= f.floor || f.recent[key]
}
