// Package drivertest drives the driver, with real runners, keepers and tasks, for tests.
package drivertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charter/internal/driver"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/runner"
	"charter/internal/runner/proc"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

const (
	pollInterval = 2 * time.Millisecond
	patience     = time.Minute // only a test that fails waits this long
)

// prelude gives scripts the means to keep step with their test.
const prelude = `await() { while [ ! -e "$1" ]; do sleep 0.01; done; }; `

// Rig plays the server, on a site of three hosts with two GPUs each.
type Rig struct {
	T       testing.TB
	Home    string
	Dir     string // where tasks run
	Site    *site.Site
	Skew    time.Duration // how far the driver's clock is ahead of the hosts'
	Traffic *driver.Traffic
	*driver.Driver
	*Network // nil unless it has SSH hosts

	lastGrant plan.GrantID
	mu        sync.Mutex
	events    map[plan.GrantID][]world.Event // since the driver was opened
	changed   chan struct{}
}

// New returns a rig with an open driver. When the test ends, no runner, keeper or record may remain.
func New(t testing.TB) *Rig {
	r := unopened(t)
	r.begin()
	return r
}

func unopened(t testing.TB) *Rig {
	return &Rig{
		T: t, Dir: t.TempDir(), changed: make(chan struct{}, 1),
		Home: filepath.Join(t.TempDir(), strings.Repeat("home", 25)), // too long for a socket address
		Site: &site.Site{
			Pools: []site.Pool{{Name: "here", Driver: "local", Size: unit.Resources{CPUs: unit.CPU, GPUs: 2}, Hosts: ranges.Range{High: 3}}},
			Hosts: []site.Host{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		},
	}
}

func (r *Rig) begin() {
	r.Open()
	r.T.Cleanup(func() {
		hosts := []int{Here}
		if r.Close(); r.Network != nil {
			r.Mend()
			hosts = append(hosts, X, Y)
		}
		r.Open()
		r.Do()
		for _, host := range hosts {
			r.Until("every record is dropped", func() bool { return r.count(host, "journals") == 0 })
		}
		r.Close()
		for _, host := range hosts {
			r.Until("the keepers and the runner leave", func() bool { return r.count(host, "keepers") == 0 && !Alive(r.RunnerOf(host)) })
			if log, _ := os.ReadFile(filepath.Join(r.HomeOf(host), "runner", "log")); len(log) > 0 {
				r.T.Errorf("the runner logged:\n%s", log)
			}
		}
	})
}

func (r *Rig) count(host int, folder string) int {
	entries, _ := os.ReadDir(filepath.Join(r.HomeOf(host), "runner", folder))
	return len(entries)
}

// Open opens a new driver, as a server does when it starts. The last one must be closed.
func (r *Rig) Open() {
	r.mu.Lock()
	r.events = map[plan.GrantID][]world.Event{}
	r.mu.Unlock()
	r.Traffic = driver.NewTraffic(r.Home, r.Site)
	config := driver.Config{Home: r.Home, Site: r.Site, Report: r.record, Traffic: r.Traffic, Now: r.clock}
	if r.Network != nil {
		config.Dial, config.Finished = r.dial, r.whichFinished
	}
	var err error
	r.Driver, err = driver.Open(config)
	r.must(err)
}

func (r *Rig) record(event world.Event) {
	var id plan.GrantID // zero for an event about a host
	switch event := event.(type) {
	case world.Began:
		id = event.Grant
	case world.Ended:
		id = event.Grant
	case world.Closed:
		id = event.Grant
	case world.Frozen:
		id = event.Grant
	case world.Restored:
		id = event.Grant
	case world.Saved:
		id = event.Grant
	case world.Reverted:
		id = event.Grant
	case world.Misfired:
		id = event.Grant
	case world.Released:
		id = event.Grant
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events[id] = append(r.events[id], event)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Work is a Start that a test may adjust before it is done.
type Work struct {
	world.Start
	*job.Step
}

// Command returns a new grant for one task, of a job with the same number.
func (r *Rig) Command(args ...string) *Work {
	tool, err := os.Executable()
	if err != nil {
		r.T.Fatal(err)
	}
	r.lastGrant++
	spec := &job.Spec{
		Dir:   r.Dir,
		Env:   []string{"PATH=" + os.Getenv("PATH"), "TOOL=" + tool},
		Steps: []job.Step{{Command: args, Nodes: 1, Grace: unit.Hour}},
	}
	grant := plan.Grant{
		ID: r.lastGrant, Job: job.ID(r.lastGrant), Tasks: []job.Task{{Attempt: 1}},
		Hosts: ranges.Of(0), Size: unit.Resources{CPUs: unit.CPU}, StartBy: unit.Never,
	}
	return &Work{world.Start{Grant: grant, Spec: spec}, &spec.Steps[0]}
}

// Script is Command for a shell script, in which "await FILE" waits for a file to exist.
func (r *Rig) Script(script string) *Work { return r.Command("sh", "-c", prelude+script) }

// Times makes the grant one of n tasks of an array, with indexes from 1.
func (w *Work) Times(n int) *Work {
	w.Array = &job.Array{Runs: []job.Run{{First: 1, Count: n, Stride: 1}}}
	w.Grant.Tasks = make([]job.Task, n)
	for i := range n {
		w.Grant.Tasks[i] = job.Task{Index: i + 1, Attempt: 1}
	}
	return w
}

// Stop returns the effect that stops the grant.
func (w *Work) Stop() world.Stop { return world.Stop{Grant: w.Grant.ID} }

// MakeWay returns the effect that interrupts the grant, with a notice that no test outlasts.
func (w *Work) MakeWay() world.Interrupt {
	return world.Interrupt{Grant: w.Grant.ID, Notice: unit.Hour}
}

// Freeze returns the effect that freezes the grant.
func (w *Work) Freeze(pause unit.Time) world.Freeze {
	return world.Freeze{Grant: w.Grant.ID, Pause: pause}
}

// Thaw returns the effect that thaws the grant.
func (w *Work) Thaw() world.Thaw { return world.Thaw{Grant: w.Grant.ID} }

// Forget returns the effect that forgets the grant.
func (w *Work) Forget() world.Forget { return world.Forget{Grant: w.Grant.ID} }

// Do hands effects to the driver.
func (r *Rig) Do(effects ...world.Effect) { r.Driver.Do(effects) }

// Run starts a grant of one task, and returns its result.
func (r *Rig) Run(w *Work) job.Result {
	r.T.Helper()
	r.Do(w.Start)
	return r.Result(w)
}

// Result waits for a grant's release, and returns the result of its last task.
func (r *Rig) Result(w *Work) job.Result {
	r.T.Helper()
	r.AwaitRelease(w)
	for _, event := range slices.Backward(r.Events(w)) {
		if ended, ok := event.(world.Ended); ok {
			return ended.Result
		}
	}
	r.T.Fatalf("no task ended: %s", r.Story(w))
	return job.Result{}
}

// AwaitRelease waits for a grant's release.
func (r *Rig) AwaitRelease(w *Work) {
	r.T.Helper()
	r.Until("the grant is released", func() bool { return r.Released(w) })
}

// Released reports whether the latest news of a grant is its release.
func (r *Rig) Released(w *Work) bool {
	events := r.Events(w)
	return len(events) > 0 && events[len(events)-1] == world.Released{Grant: w.Grant.ID}
}

// Events returns what the open driver has reported of a grant, repeats included.
func (r *Rig) Events(w *Work) []world.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events[w.Grant.ID]
}

// HostEvents returns what the open driver has reported of its hosts.
func (r *Rig) HostEvents() []world.Event { return r.Events(&Work{}) }

// Story tells a grant's events without their repeats, as in "began 1, done 1, released".
func (r *Rig) Story(w *Work) string {
	var story []string
	seen := map[world.Event]bool{}
	for _, event := range r.Events(w) {
		if seen[event] {
			continue
		}
		seen[event] = true
		switch event := event.(type) {
		case world.Began:
			story = append(story, fmt.Sprint("began ", event.Task))
		case world.Ended:
			story = append(story, fmt.Sprint(event.Result.Outcome, " ", event.Task))
		case world.Closed:
			story = append(story, fmt.Sprint("closed ", event.Last))
		case world.Frozen:
			story = append(story, fmt.Sprint("frozen ", int64(event.Pause)))
		case world.Restored:
			story = append(story, "restored")
		case world.Reverted:
			story = append(story, "reverted")
		case world.Misfired:
			story = append(story, fmt.Sprint("misfired on ", event.Host))
		case world.Released:
			story = append(story, "released")
		}
	}
	return strings.Join(story, ", ")
}

// Expect waits for a grant's release, and checks its Story.
func (r *Rig) Expect(w *Work, story string) {
	r.T.Helper()
	r.AwaitRelease(w)
	if got := r.Story(w); got != story {
		r.T.Fatalf("got  %s\nwant %s\nevents: %+v", got, story, r.Events(w))
	}
}

// Until waits for a condition.
func (r *Rig) Until(what string, holds func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(patience); !holds(); {
		if time.Now().After(deadline) {
			r.T.Fatalf("gave up waiting until %s", what)
		}
		select {
		case <-r.changed:
		case <-time.After(5 * pollInterval):
		}
	}
}

// Output returns a task's log, which is empty if absent.
func (r *Rig) Output(w *Work, index, rank int, stream runner.Stream) string {
	text, _ := os.ReadFile(runner.LogPath(r.Home, w.Grant.Job, 0, index, w.Grant.Tasks[0].Attempt, rank, stream))
	return string(text)
}

// Write makes a file in the tasks' folder.
func (r *Rig) Write(name, text string, mode os.FileMode) {
	r.T.Helper()
	if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(text), mode); err != nil {
		r.T.Fatal(err)
	}
}

// Touch lets a script that awaits the file go on.
func (r *Rig) Touch(name string) { r.Write(name, "", 0o600) }

// Read returns a file in the tasks' folder, which is empty if absent.
func (r *Rig) Read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(text)
}

// PID waits for a task to write a process id to a file in its folder.
func (r *Rig) PID(name string) int {
	r.T.Helper()
	r.Until("a task writes "+name, func() bool { return strings.HasSuffix(r.Read(name), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(r.Read(name)))
	if err != nil {
		r.T.Fatal(err)
	}
	return pid
}

// Runner returns the process id of the latest runner, or zero.
func (r *Rig) Runner() int { return r.RunnerOf(Here) }

// Kill is kill -9, and waits for the effect.
func (r *Rig) Kill(pid int) {
	r.T.Helper()
	if p, live := proc.Find(pid); live {
		p.Signal(syscall.SIGKILL)
	}
	r.Until("a killed process ends", func() bool { return !Alive(pid) })
}

// ExpectGone checks that the processes have ended.
func (r *Rig) ExpectGone(pids ...int) {
	r.T.Helper()
	for _, pid := range pids {
		if Alive(pid) {
			r.T.Errorf("process %d lives on", pid)
			r.Kill(pid)
		}
	}
}

// Alive reports whether a process runs, as a zombie does not.
func Alive(pid int) bool {
	_, live := proc.Find(pid)
	return live
}
