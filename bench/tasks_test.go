package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"charter/e2e/rig"
)

// BenchmarkTasks runs 10,000 tasks of true on two slots, against xargs -P2. The target is 1.5.
// Charter's time includes starting its server, and storing every task's result.
func BenchmarkTasks(b *testing.B) {
	const tasks = 10_000
	binary := rig.Build(b)
	xargs := func() error {
		cmd := exec.Command("xargs", "-P2", "-I{}", "true") // with an argument, true would do more work
		cmd.Stdin = strings.NewReader(strings.Repeat("1\n", tasks))
		return cmd.Run()
	}
	for _, kind := range []struct {
		name  string
		flags []string
	}{
		{"best-effort", nil},
		{"deadline", []string{"--time", "1m", "--deadline", "+30d"}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			args := slices.Concat([]string{"run", "--array", fmt.Sprint("1-", tasks)}, kind.flags, []string{"--", "true"})
			compare(b, func() error {
				_, err := rig.New(b, binary, twoSlots).Run(args...)
				return err
			}, xargs)
		})
	}
}
