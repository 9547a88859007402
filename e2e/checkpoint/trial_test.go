//go:build e2e && linux

package checkpoint

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"charter/api"
	"charter/e2e/rig"
	"charter/e2e/rig/lab"
)

// trial is three SSH hosts with a store, and one job that checkpoints.
type trial struct {
	*testing.T
	lab   *lab.Lab
	hosts []*lab.Host
	rig   rig.Rig
	store string
}

func newTrial(t *testing.T, binary string) *trial {
	tr := &trial{T: t, lab: lab.New(t), store: t.TempDir()}
	for range 3 {
		tr.hosts = append(tr.hosts, tr.lab.Add(lab.Spec{}))
	}
	const site = "pools:\n  lab: {driver: ssh, hosts: [node1, node2, node3], cpus: 1, memory: 1G, gpus: 0, store: %q}\n"
	tr.rig = tr.lab.Rig(binary, fmt.Sprintf(site, tr.store))
	return tr
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) charter(args ...string) string {
	t.Helper()
	return t.rig.MustRun(t, args...)
}

// submit starts job 1. Its command gets the lab's shared folder, and adds its host's name to "began" there.
func (t *trial) submit(args ...string) {
	t.Helper()
	t.charter(slices.Concat([]string{"submit", "--interrupt", "checkpoint", "--time", "10m"}, args, []string{t.lab.Shared})...)
}

func (t *trial) await(what string, holds func() bool) {
	t.Helper()
	err := rig.Eventually(func() error {
		if !holds() {
			return os.ErrDeadlineExceeded
		}
		return nil
	})
	if err != nil {
		t.Fatalf("waited in vain for %s:\n%s%s%s", what, t.charter("show", "1"), t.charter("logs", "1"), read(t.rig.Home.ServerLog()))
	}
}

func (t *trial) began() []string { return strings.Fields(read(t.lab.Shared, "began")) }

// hostOf waits for an attempt to begin.
func (t *trial) hostOf(attempt int) *lab.Host {
	t.Helper()
	t.await(fmt.Sprint("attempt ", attempt), func() bool { return len(t.began()) >= attempt })
	return t.hosts[slices.IndexFunc(t.hosts, func(host *lab.Host) bool { return host.Name == t.began()[attempt-1] })]
}

// awaitSave waits for the store to have a save that an attempt has made.
func (t *trial) awaitSave(attempt int) {
	t.Helper()
	t.await(fmt.Sprint("a save of attempt ", attempt), func() bool {
		labels, _ := filepath.Glob(filepath.Join(t.store, "labels", "*"))
		return len(labels) == 1 && strings.Contains(read(labels[0]), fmt.Sprintf(`"attempt":%d,`, attempt))
	})
}

// reclaim gives the first attempt notice, and takes its host away as soon as the task has gone on elsewhere or
// the notice is over. It returns how many bytes have left the host meanwhile.
func (t *trial) reclaim() (sent int64) {
	t.Helper()
	const notice = 30 * time.Second
	host := t.hostOf(1)
	before := host.Sent()
	t.charter("hosts", "drain", host.Name, "--in", notice.String(), "--force")
	over := time.Now().Add(notice)
	t.await("the notice's end", func() bool { return len(t.began()) > 1 || time.Now().After(over) })
	defer host.PowerOff()
	return host.Sent() - before
}

// lose takes an attempt's host away with no notice.
func (t *trial) lose(attempt int) {
	t.Helper()
	host := t.hostOf(attempt)
	host.PowerOff()
	t.await(host.Name+" to be given up", func() bool { // which is refused while it seems to be there
		_, err := t.rig.Run("hosts", "lost", host.Name)
		return err == nil
	})
}

// finish waits for the job, checks its attempts' outcomes, and fetches its outputs.
func (t *trial) finish(outcomes ...string) {
	t.Helper()
	var job api.JobDetail
	t.await("the job's end", func() bool {
		t.must(json.Unmarshal([]byte(t.charter("show", "1", "--json")), &job))
		return job.State.Final()
	})
	var got []string
	for _, attempt := range job.Attempts {
		got = append(got, attempt.Outcome)
	}
	if !slices.Equal(got, outcomes) {
		t.Fatalf("the attempts are %v, not %v:\n%s%s", got, outcomes, t.charter("show", "1"), t.charter("logs", "1"))
	}
	t.charter("fetch", "1")
}

func (t *trial) touch(name string) {
	t.Helper()
	t.must(os.WriteFile(filepath.Join(t.lab.Shared, name), nil, 0o644))
}

// read returns a file's text, which is empty if it is absent.
func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}
