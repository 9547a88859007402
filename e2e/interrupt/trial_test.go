//go:build e2e

package interrupt

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/api"
	"charter/e2e/rig"
)

// site has room for one task at a time.
const site = "pools:\n  lab: {cpus: 1, memory: 1G, gpus: 0}\n"

// trial is one installation, and the folder in which its tasks run.
type trial struct {
	*testing.T
	rig.Rig
	work string
}

func newTrial(t *testing.T, binary string) trial {
	t.Parallel()
	return trial{t, rig.New(t, binary, site), t.TempDir()}
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) longTask(mode string) []string {
	script, err := filepath.Abs("testdata/long.sh")
	t.must(err)
	return []string{script, mode}
}

// ask runs submit or quote for a command in the trial's folder.
func (t trial) ask(verb, flags string, command ...string) (answer api.Answer) {
	t.Helper()
	inFolder := []string{"--json", "--", "sh", "-c", `cd "$0" && exec "$@"`, t.work}
	output, err := t.Rig.Run(slices.Concat([]string{verb}, strings.Fields(flags), inFolder, command)...)
	if json.Unmarshal([]byte(output), &answer) != nil { // a refusal is an error with an answer
		t.Fatalf("no answer: %v", err)
	}
	return answer
}

func (t trial) submit(flags string, command ...string) int64 {
	t.Helper()
	answer := t.ask("submit", flags, command...)
	if !answer.Accepted {
		t.Fatalf("%s was refused: %s", flags, answer.Reason)
	}
	return answer.ID
}

func (t trial) job(id int64) (job api.JobDetail) {
	t.Helper()
	output, err := t.Rig.Run("show", "--json", fmt.Sprint(id))
	t.must(err)
	t.must(json.Unmarshal([]byte(output), &job))
	return job
}

func (t trial) touch(name string) { t.must(os.WriteFile(filepath.Join(t.work, name), nil, 0o600)) }

func (t trial) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(t.work, name))
	return string(text)
}

func (t trial) until(what string, holds func() bool) {
	t.Helper()
	t.must(rig.Eventually(func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("gave up waiting until %s", what)
	}))
}

func (t trial) await(file string) {
	t.Helper()
	t.until("a task writes "+file, func() bool { return t.read(file) != "" })
}

// expectKept waits for a job, and checks that it is done as promised, by attempts such as "done".
func (t trial) expectKept(id int64, want ...string) {
	t.Helper()
	t.until("the job has finished", func() bool { return t.job(id).State.Final() })
	job := t.job(id)
	if job.State != api.Done || job.Risk != "" || job.Finished.After(job.DoneBy) {
		t.Errorf("the promise was not kept: %+v", job)
	}
	var got []string
	for _, attempt := range job.Attempts {
		if attempt.Saved {
			attempt.Outcome += " and saved"
		}
		got = append(got, attempt.Outcome)
	}
	if !slices.Equal(got, want) {
		t.Errorf("job %d had the attempts %q, want %q", id, got, want)
	}
}

// expectUnspoilt compares the long task's output with that of a run outside charter.
func (t trial) expectUnspoilt() {
	t.Helper()
	undisturbed := trial{T: t.T, work: t.TempDir()}
	undisturbed.touch("go")
	command := t.longTask("saves")
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = undisturbed.work, []string{}
	t.must(cmd.Run())
	if got, want := t.read("output"), undisturbed.read("output"); got != want || want == "" {
		t.Errorf("the output differs from an undisturbed run's: %d bytes against %d", len(got), len(want))
	}
}
