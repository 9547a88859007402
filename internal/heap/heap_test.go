package heap_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"charter/internal/heap"
	"charter/internal/unit"
)

func TestHeapAgreesWithAStableSort(t *testing.T) {
	type item struct {
		at    unit.Time
		value int
	}
	random := rand.New(rand.NewPCG(1, 0))
	var h heap.Heap[int]
	var naive []item
	for value := range 3000 {
		if len(naive) > 0 && random.IntN(2) == 0 {
			if got := (item{h.Next(), h.Pop()}); got != naive[0] {
				t.Fatalf("popped %v, want %v", got, naive[0])
			}
			naive = naive[1:]
		} else {
			at := unit.Time(random.IntN(10))
			h.Push(at, value)
			naive = append(naive, item{at, value})
			slices.SortStableFunc(naive, func(a, b item) int { return cmp.Compare(a.at, b.at) })
		}
		var times []unit.Time
		for at := range h.InOrder() {
			times = append(times, at)
		}
		if !slices.EqualFunc(times, naive, func(at unit.Time, it item) bool { return at == it.at }) {
			t.Fatalf("in order %v, want %v", times, naive)
		}
		if len(naive) == 0 && h.Next() != unit.Never {
			t.Fatal("an empty heap has a next time")
		}
	}
}
