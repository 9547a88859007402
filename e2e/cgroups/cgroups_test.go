//go:build e2e && linux

// Package cgroups_test holds the tests of the runner that need the right to make cgroups.
package cgroups_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/runner/cgroup"
	"charter/internal/unit"
)

func TestMain(m *testing.M) { drivertest.Main(m) }

func require(t *testing.T, ability runner.Ability) {
	if !ability.Works {
		t.Skip("needs the right to make cgroups: " + ability.Reason)
	}
}

func TestOutOfMemory(t *testing.T) {
	require(t, runner.Abilities().MemoryLimit)
	r := drivertest.New(t)
	// One keeper runs them all, so each also shows that the one before it left no trace.
	for _, c := range []struct {
		script string
		memory unit.Bytes
		want   job.Outcome
	}{
		{`exec "$TOOL" hold 200 .`, 64 * unit.MiB, job.OutOfMemory},
		{`kill -KILL $$`, 64 * unit.MiB, job.Errored},
		{`"$TOOL" hold 200 . | cat`, 64 * unit.MiB, job.OutOfMemory},
		{`exec "$TOOL" hold 200 .`, 0, job.Succeeded},
		{`exec "$TOOL" hold 200 .`, 1, job.OutOfMemory},
		{`exec "$TOOL" hold 200 .`, unit.GiB, job.Succeeded},
	} {
		w := r.Script(c.script)
		w.Grant.Size.Memory = c.memory
		if got := r.Run(w); got.Outcome != c.want {
			t.Errorf("%s in %d bytes: got %+v, want %s", c.script, c.memory, got, c.want)
		}
	}
}

func TestFilesLeftInMemoryDoNotStarveTheNextTask(t *testing.T) {
	require(t, runner.Abilities().MemoryLimit)
	file, err := os.CreateTemp("/dev/shm", "charter")
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()

	r := drivertest.New(t)
	w := r.Script(`[ $CHARTER_TASK = 2 ] || exec cat /dev/zero > ` + file.Name() + `; exec "$TOOL" hold 8 .`).Times(2)
	w.Grant.Size.Memory = 32 * unit.MiB
	r.Do(w.Start)
	r.Expect(w, "began 1, out-of-memory 1, began 2, done 2, released")
}

func TestPeakMemoryIsOfTheWholeTree(t *testing.T) {
	require(t, runner.Abilities().MemoryLimit)
	r := drivertest.New(t)
	// Memory is sampled at least once a second.
	w := r.Script(`for n in 1 2 3; do "$TOOL" hold 40 go > full$n & done
		until [ -s full1 ] && [ -s full2 ] && [ -s full3 ]; do sleep 0.01; done; sleep 2; : > go; wait`)
	if got := r.Run(w); got.PeakMemory < 120*unit.MiB {
		t.Errorf("got %+v", got)
	}
}

func TestCPUQuota(t *testing.T) {
	require(t, runner.Abilities().CPULimit)
	r := drivertest.New(t)
	w := r.Script(`"$TOOL" spin 100 & "$TOOL" spin 100; wait`)
	w.Grant.Size.CPUs = unit.CPU / 5
	// A busy machine can only make it slower.
	if got := r.Run(w); got.Outcome != job.Succeeded || got.Span.Length() < 3*got.CPUTime {
		t.Errorf("got %+v", got)
	}
}

// This process has no tie to its task but the cgroup: not its parent, its session or its environment.
func TestCgroupCatchesWhatAKilledKeeperLeft(t *testing.T) {
	for _, setting := range []string{"", "v2"} {
		t.Run("setting="+setting, func(t *testing.T) {
			t.Setenv(cgroup.Setting, setting)
			if parent := cgroup.Survey(); parent.Group == (cgroup.Group{}) {
				t.Skip("needs the right to make cgroups: ", parent.NoMemory)
			}
			r := drivertest.New(t)
			w := r.Script(`cat /proc/self/cgroup > groups; ("$TOOL" setsid 'echo $$ > daemon; exec sleep 1000' &)
				echo $PPID > keeper; await never`)
			r.Do(w.Start)
			daemon := r.PID("daemon")
			r.Kill(r.PID("keeper"))
			r.Expect(w, "began 0, lost 0, released")
			r.ExpectGone(daemon)
			expectRemoved(t, r.Read("groups"))
		})
	}
}

func TestCgroupsAreRemoved(t *testing.T) {
	require(t, runner.Abilities().CPULimit)
	r := drivertest.New(t)
	r.Run(r.Script(`cat /proc/self/cgroup > groups`))
	r.Close()
	expectRemoved(t, r.Read("groups"))
}

// expectRemoved checks that a task had a group of its own, and that it is gone.
func expectRemoved(t *testing.T, membership string) {
	name := regexp.MustCompile(`(?m)charter-\w+$`).FindString(membership)
	if name == "" {
		t.Fatalf("the task was in no cgroup of charter's:\n%s", membership)
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, name) {
			t.Errorf("%s remains", path)
		}
		return nil
	})
}

func TestProbeSeesTheLimitsOfItsCgroup(t *testing.T) {
	require(t, runner.Abilities().CPULimit)
	require(t, runner.Abilities().MemoryLimit)
	r := drivertest.New(t)
	w := r.Script(`"$TOOL" probe`)
	w.Grant.Size = unit.Resources{CPUs: unit.CPU / 2, Memory: 128 * unit.MiB}
	r.Run(w)
	if got := r.Output(w, 0, 0, runner.Stdout); got != "500 134217728\n" {
		t.Errorf("got %q", got)
	}
}
