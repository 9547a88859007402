package driver_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/runner/cgroup"
	"charter/internal/runner/proc"
	"charter/internal/unit"
	"charter/internal/world"
)

func freeze(t *testing.T, pid int) {
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
}

func TestTaskEndsWhileServerAndRunnerAreDown(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $PPID > keeper; await go; echo bye; exit 5`)
	r.Do(w.Start)
	keeper := r.PID("keeper")
	r.Close()
	r.Kill(r.Runner())
	r.Touch("go")
	r.Until("the keeper leaves", func() bool { return !drivertest.Alive(keeper) })
	r.Open()
	if got := r.Run(w); got.ExitCode != 5 || r.Output(w, 0, 0, runner.Stdout) != "bye\n" {
		t.Errorf("got %+v", got)
	}
}

func TestNewRunnerAdoptsARunningTask(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $$ > pid; echo $CHARTER_TASK >> ran; await go`).Times(2)
	r.Do(w.Start)
	r.PID("pid")
	old := r.Runner()
	r.Kill(old)
	r.Until("another runner starts", func() bool { return r.Runner() != old })
	r.Touch("go")
	r.Expect(w, "began 1, done 1, began 2, done 2, released")
	if got := r.Read("ran"); got != "1\n2\n" {
		t.Errorf("ran %q", got)
	}
}

func TestStopSurvivesTheRunner(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $$ > pid; exec sleep 1000`)
	r.Do(w.Start)
	pid := r.PID("pid")
	freeze(t, r.Runner())
	r.Do(w.Stop())
	r.Kill(r.Runner())
	r.Expect(w, "began 0, cancelled 0, released")
	r.ExpectGone(pid)
}

func TestKilledKeepersTaskIsEndedAndLost(t *testing.T) {
	// One child has lost its parent and its environment, and one its session and its environment.
	const script = `echo last words; trap '' TERM
		(env -i sleep 1000 & echo $! > orphan)
		"$TOOL" setsid 'echo $$ > daemon; exec sleep 1000' &
		echo $PPID > keeper; echo $$ > main; wait`
	for _, runnerToo := range []bool{false, true} {
		t.Run(fmt.Sprint("runner too ", runnerToo), func(t *testing.T) {
			withEachCgroupSetting(t, func(t *testing.T, r *drivertest.Rig) {
				w := r.Script(script).Times(2)
				r.Do(w.Start)
				pids := []int{r.PID("main"), r.PID("orphan"), r.PID("daemon")}
				if runnerToo {
					r.Close()
					r.Kill(r.Runner())
					r.Kill(r.PID("keeper"))
					r.Open()
					r.Do(w.Start)
				} else {
					r.Kill(r.PID("keeper"))
				}
				r.Expect(w, "began 1, lost 1, released")
				r.ExpectGone(pids...)
				if got := r.Result(w); !strings.Contains(got.Detail, "keeper") || got.ExitCode != -1 {
					t.Errorf("got %+v", got)
				}
				if got := r.Output(w, 1, 0, runner.Stdout); got != "last words\n" {
					t.Errorf("the log is %q", got)
				}
			})
		})
	}
}

// powerCut starts three tasks, kills everything during the second, and then edits the journal.
func powerCut(t *testing.T, edit func(journal string, keeper int) string) (*drivertest.Rig, *drivertest.Work) {
	t.Setenv(cgroup.Setting, "off") // a real reboot takes the cgroups with it
	r := drivertest.New(t)
	w := r.Script(`[ $CHARTER_TASK = 1 ] && exit; echo $PPID > keeper; echo $$ > main; exec sleep 1000`).Times(3)
	r.Do(w.Start)
	main := r.PID("main")
	r.Close()
	for _, pid := range []int{r.Runner(), r.PID("keeper"), main} {
		r.Kill(pid)
	}
	path := filepath.Join(r.Home, "runner", "journals", "1.0")
	journal, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(edit(string(journal), r.PID("keeper"))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Open()
	return r, w
}

func TestRebootLosesEveryTaskWithNoRecordedEnd(t *testing.T) {
	boot, err := proc.BootID()
	if err != nil {
		t.Fatal(err)
	}
	r, w := powerCut(t, func(journal string, _ int) string {
		return strings.ReplaceAll(journal, boot, "an earlier boot") + `{"kind":"ended","ta`
	})
	if got := r.Run(w); got.Detail != "the machine restarted" {
		t.Errorf("got %+v", got)
	}
	r.Expect(w, "began 1, done 1, began 2, lost 2, began 3, lost 3, released")

	r.Close()
	r.Open()
	r.Do(w.Start)
	r.Expect(w, "began 1, done 1, began 2, lost 2, began 3, lost 3, released")
}

func TestRebootThatTookTheJournal(t *testing.T) {
	r, w := powerCut(t, func(string, int) string { return "\x00\x00\x00" })
	w.Grant.StartBy = unit.FromTime(proc.BootTime()).Add(-unit.Minute)
	if got := r.Run(w); got.Detail != "the machine restarted" {
		t.Errorf("got %+v", got)
	}
	r.Expect(w, "began 1, lost 1, began 2, lost 2, began 3, lost 3, released")
}

func TestTaskKnownToHaveBegunIsNotStartedAgain(t *testing.T) {
	r := drivertest.New(t)
	w := r.Command("true")
	w.Grant.Began = now()
	r.Do(w.Start)
	r.Expect(w, "began 0, lost 0, released")
}

func TestReusedProcessIDFoolsNothing(t *testing.T) {
	stranger := exec.Command("sleep", "1000")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	r, w := powerCut(t, func(journal string, keeper int) string {
		for cut := proc.Now(); proc.Now() == cut; {
			time.Sleep(time.Millisecond)
		}
		if err := stranger.Start(); err != nil {
			t.Fatal(err)
		}
		const field = `"session":`
		return strings.ReplaceAll(journal, field+strconv.Itoa(keeper), field+strconv.Itoa(stranger.Process.Pid))
	})
	defer stranger.Wait()         //nolint:errcheck // it is killed
	defer stranger.Process.Kill() //nolint:errcheck // it may be dead if the test fails
	r.Do(w.Start)
	r.Expect(w, "began 1, done 1, began 2, lost 2, released")
	if !drivertest.Alive(stranger.Process.Pid) {
		t.Error("the stranger was killed")
	}
}

func TestNewServerDropsWhatItDoesNotName(t *testing.T) {
	r := drivertest.New(t)
	old := r.Script(`trap 'await go; exit' TERM; echo $$ > pid; await never`)
	r.Do(old.Start)
	pid := r.PID("pid")
	r.Close()
	r.Open()
	r.Do()
	other := r.Command("true")
	r.Run(other)

	// A server with a new database uses the same number while the old task is still stopping.
	reused := r.Script(`exit 4`)
	reused.Grant.ID = old.Grant.ID
	r.Do(reused.Start)
	r.Touch("go")
	if got := r.Result(reused); got.ExitCode != 4 {
		t.Errorf("got %+v", got)
	}
	r.ExpectGone(pid)
}

func TestRunnerLeavesAfterItsLastTask(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $PPID > keeper; await go`)
	r.Do(w.Start)
	keeper := r.PID("keeper")
	r.Close()
	r.Touch("go")
	r.Until("both leave", func() bool { return !drivertest.Alive(keeper) && !drivertest.Alive(r.Runner()) })
}

func TestDeletedHomeEndsEverything(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`echo $PPID > keeper; echo $$ > main; echo up; exec sleep 1000`)
	r.Do(w.Start)
	pids := []int{r.PID("main"), r.PID("keeper"), r.Runner()}
	r.Until("the logs are in place", func() bool { return r.Story(w) != "" && r.Output(w, 0, 0, runner.Stdout) != "" })
	r.Until("the home is deleted", func() bool { return os.RemoveAll(r.Home) == nil })
	r.Until("all leave", func() bool { return !slices.ContainsFunc(pids, drivertest.Alive) })
	if _, err := os.Stat(r.Home); err == nil {
		t.Error("the home was made again")
	}
}

// isOurs reports whether a process has inherited the rig's mark.
func isOurs(r *drivertest.Rig, pid int) bool {
	members, _ := (&proc.Tree{Marker: rigMark + "=" + r.Home}).Members()
	return slices.ContainsFunc(members, func(p proc.Process) bool { return p.PID == pid })
}

const rigMark = "TEST_RIG"

// Every start must be reported, and only a killed keeper may lose a result.
func TestRandomKillsNeverStartATaskTwice(t *testing.T) {
	for seed := range uint64(4) {
		killKeepers := seed%2 == 1
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := drivertest.New(t)
			t.Setenv(rigMark, r.Home)
			results := map[string]job.Outcome{}
			live := make([]*drivertest.Work, 3)
			settle := func(w *drivertest.Work) {
				for _, event := range r.Events(w) {
					if ended, ok := event.(world.Ended); ok {
						results[fmt.Sprint(w.Grant.Job, ".", ended.Task)] = ended.Result.Outcome
					}
				}
				r.Do(w.Forget())
			}

			for range 60 {
				for i, w := range live {
					if w != nil && !r.Released(w) {
						continue
					}
					if w != nil {
						settle(w)
					}
					live[i] = r.Script(`echo $CHARTER_JOB.$CHARTER_TASK >> ran; echo $PPID > keeper`).Times(1 + random.IntN(30))
					r.Do(live[i].Start)
				}
				time.Sleep(time.Duration(random.IntN(25_000)) * time.Microsecond)
				switch fault := random.IntN(4); {
				case fault == 0:
					r.Kill(r.Runner())
				case fault == 1 && killKeepers:
					keeper, _ := strconv.Atoi(strings.TrimSpace(r.Read("keeper")))
					if isOurs(r, keeper) { // a task whose keeper had just died names whoever adopted it
						r.Kill(keeper)
					}
				case fault == 2:
					r.Close()
					r.Open()
					r.Do(live[0].Start, live[1].Start, live[2].Start)
				}
			}
			for _, w := range live {
				r.AwaitRelease(w)
				settle(w)
			}

			runs := map[string]int{}
			for task := range strings.FieldsSeq(r.Read("ran")) {
				if runs[task]++; runs[task] > 1 || results[task] == "" {
					t.Errorf("task %s ran %d times, and was reported %q", task, runs[task], results[task])
				}
			}
			for task, outcome := range results {
				if done := outcome == job.Succeeded && runs[task] == 1; !done && (outcome != job.Lost || !killKeepers) {
					t.Errorf("task %s ran %d times, and was reported %q", task, runs[task], outcome)
				}
			}
		})
	}
}

func TestHostsAreUnreachableWhileNoRunnerCanStart(t *testing.T) {
	r := drivertest.New(t)
	obstacle := filepath.Join(r.Home, "runner")
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	w := r.Command("true")
	r.Do(w.Start)
	r.Until("the hosts are down", func() bool { return len(r.HostEvents()) == 3 })
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	r.Expect(w, "began 0, done 0, released")
	if got := r.HostEvents(); len(got) != 6 || got[0].(world.Reachable).Up || got[0].(world.Reachable).Cause == "" || got[5] != (world.Reachable{Host: 2, Up: true}) {
		t.Errorf("got %+v", got)
	}
}
