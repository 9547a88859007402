package spelling_test

import (
	"testing"

	"charter/internal/spelling"
)

func TestHint(t *testing.T) {
	for word, want := range map[string]string{
		"cpu":      `did you mean "cpus"?`,
		"Memmorry": `did you mean "memory"?`,
		"x":        "use one of id, cpus, gpus, memory",
		"colour":   "use one of id, cpus, gpus, memory",
	} {
		if got := spelling.Hint(word, []string{"id", "cpus", "gpus", "memory"}); got != want {
			t.Errorf("%q: got %s, want %s", word, got, want)
		}
	}
}
