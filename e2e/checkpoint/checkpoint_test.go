//go:build e2e && linux

package checkpoint

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"charter/e2e/rig"
)

func TestCheckpoints(t *testing.T) {
	binary := rig.Build(t)
	for name, play := range map[string]func(*trial){
		"GROMACS loses two hosts":          gromacsLosesTwoHosts,
		"exit 0 on TERM is not done":       exitZeroIsNotDone,
		"killed halfway through a save":    killedHalfway,
		"a save that will not be restored": saveThatWillNotRestore,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newTrial(t, binary))
		})
	}
}

func TestMain(m *testing.M) {
	// The trials mostly wait, so more of them than there are CPUs may run at once.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

func gromacsLosesTwoHosts(t *trial) {
	if _, err := exec.LookPath("gmx"); err != nil {
		t.Skip("gmx is missing; install gromacs")
	}
	t.prepareArgon(t.rig.Dir)
	t.submit("--grace", "10s", "--output", "md.*", "--", "sh", "md.sh")
	t.awaitSave(1)
	t.reclaim()
	t.awaitSave(2)
	t.lose(2)
	t.hostOf(3)
	t.touch("hurry")
	t.finish("interrupted", "lost", "done")

	var from []int
	for _, match := range regexp.MustCompile(`(?s)Reading checkpoint file.*?step: +(\d+)`).FindAllStringSubmatch(read(t.rig.Dir, "md.log"), -1) {
		step, _ := strconv.Atoi(match[1])
		from = append(from, step)
	}
	if t.Log("it went on from the steps", from); len(from) != 2 || from[0] == 0 || from[1] <= from[0] {
		t.Errorf("it did not go on from a save of each host:\n%s", read(t.rig.Dir, "md.log"))
	}

	whole := t.TempDir()
	t.prepareArgon(whole)
	t.gmx(whole, "mdrun", "-nt", "1", "-reprod", "-deffnm", "md")
	for _, name := range []string{"md.gro", "md.xtc"} {
		if got := read(t.rig.Dir, name); got == "" || got != read(whole, name) {
			t.Errorf("%s differs from that of a run in one piece", name)
		}
	}
}

// prepareArgon makes the input of a run in a folder.
func (t *trial) prepareArgon(dir string) {
	const side, spacing = 4, 0.45
	lattice := fmt.Appendf(nil, "argon\n%d\n", side*side*side)
	for i := range side * side * side {
		x, y, z := float64(i%side), float64(i/side%side), float64(i/side/side)
		lattice = fmt.Appendf(lattice, "%5dAR      AR%5[1]d%8.3f%8.3f%8.3f\n", i+1, x*spacing, y*spacing, z*spacing)
	}
	t.must(os.CopyFS(dir, os.DirFS("testdata")))
	t.must(os.WriteFile(filepath.Join(dir, "conf.gro"), append(lattice, "2.2 2.2 2.2\n"...), 0o644))
	t.gmx(dir, "grompp", "-f", "md.mdp", "-o", "md.tpr")
}

func (t *trial) gmx(dir string, args ...string) {
	t.Helper()
	cmd := exec.Command("gmx", args...)
	cmd.Dir = dir
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, said)
	}
}

func (t *trial) expectResult(want string) {
	t.Helper()
	if got := strings.TrimSpace(read(t.rig.Dir, "result")); got != want {
		t.Errorf("the result is %q, not %q", got, want)
	}
}

func exitZeroIsNotDone(t *trial) {
	t.submit("--grace", "5s", "--output", "result", "--", "sh", "-c", `
		trap 'echo half >$CHARTER_CHECKPOINT/state; exit 0' TERM
		hostname >>"$0/began"
		[ $CHARTER_RESUMED ] || while :; do sleep 0.1; done
		echo $(cat $CHARTER_CHECKPOINT/state) and the rest >result`)
	t.reclaim()
	t.finish("interrupted", "done")
	t.expectResult("half and the rest")
}

// killedHalfway has a program rewrite its files in place on TERM, and take longer than its notice.
func killedHalfway(t *trial) {
	t.submit("--grace", "3s", "--checkpoint-dir", "state", "--output", "result", "--", "sh", "-c", `
		hostname >>"$0/began"
		[ $CHARTER_RESUMED ] && exec cat state/weights state/step >result
		trap 'echo second >state/weights; : >state/step; : >"$0/halfway"; sleep 1000' TERM
		mkdir state; echo first | tee state/weights state/step
		while :; do sleep 0.1; done`)
	t.awaitSave(1)
	t.reclaim()
	t.finish("interrupted", "done")
	_, err := os.Stat(filepath.Join(t.lab.Shared, "halfway"))
	t.must(err)
	t.expectResult("first\nfirst")
}

// saveThatWillNotRestore has no --retries, and a newest save that its own program refuses. Most of that
// is as in the save before.
func saveThatWillNotRestore(t *trial) {
	t.submit("--grace", "5s", "--output", "result", "--", "sh", "-c", `
		trap 'echo bad >$CHARTER_CHECKPOINT/state; exit 0' TERM
		hostname >>"$0/began"
		[ $CHARTER_RESUMED ] && exec grep good $CHARTER_CHECKPOINT/state >result
		head -c 20000000 /dev/urandom >$CHARTER_CHECKPOINT/weights
		echo good >$CHARTER_CHECKPOINT/state
		while :; do sleep 0.1; done`)
	t.awaitSave(1)
	sent := t.reclaim()
	if t.Log("bytes sent for the second save:", sent); sent > 1e6 {
		t.Error("what had not changed was sent again")
	}
	t.finish("interrupted", "lost", "done")
	t.expectResult("good")
}
