package driver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/runner/proc"
)

// standInDocker runs a container's command with only the variables that were named. As with a real one,
// the container stays on record when its client is killed, until it is removed.
const standInDocker = `#!/bin/sh
dir=$(dirname "$0")
echo "$1" >> "$dir/calls"
case $1 in
image) [ -e "$dir/pulled" ];;
pull) [ "$3" != missing ] || { echo no such image; exit 1; }; : > "$dir/pulled";;
ps) [ "label=$(cat "$dir/container" 2>/dev/null)" = "$5" ] && echo 1234; true;;
rm) rm "$dir/container";;
run)
	printf '%s\n' "$@" > "$dir/arguments"
	while [ "$1" != -- ]; do
		[ "$1" = --label ] && echo "$2" > "$dir/container"
		[ "$1" = --env ] && variables="$variables $2=$(printenv $2)"
		shift
	done
	shift 2
	env -i $variables "$@";;
esac
`

func TestATaskRunsInItsContainerWhichGoesWithIt(t *testing.T) {
	t.Setenv("HOSTS_OWN", "own")
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Install("docker", standInDocker) })
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(r.Bin, name))
		return string(text)
	}
	w := r.Away(`echo "$NAMED,$HOSTS_OWN,$CHARTER_ATTEMPT"; echo $$ > $SYNC/pid; await never`, x)
	w.Container, w.Grant.GPUs = "python:3", [][]int{{0, 1}}
	w.Spec.Env, w.Spec.Cargo.Env = append(w.Spec.Env, "NAMED=s3cret"), append(w.Spec.Cargo.Env, "NAMED")
	r.Do(w.Start)
	r.PID("pid")
	r.Do(w.Stop())
	r.Expect(w, "began 0, cancelled 0, released")
	expect(t, "variables", stdout(r, w), "s3cret,,1\n")
	expect(t, "the container", read("container"), "")
	expect(t, "calls", strings.Join(strings.Fields(read("calls")), " "), "version image pull run ps rm ps")
	if got := read("arguments"); strings.Contains(got, "s3cret") || !strings.Contains(got, "--gpus\n\"device=0,1\"\n") {
		t.Errorf("the arguments were:\n%s", got)
	}

	orphan := r.Away(`echo $$ > $SYNC/orphan; await never`, x)
	orphan.Container = "python:3"
	r.Do(orphan.Start)
	r.Kill(sessionOf(t, r.PID("orphan")))
	expect(t, "with its keeper killed", r.Result(orphan).Outcome, job.Lost)
	expect(t, "the container", read("container"), "")
}

func TestAnImageThatCannotBeHadFailsTheTask(t *testing.T) {
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) { r.Install("docker", standInDocker) })
	w := r.Away(`true`, x)
	w.Container = "missing"
	expect(t, "detail", r.Run(w).Detail, "on x, fetching the image failed: exit status 1")
}

func TestAMissingEngineIsNoFaultOfTheHost(t *testing.T) {
	r := drivertest.NewWithHosts(t, nil)
	w := r.Away(`true`, x)
	w.Container = "local.sif"
	expect(t, "detail", r.Run(w).Detail, "on x, the host cannot run containers: its PATH has no apptainer; name a --pool whose hosts can")
	r.Expect(w, "began 0, failed 0, released")
}

func TestApptainerGetsItsVariablesByPrefix(t *testing.T) {
	r := drivertest.NewWithHosts(t, func(r *drivertest.Rig) {
		r.Install("docker", "#!/bin/sh\necho permission denied >&2; exit 1")
		r.Install("podman", "#!/bin/sh\nexit 1")
		r.Install("apptainer", "#!/bin/sh\necho $1 $2 $8 $9 $APPTAINERENV_CHARTER_JOB $APPTAINERENV_PATH")
	})
	w := r.Away(`true`, x)
	w.Container = "python:3"
	r.Run(w)
	expect(t, "command", stdout(r, w), fmt.Sprintln("exec --cleanenv docker://python:3 sh", w.Grant.Job))
}

// sessionOf returns the keeper of a task's process.
func sessionOf(t *testing.T, pid int) int {
	p, live := proc.Find(pid)
	if !live {
		t.Fatalf("process %d has ended", pid)
	}
	return p.Session
}
