package driver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/runner"
	"charter/internal/unit"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "-test.") {
		os.Setenv("CUDA_VISIBLE_DEVICES", "") // so that the machine's own GPUs play no part
	}
	drivertest.Main(m)
}

func TestOutputAndExitCode(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`cat; echo out; echo err >&2; exit 3`)
	if got := r.Run(w); got.Outcome != job.Errored || got.ExitCode != 3 {
		t.Errorf("got %+v", got)
	}
	if out, err := r.Output(w, 0, 0, runner.Stdout), r.Output(w, 0, 0, runner.Stderr); out != "out\n" || err != "err\n" {
		t.Errorf("logs are %q and %q", out, err)
	}
	if info, err := os.Stat(runner.LogPath(r.Home, w.Grant.Job, 0, 0, 1, 0, runner.Stdout)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the log is not private: %v, %v", info, err)
	}
	if got := r.Run(r.Script(`kill -TERM $$`)); got.Outcome != job.Errored || got.ExitCode != 143 || !strings.Contains(got.Detail, "SIGTERM") {
		t.Errorf("got %+v", got)
	}
}

func TestLogCanBeFollowed(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo early; await go; echo late`)
	r.Do(w.Start)
	r.Until("the first line shows", func() bool { return r.Output(w, 0, 0, runner.Stdout) == "early\n" })
	r.Touch("go")
	r.Expect(w, "began 0, done 0, released")
	if got := r.Output(w, 0, 0, runner.Stdout); got != "early\nlate\n" {
		t.Errorf("the log is %q", got)
	}
}

func TestEachTaskHasItsOwnLog(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`[ $((CHARTER_TASK % 3)) != 0 ] || echo $CHARTER_TASK`).Times(30)
	r.Run(w)
	for index := 1; index <= 30; index++ {
		want := ""
		if index%3 == 0 {
			want = fmt.Sprintln(index)
		}
		if got := r.Output(w, index, 0, runner.Stdout); got != want {
			t.Errorf("task %d logged %q", index, got)
		}
	}
}

func TestEnvironmentIsExact(t *testing.T) {
	r := drivertest.New(t)
	environment := func(w *drivertest.Work, index int) []string {
		w.Spec.Env = []string{"BYTES=\xff\xfe", "CHARTER_JOB=99", "CHARTER_TASK=99", "CHARTER_RANK=9", "CUDA_VISIBLE_DEVICES=7"}
		r.Run(w)
		lines := strings.Fields(r.Output(w, index, 0, runner.Stdout))
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "CHARTER_MARK=") })
		return slices.Sorted(slices.Values(lines))
	}

	plain := r.Command("env")
	plain.Grant.Tasks[0].Attempt = 2
	want := []string{"BYTES=\xff\xfe", "CHARTER_ATTEMPT=2", "CHARTER_JOB=1", "CUDA_VISIBLE_DEVICES="}
	if got := environment(plain, 0); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	array := r.Command("env").Times(2)
	array.Grant.Hosts, array.Grant.GPUs = ranges.Of(1), [][]int{{0, 1}}
	want = []string{"BYTES=\xff\xfe", "CHARTER_ATTEMPT=1", "CHARTER_JOB=2", "CHARTER_TASK=2", "CUDA_VISIBLE_DEVICES=2,3"}
	if got := environment(array, 2); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHostsTakeTheMachinesGPUsInOrder(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "MIG-a,MIG-b,MIG-c,MIG-d,MIG-e,MIG-f,MIG-g")
	r := drivertest.New(t)
	w := r.Script(`echo $CUDA_VISIBLE_DEVICES`)
	w.Grant.Hosts, w.Grant.GPUs = ranges.Of(2), [][]int{{1}}
	r.Run(w)
	if got := r.Output(w, 0, 0, runner.Stdout); got != "MIG-f\n" {
		t.Errorf("the task saw %q", got)
	}
}

func TestCommandIsFoundOnTheTasksPathWithNoShell(t *testing.T) {
	r := drivertest.New(t)
	r.Write("show", "#!/bin/sh\nprintf '<%s>' \"$@\"", 0o700)
	w := r.Command("show", "a b", "$HOME", "*", "", "\xff")
	w.Spec.Env = []string{"PATH=/nowhere:."}
	r.Run(w)
	if got := r.Output(w, 0, 0, runner.Stdout); got != "<a b><$HOME><*><><\xff>" {
		t.Errorf("the command saw %q", got)
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	r := drivertest.New(t)
	r.Write("data", "", 0o600)
	r.Write("bare", "echo hello\n", 0o700)
	r.Write("orphan", "#!/no/such/interpreter\n", 0o700)
	for _, c := range []struct {
		command, dir string
		code         int
		detail       string
	}{
		{"no-such-command", "", 127, "not found on the task's PATH"},
		{"./absent", "", 127, "there is no file"},
		{"./data", "", 126, "permission denied"},
		{"data", "", 126, "permission denied"},
		{"./bare", "", 126, "needs a #! line"},
		{"./orphan", "", 126, "interpreter is missing"},
		{"/bin/sh", "gone", 126, "cannot enter the folder"},
	} {
		w := r.Command(c.command)
		w.Spec.Dir, w.Spec.Env = filepath.Join(r.Dir, c.dir), []string{"PATH=" + r.Dir}
		if got := r.Run(w); got.Outcome != job.Errored || got.ExitCode != c.code || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: got %+v, want code %d and %q", c.command, got, c.code, c.detail)
		}
	}
}

func TestUsageIsTheTasksOwn(t *testing.T) {
	r := drivertest.New(t)
	if got := r.Run(r.Script(`"$TOOL" hold 100 .`)); got.PeakMemory < 100*unit.MiB {
		t.Errorf("a task that held 100 MiB: %+v", got)
	}
	if got := r.Run(r.Command("true")); got.PeakMemory <= 0 || got.PeakMemory > 4*unit.MiB {
		t.Errorf("a tiny task: %+v", got)
	}
	if got := r.Run(r.Script(`"$TOOL" spin 50; "$TOOL" spin 50`)); got.CPUTime < 100*unit.Millisecond {
		t.Errorf("a task that used 100 ms: %+v", got)
	}
}
