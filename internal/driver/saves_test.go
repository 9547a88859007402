package driver_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/world"
)

// saving is Away for a task that checkpoints. Its script has $C for its checkpoint folder and $A for its
// attempt, and "say" adds a line to the file "said", or with several ranks "said0" and so on.
func saving(r *drivertest.Rig, script string, hosts ...int) *drivertest.Work {
	w := r.Away(`C=$CHARTER_CHECKPOINT A=$CHARTER_ATTEMPT; say() { echo "$@" >> $SYNC/said$CHARTER_RANK; }; `+script, hosts...)
	w.Interrupt = job.Checkpoint
	return w
}

func resumed(r *drivertest.Rig, w *drivertest.Work, attempt int, hosts ...int) *drivertest.Work {
	return r.Again(w, job.Task{Attempt: attempt, Resumed: true}, hosts...)
}

func saveOrder(w *drivertest.Work, number int) world.Save {
	return world.Save{Grant: w.Grant.ID, Number: number, Notice: unit.Hour}
}

func eventsOf[E world.Event](r *drivertest.Rig, w *drivertest.Work) (found []E) {
	for _, event := range r.Events(w) {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// awaitSaved returns the nth Saved that the open driver reports.
func awaitSaved(r *drivertest.Rig, w *drivertest.Work, n int) world.Saved {
	r.T.Helper()
	r.Until(fmt.Sprint("save ", n, " is reported"), func() bool { return len(eventsOf[world.Saved](r, w)) >= n })
	return eventsOf[world.Saved](r, w)[n-1]
}

func TestWhatATaskSavesByItselfOutlivesItsHost(t *testing.T) {
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Pool.SSH.Store = t.TempDir() })
	w := saving(r, `[ $CHARTER_RESUMED ] && { : > $CHARTER_RESTORED; say $(cat $C/own ck/state) $(head -n 1 out/log); exit; }
		mkdir ck out; echo early > out/finished; echo first > out/log; sleep 1
		echo 1 > $C/own; echo 2 > ck/state
		while :; do echo more >> out/log; sleep 0.01; done`, x)
	w.CheckpointDir, w.Outputs = "ck", []string{"out"}
	r.Do(w.Start)
	saved := awaitSaved(r, w, 1)
	written, err := os.Stat(filepath.Join(r.HomeOf(x), "work/1/folder/files/ck/state"))
	must(t, err)
	if most := unit.FromTime(written.ModTime()).Sub(eventsOf[world.Began](r, w)[0].At) + 50; saved.Ran <= 0 || saved.Ran > most || saved.Number != 0 {
		t.Errorf("got %+v of a save that was made after %v", saved, most)
	}
	r.Cut(x)
	next := resumed(r, w, 2, y)
	r.Do(w.Forget(), next.Start)
	r.Expect(next, "began 0, restored, done 0, released")
	expect(t, "what it found", r.Read("said"), "1 2 first\n")
	expect(t, "the restore was timed", eventsOf[world.Restored](r, next)[0].Took > 0, true)
	expect(t, "an output that only the lost host made", strings.HasPrefix(r.Outputs(w), "out/finished=early out/log=first"), true)
}

func TestATaskThatIsKilledInMidSaveResumesFromTheOneBefore(t *testing.T) {
	for _, host := range []int{x, y} {
		r := drivertest.NewWithHosts(t, nil)
		must(t, os.Mkdir(filepath.Join(r.Dir, "ck"), 0o700))
		r.Write("ck/given", "0\n", 0o600)
		w := saving(r, `[ $CHARTER_RESUMED ] && { say $(cat $C/* ck/*); exit; }
			echo 1 | tee $C/a $C/b ck/a; await tear
			exec 3> $C/a; echo 2 | tee ck/a ck/given ck/new; say torn; await never`, x)
		w.CheckpointDir = "ck"
		r.Do(w.Start)
		awaitSaved(r, w, 1)
		r.Touch("tear")
		awaitText(r, "said", "torn\n")
		r.Do(world.Interrupt{Grant: w.Grant.ID, Kill: true})
		r.AwaitRelease(w)
		r.Run(resumed(r, w, 2, host))
		expect(t, "what it found", r.Read("said"), "torn\n1 1 1 0\n")
	}
}

// countOnTerm saves only when it is stopped, and then exits as if it were done.
const countOnTerm = `f=$C/n$CHARTER_RANK; n=$(cat $f 2>/dev/null || echo 0); trap 'echo $((n + 1)) > $f; exit 0' TERM
	say $A:$n; await go`

func TestASaveStopsATaskAndStartsItAgain(t *testing.T) {
	for name, hosts := range map[string][]int{"in place": {here}, "in a copy": {here}, "away": {x}, "two nodes": {x, y}} {
		t.Run(name, func(t *testing.T) {
			r := drivertest.NewWithHosts(t, nil)
			w, said := saving(r, countOnTerm, hosts...), "said"
			if name == "in place" {
				w.Pool = "here"
			} else if len(hosts) > 1 {
				said = "said1"
			}
			r.Do(w.Start)
			if awaitText(r, said, "1:0\n"); len(hosts) > 1 {
				awaitText(r, "said0", "1:0\n")
			}
			r.Do(saveOrder(w, 1), saveOrder(w, 1))
			first := awaitSaved(r, w, 1)
			if awaitText(r, said, "1:0\n1:1\n"); first.Number != 1 || first.Failed || first.Ran <= 0 {
				t.Errorf("got %+v", first)
			}
			if len(hosts) > 1 {
				awaitText(r, "said0", "1:0\n1:1\n")
			}

			r.Close()
			r.Kill(r.RunnerOf(hosts[0]))
			r.Open()
			r.Do(w.Start, saveOrder(w, 1))
			again := awaitSaved(r, w, 1)
			expect(t, "the answer of a new server", fmt.Sprint(again.Number, again.Failed, again.Ran), fmt.Sprint(1, false, first.Ran))
			r.Do(saveOrder(w, 2))
			if second := awaitSaved(r, w, 2); second.Number != 2 || second.Failed || second.Ran <= first.Ran {
				t.Errorf("got %+v after %+v", second, first)
			}
			r.Touch("go")
			r.Expect(w, "began 0, done 0, released")
			expect(t, "its starts", r.Read(said), "1:0\n1:1\n1:2\n")
		})
	}
}

func TestTheLimitStandsStillWhileASaveAwaitsItsServer(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := saving(r, `[ $CHARTER_RESUMED ] && await never
		trap 'say told; await leave; sleep 2; : > $C/state; say left; exit 0' TERM; say up; await never`, x)
	r.Do(w.Start)
	awaitText(r, "said", "up\n")
	r.Do(saveOrder(w, 1))
	awaitText(r, "said", "up\ntold\n")
	r.Close()
	r.Touch("leave")
	awaitText(r, "said", "up\ntold\nleft\n")
	r.Open()
	r.Do(w.Start)
	saved := awaitSaved(r, w, 1)
	w.Limit = saved.Ran + unit.Second
	got := r.Run(w)
	if got.Outcome != job.OutOfTime || saved.Took < 2*unit.Second || got.Span.Length() < w.Limit+2*unit.Second {
		t.Errorf("got %+v after %+v", got, saved)
	}
}

func TestASaveThatGivesNothing(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := saving(r, `if [ $CHARTER_RESUMED ]; then trap ': > $C/half' TERM; else trap 'exit 0' TERM; fi; say up; while :; do sleep 0.01; done`, x)
	r.Do(w.Start)
	awaitText(r, "said", "up\n")
	r.Do(saveOrder(w, 1))
	expect(t, "failed", awaitSaved(r, w, 1).Failed, true)
	awaitText(r, "said", "up\nup\n")
	r.Do(world.Save{Grant: w.Grant.ID, Number: 2, Notice: 200})
	expect(t, "one that has to be killed", r.Result(w).Outcome == job.Interrupted && r.Result(w).Killed, true)
	expect(t, "its starts", r.Read("said"), "up\nup\n")
}

func TestATaskThatHasJustSavedIsNotStopped(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := saving(r, `: > $C/own; `+countOnTerm, x)
	r.Do(w.Start)
	want := awaitSaved(r, w, 1)
	r.Do(saveOrder(w, 1))
	want.Number = 1
	expect(t, "the answer", awaitSaved(r, w, 2), want)
	r.Touch("go")
	r.AwaitRelease(w)
	expect(t, "its starts", r.Read("said"), "1:0\n")
}

// saveThrice leaves a task with the saves "save 2" and "save 3". Later attempts say what they find, and run a script.
func saveThrice(r *drivertest.Rig, script string) *drivertest.Work {
	w := saving(r, `[ $A -gt 3 ] && { say $(cat $C/state); `+script+`; exit; }
		trap 'echo save $A > $C/state; exit 0' TERM; echo $$ > $SYNC/pid$A; await never`, x)
	for attempt := 1; attempt <= 3; attempt++ {
		next := r.Again(w, job.Task{Attempt: attempt, Resumed: attempt > 1, Worked: unit.Duration(attempt-1) * unit.Hour}, x)
		r.Do(next.Start)
		r.PID(fmt.Sprint("pid", attempt))
		r.Do(next.MakeWay())
		r.AwaitRelease(next)
	}
	return w
}

func expectOnlyTheOlderCounts(r *drivertest.Rig, w *drivertest.Work) {
	r.T.Helper()
	if got := eventsOf[world.Reverted](r, w)[0].Worked; got < unit.Hour || got >= 2*unit.Hour {
		r.T.Errorf("the second save is said to hold %v", got)
	}
}

func TestADamagedSaveGivesWayToTheOlder(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := saveThrice(r, `true`)
	blobs, _ := filepath.Glob(filepath.Join(r.Home, "cargo", "blobs", "*"))
	newest := slices.IndexFunc(blobs, func(blob string) bool {
		text, _ := os.ReadFile(blob)
		return bytes.Equal(text, []byte("save 3\n"))
	})
	must(t, os.WriteFile(blobs[newest], []byte("save 9\n"), 0o600))
	first := resumed(r, w, 4, y)
	r.Do(first.Start)
	r.Expect(first, "reverted, released")
	expectOnlyTheOlderCounts(r, first)
	r.Run(resumed(r, w, 4, y))
	expect(t, "what it found", r.Read("said"), "save 2\n")
}

func TestATaskThatFailsOnResumingTriesTheOlderSaveOnce(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := saveThrice(r, `[ $A = 6 ] && : > $CHARTER_RESTORED; false`)
	for i, want := range []job.Outcome{job.Lost, job.Errored, job.Errored} {
		next := resumed(r, w, 4+i, x)
		if expect(t, "outcome", r.Run(next).Outcome, want); i == 0 {
			r.Close()
			r.Open()
			expect(t, "outcome for a new server", r.Run(next).Outcome, want)
			expectOnlyTheOlderCounts(r, next)
		}
	}
	expect(t, "what they found", r.Read("said"), "save 3\nsave 2\nsave 3\n")
}

func TestRanksResumeFromASaveThatAllHaveMade(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := saving(r, `[ $CHARTER_RESUMED ] && { say $(cat $C/*); exit; }
		echo 1 > $C/$CHARTER_RANK; [ $CHARTER_RANK = 1 ] && await never
		await more; echo 2 > $C/0; sleep 3; say ahead; await never`, x, y)
	r.Do(w.Start)
	awaitSaved(r, w, 1)
	r.Touch("more")
	awaitText(r, "said0", "ahead\n")
	r.Do(world.Interrupt{Grant: w.Grant.ID, Kill: true})
	r.AwaitRelease(w)
	r.Run(resumed(r, w, 2, x, y))
	expect(t, "what they found", r.Read("said0")+r.Read("said1"), "ahead\n1 1\n1 1\n")
}
