package store

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestTheKeyFilterKnowsNewKeysAndForgetsNone(t *testing.T) {
	const overtaking = 256
	random := rand.New(rand.NewPCG(1, 1))
	filter, added := newKeyFilter(""), []string(nil)
	for base := 0; base < 3*recentKeys; base += overtaking {
		for _, n := range random.Perm(overtaking) {
			key := fmt.Sprintf("%08d", base+n)
			if filter.mayHave(key) {
				t.Fatalf("the new key %s needs a look-up", key)
			}
			filter.add(key)
			added = append(added, key)
		}
	}
	for _, key := range added {
		if !filter.mayHave(key) {
			t.Fatalf("key %s was forgotten", key)
		}
	}
	equal(t, len(filter.recent), recentKeys)
}
