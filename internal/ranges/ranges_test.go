package ranges_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"charter/internal/ranges"
)

func TestSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	draw := func() ranges.Range {
		low := random.IntN(60)
		return ranges.Range{Low: low, High: low + 1 + random.IntN(8)}
	}
	var set ranges.Set
	naive := map[int]bool{}
	for range 5000 {
		r, add := draw(), random.IntN(2) == 0
		if add {
			set.Add(r)
		} else {
			set.Remove(r)
		}
		for n := r.Low; n < r.High; n++ {
			if naive[n] = true; !add {
				delete(naive, n)
			}
		}
		members := slices.Sorted(maps.Keys(naive))
		if !slices.Equal(set, ranges.Of(members...)) || !slices.Equal(slices.Collect(set.All()), members) || set.Len() != len(members) {
			t.Fatalf("%v is not %v", set, members)
		}
		other := draw()
		if set.Has(other.Low) != naive[other.Low] {
			t.Fatalf("%v is wrong about %d", set, other.Low)
		}
		common := slices.DeleteFunc(members, func(n int) bool { return n < other.Low || n >= other.High })
		if got := set.First(3, ranges.Set{other}); !slices.Equal(slices.Collect(got.All()), common[:min(3, len(common))]) {
			t.Fatalf("the first 3 of %v in %v are not %v", set, other, got)
		}
	}
}

func TestString(t *testing.T) {
	if got := ranges.Of(32, 2, 0, 1).String(); got != "0-2 32" {
		t.Error(got)
	}
}
