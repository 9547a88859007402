package calendar

import (
	"slices"

	"charter/internal/unit"
)

// A node splits when it passes these sizes. Thin nodes are not merged, only dropped once empty:
// bookings expire in order of time, so a thin node is soon an empty one.
const (
	maxSteps    = 16
	maxBranches = 12
	maxFlat     = 6 * maxSteps // steps in a calendar that is one leaf, which has no sums to keep up
)

// node is a leaf, with steps, or has branches.
type node struct {
	owner    *owner
	steps    []step
	branches []branch
}

// step is a change in free capacity. It is never zero.
type step struct {
	at unit.Time
	by unit.Resources
}

// branch sums up the steps under child. low and high bound the running sum after each of them.
type branch struct {
	first          unit.Time
	sum, low, high unit.Resources
	child          *node
}

func branchOf(n *node) branch {
	b := branch{child: n}
	if len(n.steps) > 0 {
		sum := n.steps[0].by
		low, high := sum, sum
		for i := 1; i < len(n.steps); i++ {
			sum = sum.Plus(n.steps[i].by)
			low, high = low.Min(sum), high.Max(sum)
		}
		b.first, b.sum, b.low, b.high = n.steps[0].at, sum, low, high
		return b
	}
	first := &n.branches[0]
	sum, low, high := first.sum, first.low, first.high
	for i := 1; i < len(n.branches); i++ {
		next := &n.branches[i]
		low, high = low.Min(sum.Plus(next.low)), high.Max(sum.Plus(next.high))
		sum = sum.Plus(next.sum)
	}
	b.first, b.sum, b.low, b.high = first.first, sum, low, high
	return b
}

// writable returns n if o owns it, and otherwise a copy that o owns.
func (n *node) writable(o *owner) *node {
	switch {
	case n == nil:
		return &node{owner: o}
	case n.owner == o:
		return n
	case len(n.branches) > 0:
		return &node{owner: o, branches: slices.Clone(n.branches)}
	}
	return &node{owner: o, steps: append(make([]step, 0, len(n.steps)+6), n.steps...)}
}

// change adds to the step at a time. If n overflows, it returns the right half that n gave up.
func (n *node) change(at unit.Time, by unit.Resources) *node {
	if len(n.branches) == 0 {
		if n.changeLeaf(at, by); len(n.steps) <= maxSteps {
			return nil
		}
		return &node{owner: n.owner, steps: splitOff(&n.steps)}
	}
	i := 0
	for i+1 < len(n.branches) && n.branches[i+1].first <= at {
		i++
	}
	child := n.branches[i].child.writable(n.owner)
	right := child.change(at, by)
	if len(child.steps)+len(child.branches) == 0 {
		n.branches = slices.Delete(n.branches, i, i+1)
		return nil
	}
	n.branches[i] = branchOf(child)
	if right != nil {
		n.branches = slices.Insert(n.branches, i+1, branchOf(right))
	}
	if len(n.branches) <= maxBranches {
		return nil
	}
	return &node{owner: n.owner, branches: splitOff(&n.branches)}
}

func (n *node) changeLeaf(at unit.Time, by unit.Resources) {
	i := 0
	for i+8 < len(n.steps) && n.steps[i+8].at < at {
		i += 8
	}
	for i < len(n.steps) && n.steps[i].at < at {
		i++
	}
	if i == len(n.steps) || n.steps[i].at != at {
		n.steps = slices.Insert(n.steps, i, step{at, by})
	} else if n.steps[i].by = n.steps[i].by.Plus(by); n.steps[i].by == (unit.Resources{}) {
		n.steps = slices.Delete(n.steps, i, i+1)
	}
}

// branched returns a tree for a leaf that has outgrown being the root.
func (n *node) branched() *node {
	root := &node{owner: n.owner}
	for steps := range slices.Chunk(n.steps, maxSteps*3/4) {
		root.branches = append(root.branches, branchOf(&node{owner: n.owner, steps: steps}))
	}
	return root
}

// splitOff leaves the left half in items and returns the right.
func splitOff[T any](items *[]T) []T {
	all := *items
	half := len(all) / 2
	right := append(make([]T, 0, len(all)), all[half:]...)
	*items = slices.Delete(all, half, len(all))
	return right
}

// endOf returns when the step after branch i comes, given when the step after n does.
func (n *node) endOf(i int, end unit.Time) unit.Time {
	if i+1 < len(n.branches) {
		return n.branches[i+1].first
	}
	return end
}

// last returns the time of the last step under n, which has some.
func (n *node) last() unit.Time {
	for len(n.branches) > 0 {
		n = n.branches[len(n.branches)-1].child
	}
	return n.steps[len(n.steps)-1].at
}
