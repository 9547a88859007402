package fleet

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"charter/internal/heap"
	"charter/internal/unit"
)

// array places many like tasks by sweeps, each of which fills places up to a horizon. Own hosts go first,
// under a horizon that rises to the due time, so that they end together. Machines are then filled to the due
// time, and if tasks are still left, everything under a horizon that rises past it.
// It returns how many have no place.
func (b *board) array(left int, due unit.Time) int {
	first := len(b.blocks)
	own := slices.Clone(b.ownOptions())
	if lanes := b.paths[b.step].kind.lanes; lanes > 0 {
		length := b.ownLength(b.step)
		soonest := b.ready.Add(length.Times((left-1)/lanes + 1))
		left = b.rise(left, min(soonest, due), due, func() []option { return own })
	}
	left = b.rise(left, due, lastMoment, func() []option { return append(b.rentedOptions(), own...) })
	b.blocks = b.blocks[:first+len(joined(b.blocks[first:]))]
	return left
}

// rise sweeps under ever later horizons until no task is left or the last is reached, and returns how many are.
func (b *board) rise(left int, horizon, last unit.Time, options func() []option) int {
	for left > 0 {
		s := sweep{board: b, left: left, horizon: horizon, next: unit.Never}
		s.run(options())
		if left = s.left; horizon >= last || s.next == unit.Never {
			break
		}
		// More may come free than this sweep has seen, so the horizon is never more than twice as far.
		var more unit.Duration
		if s.pace > 0 {
			more = unit.Duration(min(float64(left)/s.pace, float64(horizon.Sub(b.ready))))
		}
		horizon = min(max(horizon.Add(more), s.next), last)
	}
	return left
}

// sweep fills the places with the best bids first.
type sweep struct {
	*board
	left    int
	horizon unit.Time
	next    unit.Time // the soonest that a task could end past the horizon
	pace    float64   // how many tasks a millisecond the places that were filled get through
}

func (s *sweep) run(options []option) {
	// A bid seldom gets better as others are accepted, so only the best is made again.
	var bids heap.Heap[option]
	rank := func(k *bid) unit.Time { return unit.Time(math.Float64bits(k.score) >> 3) } // floats sort as their bits do
	enter := func(o option) {
		if k, ok := s.bid(o); ok {
			bids.Push(rank(&k), o)
		}
	}
	for _, o := range options {
		enter(o)
	}
	for s.left > 0 && bids.Next() != unit.Never {
		o := bids.Pop()
		k, ok := s.bid(o)
		if !ok {
			continue
		}
		if rank(&k) > bids.Next() {
			bids.Push(rank(&k), o)
			continue
		}
		s.accept(o, k.block)
		s.left, s.pace = s.left-k.slots(), s.pace+float64(k.width)/float64(k.length)
		bids.Push(rank(&k), o)
		if o.how == onNew && len(k.place) == 1 {
			bids.Push(0, option{how: onMachine, index: k.place[0].index})
		}
	}
}

// bid returns the best block that an option has room for under the horizon.
func (s *sweep) bid(o option) (bid, bool) {
	var k block
	if !s.try(o, &k, lastMoment) || !s.allowed(k.place, k.span()) {
		return bid{}, false
	}
	if end := k.span().End; end > s.horizon {
		s.next = min(s.next, end)
		return bid{}, false
	}
	k.width = min(s.left, s.widthOver(k.step, k.place, k.span()))
	most := min(s.left/k.width, int(s.horizon.Sub(k.start)/k.length))
	blocked := func(rounds int) bool {
		span := k.start.For(k.length.Times(rounds))
		return s.widthOver(k.step, k.place, span) < k.width || !s.allowed(k.place, span)
	}
	if k.rounds = most; blocked(most) {
		k.rounds = sort.Search(most, func(n int) bool { return blocked(n + 1) })
	}
	s.widen(&k)
	best := bid{k, s.score(&k)}
	if k.rented() {
		// It may be better to stop with the time that is paid for, or with the last whole billing unit.
		m := &s.machines[k.place[0].index]
		life, rounds := m.life(k.span()), k.rounds
		for _, paid := range [2]unit.Duration{m.paid, s.paidFor(m, life) - scale(m.Tariff.Unit, 1/s.tempo)} {
			if k.rounds = int(life.Start.Add(paid-m.Stop).Sub(k.start) / k.length); 0 < k.rounds && k.rounds < rounds {
				if score := s.score(&k); score < best.score {
					best = bid{k, score}
				}
			}
		}
	}
	return best, true
}

// widen delays a block by less than a round, if that takes in lanes that come free a little later. Otherwise
// each running task would be followed by a block of its own.
func (s *sweep) widen(k *block) {
	wide, length := *k, k.length.Times(k.rounds)
	latest := min(s.horizon.Add(-length), k.start.Add(k.length-1))
	wide.width = min(s.widthOver(k.step, k.place, latest.For(length)), s.left/k.rounds)
	if wide.width > k.width && s.slide(&wide, k.start, latest) && s.allowed(wide.place, wide.span()) {
		*k = wide
	}
}

// joined makes one block of those of a step that are alike and back to back.
func joined(blocks []block) []block {
	slices.SortStableFunc(blocks, func(x, y block) int {
		return cmp.Or(x.place[0].hosts-y.place[0].hosts, x.place[0].index-y.place[0].index, x.width-y.width, cmp.Compare(x.start, y.start))
	})
	all := blocks[:0]
	for _, k := range blocks {
		if n := len(all) - 1; n >= 0 && all[n].span().End == k.start && all[n].width == k.width && slices.Equal(all[n].place, k.place) {
			all[n].rounds += k.rounds
		} else {
			all = append(all, k)
		}
	}
	return all
}
