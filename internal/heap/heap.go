// Package heap is a priority queue by time. Unlike container/heap it does not box its items, which
// matters on the simulator's hot path, and it gives equal times in the order that they came.
package heap

import (
	"iter"
	"slices"

	"charter/internal/unit"
)

// Heap holds values by time. The zero value is empty.
type Heap[T any] struct {
	items  []item[T]
	pushed uint64
}

type item[T any] struct {
	at    unit.Time
	order uint64
	value T
}

func (a *item[T]) before(b *item[T]) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

// Next returns the earliest time, or Never if h is empty.
func (h *Heap[T]) Next() unit.Time {
	if len(h.items) == 0 {
		return unit.Never
	}
	return h.items[0].at
}

// Push adds a value.
func (h *Heap[T]) Push(at unit.Time, value T) {
	h.pushed++
	added := item[T]{at, h.pushed, value}
	i := len(h.items)
	h.items = append(h.items, added)
	for ; i > 0 && added.before(&h.items[(i-1)/2]); i = (i - 1) / 2 {
		h.items[i] = h.items[(i-1)/2]
	}
	h.items[i] = added
}

// Pop removes the earliest value, of which there must be one.
func (h *Heap[T]) Pop() T {
	n := len(h.items) - 1
	first, last := h.items[0].value, h.items[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h.items[child+1].before(&h.items[child]) {
			child++
		}
		if !h.items[child].before(&last) {
			break
		}
		h.items[i], i = h.items[child], child
	}
	h.items[i] = last
	h.items = slices.Delete(h.items, n, n+1)
	return first
}

// InOrder yields the times and values, earliest first, at a cost that follows how many are taken.
func (h *Heap[T]) InOrder() iter.Seq2[unit.Time, T] {
	return func(yield func(unit.Time, T) bool) {
		var frontier Heap[int]
		for i := 0; i < len(h.items) && yield(h.items[i].at, h.items[i].value); i = frontier.Pop() {
			for child := 2*i + 1; child < min(2*i+3, len(h.items)); child++ {
				frontier.Push(h.items[child].at, child)
			}
			if len(frontier.items) == 0 {
				return
			}
		}
	}
}
