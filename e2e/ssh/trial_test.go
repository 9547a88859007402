//go:build e2e && linux

package ssh

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/api"
	"charter/e2e/rig"
	"charter/e2e/rig/lab"
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "charter")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "charter")
	if err := build(binary, "charter/cmd/charter"); err != nil {
		panic(err)
	}
	// The tests mostly wait, so more of them than there are CPUs may run at once.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

// build leaves the version out, so that two builds agree even if the checkout changes between them.
func build(output string, args ...string) error {
	if said, err := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", output}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("build %v: %w\n%s", args, err, said)
	}
	return nil
}

// trial is a lab, and a user of charter who has a folder of work.
type trial struct {
	*testing.T
	lab   *lab.Lab
	hosts []*lab.Host
	rig   rig.Rig
}

// newLab returns a trial with a host for each spec, but as yet no charter.
func newLab(t *testing.T, specs ...lab.Spec) *trial {
	t.Parallel()
	tr := &trial{T: t, lab: lab.New(t)}
	for _, spec := range specs {
		tr.hosts = append(tr.hosts, tr.lab.Add(spec))
	}
	return tr
}

// newTrial returns a trial whose site is the hosts, each with room for one task.
func newTrial(t *testing.T, specs ...lab.Spec) *trial {
	tr := newLab(t, specs...)
	tr.install(tr.site(""))
	return tr
}

// site returns a site file with all the hosts in a pool, which has these settings too.
func (t *trial) site(settings string) string {
	var names []string
	for _, host := range t.hosts {
		names = append(names, host.Name)
	}
	return fmt.Sprintf("grace: 2s\npools:\n  lab: {driver: ssh, hosts: [%s], cpus: 1, memory: 1G, gpus: 0, %s}\n", strings.Join(names, ", "), settings)
}

func (t *trial) install(site string, env ...string) {
	t.rig = t.lab.Rig(binary, site, env...)
	r := t.rig
	t.Cleanup(func() {
		if log, err := os.ReadFile(r.Home.ServerLog()); err == nil && t.Failed() {
			t.Logf("the server's log:\n%s", log)
		}
	})
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// charter runs a command that must succeed, and returns what it prints.
func (t *trial) charter(args ...string) string {
	t.Helper()
	return t.rig.MustRun(t, args...)
}

// fails runs a command that must fail, and say each of the wanted things.
func (t *trial) fails(args []string, wanted ...string) {
	t.Helper()
	output, err := t.rig.Run(args...)
	if err == nil {
		t.Fatalf("charter %q succeeded:\n%s", args, output)
	}
	t.contains(err.Error(), wanted...)
}

func (t *trial) contains(text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (t *trial) equal(what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %.2000q, want %.2000q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (t *trial) await(what string, holds func() bool) {
	t.Helper()
	t.must(rig.Eventually(func() error {
		if !holds() {
			return fmt.Errorf("waited in vain for %s", what)
		}
		return nil
	}))
}

// write makes a file in the user's folder.
func (t *trial) write(name, text string) {
	t.Helper()
	path := filepath.Join(t.rig.Dir, name)
	t.must(os.MkdirAll(filepath.Dir(path), 0o755))
	t.must(os.WriteFile(path, []byte(text), 0o644))
}

// files returns the text of each file under a path in the user's folder.
func (t *trial) files(under string) map[string]string {
	t.Helper()
	found, folder := map[string]string{}, os.DirFS(t.rig.Dir)
	t.must(fs.WalkDir(folder, under, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, path)
		found[path] = string(text)
		return err
	}))
	return found
}

func (t *trial) job(id string) (job api.JobDetail) {
	t.Helper()
	t.must(json.Unmarshal([]byte(t.charter("show", id, "--json")), &job))
	return job
}

// finish waits for a job to end in a state.
func (t *trial) finish(id string, want api.State) (job api.JobDetail) {
	t.Helper()
	t.await("the end of job "+id, func() bool {
		job = t.job(id)
		return job.State.Final()
	})
	if job.State != want {
		t.Fatalf("job %s is not %s:\n%s%s", id, want, t.charter("show", id), t.charter("logs", id))
	}
	return job
}

func (t *trial) host(name string) api.Host {
	t.Helper()
	var hosts []api.Host
	t.must(json.Unmarshal([]byte(t.charter("hosts", "--json")), &hosts))
	return hosts[slices.IndexFunc(hosts, func(host api.Host) bool { return host.Name == name })]
}

func (t *trial) awaitState(host *lab.Host, state string) {
	t.Helper()
	t.await(host.Name+" to be "+state, func() bool { return t.host(host.Name).State == state })
}

// awaitHosts returns once every host is connected and has its runner.
func (t *trial) awaitHosts() {
	t.Helper()
	for _, host := range t.hosts {
		t.awaitState(host, "up")
	}
	t.charter("run", "--nodes", fmt.Sprint(len(t.hosts)), "--", "true")
}

func (t *trial) submit(args ...string) (id string) {
	t.Helper()
	return strings.TrimSpace(t.charter(append([]string{"submit", "-q"}, args...)...))
}

// submitWitnessed submits testdata/task.sh.
func (t *trial) submitWitnessed(flags ...string) (id string) {
	t.Helper()
	script, err := os.ReadFile("testdata/task.sh")
	t.must(err)
	t.write("task.sh", string(script))
	return t.submit(append(flags, "--output", "out", "--", "sh", "task.sh", t.lab.Shared)...)
}

// witnessed returns the words in a file of the shared folder.
func (t *trial) witnessed(name string) []string {
	text, _ := os.ReadFile(filepath.Join(t.lab.Shared, name))
	return strings.Fields(string(text))
}

// awaitWitness waits for the nth host's name in a file of the shared folder, and returns that host.
func (t *trial) awaitWitness(name string, n int) *lab.Host {
	t.Helper()
	t.await(fmt.Sprint("line ", n, " of ", name), func() bool { return len(t.witnessed(name)) >= n })
	return t.hosts[slices.IndexFunc(t.hosts, func(host *lab.Host) bool { return host.Name == t.witnessed(name)[n-1] })]
}

// release lets witnessed tasks end: on one host, or with no name on all.
func (t *trial) release(name ...string) {
	t.Helper()
	t.must(os.WriteFile(filepath.Join(t.lab.Shared, strings.Join(append([]string{"release"}, name...), ".")), nil, 0o644))
}

// delivers checks that a witnessed job of one task gets done in so many attempts, one at a time, and that
// its output and its log come back.
func (t *trial) delivers(id string, attempts int) api.JobDetail {
	t.Helper()
	job := t.finish(id, api.Done)
	t.equal("attempts that began", len(t.witnessed(id+".0.began")), attempts)
	t.equal("hosts that found the task running elsewhere", t.witnessed("twice"), []string{})
	t.charter("fetch", id)
	t.equal("outputs", t.files("out"), map[string]string{"out/0": "result 0\n"})
	t.contains(t.charter("logs", id), "began 0")
	return job
}
