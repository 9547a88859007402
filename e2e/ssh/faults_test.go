//go:build e2e && linux

package ssh

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"charter/api"
	"charter/e2e/rig/lab"
)

// unplug cuts a host off, but not beyond the test, whose jobs could then not be stopped.
func (t *trial) unplug(host *lab.Host) {
	host.Unplug()
	t.Cleanup(host.Plug)
}

func TestATaskThatEndsInAPartitionReportsAfterIt(t *testing.T) {
	tr := newTrial(t, lab.Spec{}, lab.Spec{})
	id := tr.submitWitnessed("--retries", "1", "--time", "10m", "--deadline", "+12m", "--notify", "echo told >>"+tr.lab.Shared+"/notified")
	host := tr.awaitWitness(id+".0.began", 1)
	tr.unplug(host)
	tr.awaitState(host, "down")
	tr.await("the notice", func() bool { return len(tr.witnessed("notified")) > 0 })
	tr.contains(tr.job(id).Risk, host.Name)

	tr.release()
	tr.awaitWitness(id+".0.ended", 1)
	host.Plug()
	tr.delivers(id, 1)
}

func TestATaskThatIsCutOffRunsAgainOnlyAfterItsEnd(t *testing.T) {
	tr := newTrial(t, lab.Spec{}, lab.Spec{})
	tr.awaitHosts()
	id := tr.submitWitnessed("--retries", "1", "--time", "30s")
	first := tr.awaitWitness(id+".0.began", 1)
	tr.unplug(first)
	second := tr.awaitWitness(id+".0.began", 2)
	tr.release(second.Name)
	tr.delivers(id, 2)

	first.Plug()
	tr.awaitState(first, "up")
	tr.equal("the job after its first host is back", tr.job(id).State, api.Done)
}

func TestAnOperatorConfirmsThatAHostIsLost(t *testing.T) {
	tr := newTrial(t, lab.Spec{}, lab.Spec{})
	id := tr.submitWitnessed("--retries", "1")
	host := tr.awaitWitness(id+".0.began", 1)
	host.PowerOff()
	tr.release()
	tr.awaitState(host, "down")
	tr.equal("hosts that have begun it", tr.witnessed(id+".0.began"), []string{host.Name})
	tr.charter("hosts", "lost", host.Name)
	tr.equal("the first attempt", tr.delivers(id, 2).Attempts[0].Outcome, "lost")
}

func TestAHostWhereLaunchesFailIsDrained(t *testing.T) {
	tr := newTrial(t, lab.Spec{})
	tr.awaitHosts()
	host := tr.hosts[0]
	host.Shell("chmod a-w .local/state/charter-host/*/work")
	id := tr.submitWitnessed()
	tr.awaitState(host, "drained")
	tr.contains(tr.host(host.Name).Reason, "permission denied")

	host.Shell("chmod u+w .local/state/charter-host/*/work")
	tr.charter("hosts", "resume", host.Name)
	tr.release()
	tr.delivers(id, 1)
}

func TestAGPUThatOthersUseIsNotHandedOut(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	giveGPUs(tr.hosts[0])
	tr.install("pools:\n  lab: {driver: ssh, hosts: [node1]}\n")
	tr.awaitHosts()
	tr.equal("the task's GPU", tr.charter("run", "--gpus", "1", "--", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES"), "1\n")
}

// killRunner is a script for a host. It spares keepers, which have more arguments.
const killRunner = `pid=$(pgrep -f 'runner --home [^ ]*$'); kill -9 $pid`

func TestATaskOutlivesItsRunnerAndALogout(t *testing.T) {
	tr := newTrial(t, lab.Spec{}, lab.Spec{})
	id := tr.submitWitnessed("--retries", "1")
	host := tr.awaitWitness(id+".0.began", 1)
	host.Shell(killRunner)
	tr.must(tr.rig.KillServer())
	tr.await("the logout", func() bool { return host.Shell("pgrep -u alice -x sshd || true") == "" })
	tr.release()
	tr.awaitWitness(id+".0.ended", 1)
	tr.delivers(id, 1)
}

func TestAKilledRunnerIsReplaced(t *testing.T) {
	tr := newTrial(t, lab.Spec{})
	id := tr.submitWitnessed("--retries", "1")
	tr.awaitWitness(id+".0.began", 1).Shell(killRunner)
	tr.release()
	tr.delivers(id, 1)
}

func TestARebootLosesTheAttemptAndNotTheJob(t *testing.T) {
	tr := newTrial(t, lab.Spec{})
	id := tr.submitWitnessed("--retries", "1")
	host := tr.awaitWitness(id+".0.began", 1)
	host.PowerOff()
	tr.release()
	host.PowerOn()
	tr.equal("the first attempt", tr.delivers(id, 2).Attempts[0].Outcome, "lost")
}

func TestOutputsSurviveAFullDisk(t *testing.T) {
	tr := newTrial(t, lab.Spec{Disk: 512 << 20})
	id := tr.submitWitnessed()
	host := tr.awaitWitness(id+".0.began", 1)
	host.Shell("! cat /dev/zero >filler")
	tr.release()
	tr.awaitWitness(id+".0.ended", 1)
	tr.await("the full disk to be seen", func() bool { return strings.Contains(tr.charter("hosts"), "disk") })
	host.Shell("rm filler")
	tr.delivers(id, 1)
}

func TestAHostWithAFullDiskGetsNoWork(t *testing.T) {
	tr := newTrial(t, lab.Spec{Disk: 512 << 20}, lab.Spec{})
	tr.awaitHosts()
	tr.hosts[0].Shell("! cat /dev/zero >filler")
	tr.write("in", noise(1<<20))
	id := tr.submit("--array", "1-4", "--output", "out", "--", "sh", "-c", "mkdir -p out; cmp in in && hostname >out/$CHARTER_TASK")
	tr.finish(id, api.Done)
	tr.charter("fetch", id)
	tr.equal("outputs", tr.files("out"), map[string]string{"out/1": "node2\n", "out/2": "node2\n", "out/3": "node2\n", "out/4": "node2\n"})
}

// compiling lets a second build use the first one's work.
var compiling sync.Mutex

// skewedRunner builds a runner whose clock is off. Linux has one wall clock for all namespaces, and Go reads
// it without the C library, so the only place to skew it is package time.
func (t *trial) skewedRunner(skew time.Duration) string {
	folder, err := exec.Command("go", "list", "-f", "{{.Dir}}", "time").Output()
	t.must(err)
	original := filepath.Join(strings.TrimSpace(string(folder)), "time.go")
	source, err := os.ReadFile(original)
	t.must(err)
	before, after, found := strings.Cut(string(source), "func Now() Time {")
	if !found {
		t.Fatalf("%s has no func Now", original)
	}
	// The linker sets the skew, so that every skew shares one compilation.
	skewed := before + `func Now() Time { t := trueNow(); d, _ := ParseDuration(skew); t.addSec(int64(d / Second)); return t }
var skew string
func trueNow() Time {` + after
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{original: t.lab.Write("time.go", skewed)}})
	t.must(err)
	runner := filepath.Join(t.TempDir(), "runner")
	compiling.Lock()
	defer compiling.Unlock()
	t.must(build(runner, "-overlay", t.lab.Write("overlay.json", string(overlay)), fmt.Sprint("-ldflags=-s -X time.skew=", skew), "./testdata/runner"))
	return runner
}

func TestASkewedClockChangesNothing(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"ahead": 3 * time.Hour, "behind": -3 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			tr := newLab(t, lab.Spec{})
			tr.install(tr.site("runner: " + tr.skewedRunner(skew)))
			tr.awaitHosts()
			start := time.Now()

			stuck := tr.finish(tr.submit("--time", "2s", "--", "sleep", "1000"), api.Failed)
			tr.equal("a task that overruns", stuck.Attempts[0].Outcome, "out-of-time")

			id := tr.submitWitnessed("--time", "5m", "--deadline", "+10m", "--retries", "1")
			tr.awaitWitness(id+".0.began", 1)
			tr.release()
			attempt := tr.delivers(id, 1).Attempts[0]
			if attempt.Began.Before(start) || attempt.Ended.After(time.Now().Add(time.Minute)) {
				t.Errorf("in a test that began at %v, the task ran from %v to %v", start, attempt.Began, attempt.Ended)
			}
		})
	}
}

func TestTransfersGoOnAfterTheServerIsKilled(t *testing.T) {
	const size = 48 << 20
	tr := newTrial(t, lab.Spec{Rate: 12 << 20})
	host := tr.hosts[0]
	tr.awaitHosts()
	input := noise(size)
	tr.write("in", input)

	// killMidway kills the server when two thirds have crossed, and starts the next.
	killMidway := func(count func() int64, start int64) {
		tr.await("the transfer", func() bool { return count()-start > size*2/3 })
		tr.must(tr.rig.KillServer())
		tr.charter("hosts")
	}
	received, sent := host.Received(), host.Sent()
	id := tr.submit("--output", "out", "--", "sh", "-c", `hostname >>"$0/began"; { echo; cat in; } >out`, tr.lab.Shared)
	killMidway(host.Received, received)
	killMidway(host.Sent, sent)

	tr.finish(id, api.Done)
	tr.charter("fetch", id)
	tr.equal("the output is intact", tr.files("out")["out"] == "\n"+input, true)
	tr.equal("runs", tr.witnessed("began"), []string{host.Name})
	if there, back := host.Received()-received, host.Sent()-sent; max(there, back) > size*3/2 {
		t.Errorf("a transfer of %d bytes began anew: %d went there and %d back", size, there, back)
	}
}

func TestASetupOutlivesItsConnection(t *testing.T) {
	tr := newTrial(t, lab.Spec{})
	id := tr.submit("--setup", "cd "+tr.lab.Shared+"; hostname >>setups; until [ -e release ]; do sleep 0.1; done", "--", "true")
	host := tr.awaitWitness("setups", 1)
	tr.must(tr.rig.KillServer())
	tr.await("a new connection", func() bool { return tr.host(host.Name).State == "up" && host.Logins() > 1 })
	tr.release()
	tr.finish(id, api.Done)
	tr.equal("set-ups", tr.witnessed("setups"), []string{host.Name})
}

func TestNothingIsPromisedOnAHostWhoseRunnerIsOnItsWay(t *testing.T) {
	tr := newTrial(t, lab.Spec{Rate: 100 << 10})
	tr.fails([]string{"submit", "--now", "--time", "1m", "--", "true"}, "node1 is down: still connecting, or installing the runner")
}
