package admission

import (
	"slices"

	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// rank orders leases: lowest first, by the first number that differs.
type rank [4]float64

// sortBy sorts leases by a rank, and keeps the order of equals.
func sortBy(leases []*place.Entry, rankOf func(*place.Entry) rank) {
	type ranked struct {
		rank  rank
		entry *place.Entry
	}
	all, order := make([]ranked, 0, 64), make([]int, 0, 64)
	for i, e := range leases {
		all, order = append(all, ranked{rankOf(e), e}), append(order, i)
	}
	slices.SortFunc(order, func(i, j int) int {
		for k, x := range &all[i].rank {
			if y := all[j].rank[k]; x < y {
				return -1
			} else if x > y {
				return 1
			}
		}
		return i - j
	})
	for to, from := range order {
		leases[to] = all[from].entry
	}
}

// standing ranks work that has no promise before work that has one.
func standing(e *place.Entry) float64 {
	if e.Spec.Promised() {
		return 1
	}
	return 0
}

// waste returns the CPU time that a cut would throw away.
func waste(b *place.Board, e *place.Entry, cut plan.Cut) float64 {
	return float64(b.Loss(e, cut)) * float64(e.Width)
}

// spare returns the laxity for its width that a lease would have left after a delay.
func spare(e *place.Entry, delay unit.Duration) float64 {
	return float64(e.Laxity-delay) / float64(max(1, e.Width))
}
