package driver_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"charter/internal/driver/drivertest"
)

// BenchmarkTrue runs 10,000 tasks of true on two slots through the driver, and through xargs.
// The CPU time is that of every process involved, the runner's start and end included.
func BenchmarkTrue(b *testing.B) {
	const tasks, perGrant = 10_000, 250
	var driver, xargs cost
	for b.Loop() {
		r := drivertest.New(b)
		env := r.Command().Spec.Env
		xargs.add(func() {
			cmd := exec.Command("xargs", "-P2", "-I{}", "true") // with an argument, true would do more work
			cmd.Stdin, cmd.Env = strings.NewReader(strings.Repeat("1\n", tasks)), env
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
		})
		driver.add(func() {
			var slots [2]*drivertest.Work
			granted, finished := 0, 0
			r.Until("all have run", func() bool {
				for i, w := range slots {
					if w != nil && r.Released(w) {
						finished += len(r.Events(w)) / 2
						r.Do(w.Forget())
						slots[i] = nil
					}
					if slots[i] == nil && granted < tasks {
						slots[i], granted = r.Command("true").Times(perGrant), granted+perGrant
						r.Do(slots[i].Start)
					}
				}
				return finished == tasks
			})
			r.Close()
			r.Until("the runner is reaped", func() bool { return syscall.Kill(r.Runner(), 0) != nil })
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(driver.wall.Seconds()/float64(b.N), "driver-s")
	b.ReportMetric(xargs.wall.Seconds()/float64(b.N), "xargs-s")
	b.ReportMetric(float64(driver.wall)/float64(xargs.wall), "wall/xargs")
	b.ReportMetric(float64(driver.cpu)/float64(xargs.cpu), "cpu/xargs")
}

type cost struct{ wall, cpu time.Duration }

func (c *cost) add(work func()) {
	began, before := time.Now(), cpuSoFar()
	work()
	c.wall += time.Since(began)
	c.cpu += cpuSoFar() - before
}

func cpuSoFar() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
