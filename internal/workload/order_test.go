package workload_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"charter/internal/unit"
	"charter/internal/workload"
)

// The properties try the same cases each time, unless -rapid.seed names others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestParentsFirstGivesAnOrderOrACycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "n")
		parents := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 2), n, n).Draw(t, "parents")
		sorted, cycle := workload.ParentsFirst(workload.Indexes(n), func(i int) []int { return parents[i] })
		for i, child := range cycle {
			if !slices.Contains(parents[child], cycle[(i+1)%len(cycle)]) {
				t.Fatalf("%v is not a cycle", cycle)
			}
		}
		if len(cycle) == 0 && !slices.Equal(slices.Sorted(slices.Values(sorted)), workload.Indexes(n)) {
			t.Fatalf("%v is not a permutation", sorted)
		}
		for i, child := range sorted {
			if slices.ContainsFunc(parents[child], func(parent int) bool { return !slices.Contains(sorted[:i], parent) }) {
				t.Fatalf("%d is ahead of a parent in %v", child, sorted)
			}
		}
	})
}

func TestSortIsStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w workload.Workload
		for line, submit := range rapid.SliceOfN(rapid.IntRange(0, 5), 0, 100).Draw(t, "submits") {
			w.Jobs = append(w.Jobs, workload.Job{Line: line, Submit: unit.Time(submit)})
		}
		want := slices.Clone(w.Jobs)
		slices.SortStableFunc(want, func(a, b workload.Job) int { return int(a.Submit - b.Submit) })
		if cycle := w.Sort(); cycle != nil || !slices.EqualFunc(w.Jobs, want, func(a, b workload.Job) bool { return a.Line == b.Line }) {
			t.Fatalf("got %v, want %v", w.Jobs, want)
		}
	})
}
