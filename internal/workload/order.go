package workload

import (
	"cmp"
	"fmt"
	"slices"

	"charter/internal/unit"
)

// Sort puts the jobs in the order that Workload promises, and renumbers After to match.
// No job may wait for one that is submitted later.
// If jobs wait for each other, Sort changes nothing and returns them as ParentsFirst does.
func (w *Workload) Sort() (cycle []int) {
	submits, settled := make([]unit.Time, len(w.Jobs)), true
	for i := range w.Jobs {
		submits[i], settled = w.Jobs[i].Submit, settled && len(w.Jobs[i].After) == 0
	}
	if settled && slices.IsSorted(submits) {
		return nil
	}
	order := Indexes(len(w.Jobs))
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(submits[a], submits[b]), a-b) })
	if order, cycle = ParentsFirst(order, func(i int) []int { return w.Jobs[i].After }); cycle != nil {
		return cycle
	}
	moved := Reorder(w.Jobs, order)
	for i := range w.Jobs {
		after := w.Jobs[i].After
		for n, parent := range after {
			after[n] = moved[parent]
		}
		slices.Sort(after)
		w.Jobs[i].After = slices.Compact(after)
	}
	return nil
}

// Indexes returns 0, 1 and so on, n in all.
func Indexes(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// Reorder moves items[order[i]] to i, and returns the new index of each item.
// It works in place, since the items are most of a workload's memory.
func Reorder[T any](items []T, order []int) (moved []int) {
	moved = slices.Repeat([]int{-1}, len(items))
	for start := range items {
		if moved[start] >= 0 {
			continue
		}
		displaced, to := items[start], start
		for from := order[to]; from != start; to, from = from, order[from] {
			items[to], moved[from] = items[from], to
		}
		items[to], moved[start] = displaced, to
	}
	return moved
}

// ParentsFirst keeps a permutation's order, except that it moves each parent ahead of its first child.
// Where it cannot, it returns a cycle: each member waits for the next, and the last for the first.
func ParentsFirst(order []int, parents func(int) []int) (sorted, cycle []int) {
	const unseen, onPath, placed = 0, 1, 2
	state := make([]uint8, len(order))
	visited := make([]int, len(order)) // how many parents of each
	sorted = make([]int, 0, len(order))
	var path []int // not recursion, since a chain can be millions long
	for _, root := range order {
		if state[root] == unseen {
			path, state[root] = append(path, root), onPath
		}
		for len(path) > 0 {
			child := path[len(path)-1]
			left := parents(child)[visited[child]:]
			if len(left) == 0 {
				path, sorted, state[child] = path[:len(path)-1], append(sorted, child), placed
				continue
			}
			visited[child]++
			switch parent := left[0]; state[parent] {
			case unseen:
				path, state[parent] = append(path, parent), onPath
			case onPath:
				return nil, path[slices.Index(path, parent):]
			}
		}
	}
	return sorted, nil
}

// DescribeCycle spells out a cycle that ParentsFirst has returned.
func DescribeCycle(cycle []int, member func(int) (name string, line int)) string {
	const mostShown = 20
	chain := []byte("a cycle: ")
	for _, i := range cycle[:min(len(cycle), mostShown)] {
		name, line := member(i)
		chain = fmt.Appendf(chain, "%.120q (line %d) waits for ", name, line)
	}
	if hidden := len(cycle) - mostShown; hidden > 0 {
		chain = fmt.Appendf(chain, "%d more, the last of which waits for ", hidden)
	}
	name, _ := member(cycle[0])
	return fmt.Sprintf("%s%.120q", chain, name)
}
