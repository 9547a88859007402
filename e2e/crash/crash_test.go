//go:build e2e

package crash

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charter/client"
	"charter/e2e/rig"
	"charter/internal/runner/proc"
)

var (
	seedFlag = flag.Uint64("seed", 0, "the seed of the load and the kills; 0 for a fresh one")
	length   = flag.Duration("length", 10*time.Second, "how long each mode is under fire")
)

const (
	site       = "pools:\n  lab: {hosts: 2, cpus: 3, memory: 1G, gpus: 0}\n"
	submitters = 3
	leastKills = 3 // of each kind of victim; a busy machine gets more time, not a weaker test
)

// victim is a kind of process.
type victim = string

const (
	server victim = "server"
	runner victim = "runner"
	keeper victim = "keeper"
)

// trial is one installation under load.
type trial struct {
	rig.Rig
	work string // the tasks' folder, where they leave their traces
}

func TestKills(t *testing.T) {
	binary, seed := rig.Build(t), cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("-seed %d", seed)
	for _, victims := range [][]victim{{server}, {runner}, {server, runner}, {server, runner, keeper}} {
		t.Run(strings.Join(victims, "+"), func(t *testing.T) {
			tr := trial{rig.New(t, binary, site), t.TempDir()}
			jobs := tr.loadUnderFire(t, seed, victims)
			tr.audit(t, jobs, slices.Contains(victims, keeper))
		})
	}
}

// loadUnderFire submits jobs while it kills victims, and returns the jobs that were acknowledged.
func (tr trial) loadUnderFire(t *testing.T, seed uint64, victims []victim) []testJob {
	firing, ceaseFire := context.WithCancel(t.Context())
	var group sync.WaitGroup
	acknowledged := make([][]testJob, submitters)
	for n := range submitters {
		group.Go(func() {
			var err error
			if acknowledged[n], err = tr.submitUntil(firing, n, rand.New(rand.NewPCG(seed, uint64(n)))); err != nil {
				t.Error(err)
			}
		})
	}

	random, kills := rand.New(rand.NewPCG(seed, submitters)), map[victim]int{}
	tooFew := func(v victim) bool { return kills[v] < leastKills }
	for start := time.Now(); !t.Failed() && (time.Since(start) < *length || slices.ContainsFunc(victims, tooFew)); {
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		target := victims[random.IntN(len(victims))]
		if killed, err := tr.kill(target, random.Int()); err != nil {
			t.Error(err)
		} else if killed {
			kills[target]++
		}
		if time.Since(start) > *length+2*time.Minute {
			t.Errorf("there is nothing left to kill, after %v", kills)
		}
	}
	ceaseFire()
	group.Wait()
	t.Logf("kills: %v", kills)
	return slices.Concat(acknowledged...)
}

// kill ends one process of the given kind, if there is one just now. pick chooses among several.
func (tr trial) kill(target victim, pick int) (killed bool, err error) {
	pids, err := tr.find(target)
	if len(pids) == 0 {
		return false, err
	}
	pid := pids[pick%len(pids)]
	return true, errors.Join(tr.Signal(pid, syscall.SIGKILL), tr.AwaitEnd(pid))
}

// find asks the server for its id, and the tasks for their parents, the keepers. The runner is the
// keepers' parent or, before it has started any, the server's child.
func (tr trial) find(target victim) ([]int, error) {
	serverPID, err := tr.ServerPID()
	if err != nil && !errors.Is(err, client.ErrNoServer) {
		return nil, err
	}
	processes, err := tr.Processes()
	if err != nil {
		return nil, err
	}
	found := map[victim][]int{server: {serverPID}}
	traces, err := readTraces(tr.work)
	if err != nil {
		return nil, err
	}
	for _, p := range processes {
		if slices.ContainsFunc(traces, func(e trace) bool { return e.keeper == p.PID }) {
			found[keeper], found[runner] = append(found[keeper], p.PID), append(found[runner], p.Parent)
		} else if serverPID != 0 && p.Parent == serverPID {
			found[runner] = append(found[runner], p.PID)
		}
	}
	maps.DeleteFunc(processes, func(pid int, _ proc.Process) bool { return !slices.Contains(found[target], pid) })
	return slices.Sorted(maps.Keys(processes)), nil
}

// Under random fire a client brings the server back within milliseconds. Here it stays down.
func TestTasksEndWhileTheServerIsDown(t *testing.T) {
	binary := rig.Build(t)
	for _, victims := range [][]victim{{server}, {server, runner}} {
		t.Run(strings.Join(victims, "+"), func(t *testing.T) {
			tr := trial{rig.New(t, binary, site), t.TempDir()}
			jobs := []testJob{
				{name: "single", tasks: 1, code: 7, pause: awaitGate},
				{name: "promised", tasks: 1, pause: awaitGate, promised: true},
				{name: "array", tasks: 3, pause: awaitGate},
			}
			const tasks = 5
			for i := range jobs {
				must(t, tr.submit(&jobs[i]))
			}
			must(t, tr.awaitTraces(began, tasks))
			for _, target := range victims {
				if killed, err := tr.kill(target, 0); !killed {
					t.Fatalf("found no %s to kill: %v", target, err)
				}
			}
			must(t, os.WriteFile(tr.work+"/gate", nil, 0o600))
			must(t, tr.awaitTraces(ended, tasks))
			if _, err := tr.ServerPID(); !errors.Is(err, client.ErrNoServer) {
				t.Fatalf("want no server, got %v", err)
			}
			tr.audit(t, jobs, false)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
