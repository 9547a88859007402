//go:build e2e && linux

package ssh

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"charter/api"
	"charter/e2e/rig/lab"
)

const localSite = "pools:\n  here: {cpus: 2, memory: 1G, gpus: 0}\n"

// noise returns text that does not compress.
func noise(size int) string {
	text := make([]byte, size)
	rand.Read(text)
	return string(text)
}

func TestAnArrayOnThreeHostsGivesTheSameFilesAsALocalRun(t *testing.T) {
	tr := newLab(t, lab.Spec{}, lab.Spec{}, lab.Spec{})
	table := noise(1 << 20)
	run := func(site string, prepare func()) map[string]string {
		tr.install(site)
		prepare()
		tr.write(".gitignore", "data/\n")
		tr.must(exec.Command("git", "init", "-q", tr.rig.Dir).Run())
		tr.write("data/table", table)
		for i := 1; i <= 30; i++ {
			tr.write(fmt.Sprint("in/", i), strings.Repeat(fmt.Sprintln("line", i), i))
		}
		tr.charter("run", "--array", "1-30", "--input", "data", "--output", "out", "--", "sh", "-ec", `
			mkdir -p out/$CHARTER_TASK; sleep 0.2
			cat in/$CHARTER_TASK data/table | sha256sum >out/$CHARTER_TASK/sum
			head -c $CHARTER_TASK data/table >out/$CHARTER_TASK/head
			hostname >>"$0/$(id -un)"`, tr.lab.Shared)
		return tr.files("out")
	}
	local := run(localSite, func() {})
	tr.equal("local files", len(local), 60)
	tr.equal("files", run(tr.site(""), tr.awaitHosts), local)
	for _, host := range tr.hosts {
		tr.contains(strings.Join(tr.witnessed("alice"), " "), host.Name)
		tr.equal("logins to "+host.Name, host.Logins(), 1)
		tr.await("the work to be cleaned off "+host.Name, func() bool { return host.Shell("find . -name sum 2>/dev/null || true") == "" })
	}
}

func TestAwkwardNamesAndArgumentsArriveAsTheyWere(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	tr.install(tr.site(`folder: "-it's my $HOME"`))
	names := []string{"two words", `it's "quoted"`, "-rf", "--", "данные/数据/بيانات", "new\nline", `back\slash`, "$(id) `id` *;&|", "e\u0301", "\u00e9"}
	want := map[string]string{}
	for _, name := range names {
		tr.write("in/"+name, name)
		want["-out 'x'/"+name] = name
	}
	tr.write("-echo it.sh", `cp -R in "./-out 'x'"; printf '<%s>' "$AWKWARD" "$@"`)
	args := append([]string{"", " ", "~", "$HOME", "a\tb", "#", "{a,b}", ">x", "%s", "\xff"}, names...)
	const variable = `a b;'c' "$d"`
	output := tr.charter(append([]string{"run", "--output=-out 'x'", "--env", "AWKWARD=" + variable, "--", "sh", "./-echo it.sh"}, args...)...)
	tr.equal("arguments", output, "<"+variable+"><"+strings.Join(args, "><")+">")
	tr.equal("files", tr.files("-out 'x'"), want)
}

func TestOnlyWhatIsMeantTravelsAndOnlyOnce(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	tr.install(tr.site(""), "SECRET=hunter2", "NAMED=yes")
	tr.must(exec.Command("git", "init", "-q", tr.rig.Dir).Run())
	tr.write(".gitignore", ".env\n")
	tr.write(".env", "SECRET=hunter2")
	const size = 8 << 20
	tr.write("large", noise(size))
	run := []string{"run", "--array", "1-2", "--env", "NAMED", "--setup", "echo once >>" + tr.lab.Shared + "/setup", "--",
		"sh", "-c", "echo $NAMED $SECRET $(cat .env 2>/dev/null) $(wc -c <large)"}
	output := tr.charter(run...)
	tr.equal("tasks that saw just what was meant", strings.Count(output, fmt.Sprintln("yes", size)), 2)
	tr.equal("setups", tr.witnessed("setup"), []string{"once"})

	before := tr.hosts[0].Received()
	tr.charter(run...)
	if sent := tr.hosts[0].Received() - before; sent > size/100 {
		t.Errorf("the second submit sent %d bytes", sent)
	}
}

func TestAFailedTasksOutputComesBackAndNewerWorkStays(t *testing.T) {
	tr := newTrial(t, lab.Spec{})
	tr.write("out/mine", "old")
	id := tr.submit("--output", "out", "--", "sh", "-c", "echo theirs | tee out/mine >out/partial; echo oops >&2; exit 7")
	tr.write("out/mine", "newer")
	tr.equal("the exit code", *tr.finish(id, api.Failed).ExitCode, 7)
	tr.fails([]string{"fetch", id}, "out/mine")
	files := tr.files("out")
	tr.equal("the output", files["out/partial"], "theirs\n")
	tr.equal("local work", files["out/mine"], "newer")
}

func TestASharedFolderIsUsedInPlace(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	tr.install(tr.site("shared: [" + tr.lab.Shared + "]"))
	tr.rig.Dir = tr.lab.Shared
	tr.charter("run", "--", "sh", "-c", "hostname >here; pwd >>here")
	tr.equal("what the task wrote", tr.witnessed("here"), []string{"node1", filepath.Clean(tr.lab.Shared)})
}

func TestACheckpointMovesOffADrainedHost(t *testing.T) {
	tr := newTrial(t, lab.Spec{}, lab.Spec{})
	id := tr.submit("--interrupt", "checkpoint", "--time", "10m", "--output", "out", "--", "sh", "-c", `
		if [ -n "$CHARTER_RESUMED" ]; then echo $(cat state) $(hostname) >out; exit; fi
		trap 'hostname >state; exit 0' TERM
		hostname >>"$0/began"
		while :; do sleep 0.1; done`, tr.lab.Shared)
	first := tr.awaitWitness("began", 1)
	tr.charter("hosts", "drain", first.Name, "--in", "15s")
	job := tr.finish(id, api.Done)
	tr.charter("fetch", id)
	second := job.Attempts[len(job.Attempts)-1].Hosts[0]
	if second == first.Name {
		t.Errorf("the task stayed on %s", second)
	}
	tr.equal("where it saved and went on", tr.files("out")["out"], first.Name+" "+second+"\n")
}

func TestRanksStartTogetherAndFailTogether(t *testing.T) {
	tr := newTrial(t, lab.Spec{}, lab.Spec{})
	id := tr.submit("--nodes", "2", "--", "sh", "-c", `
		hostname >>"$0/ranks"
		[ $CHARTER_RANK = 0 ] && exec sleep 1000
		until [ $(wc -l <"$0/ranks") = 2 ]; do sleep 0.1; done
		exit 5`, tr.lab.Shared)
	tr.equal("the exit code", *tr.finish(id, api.Failed).ExitCode, 5)
	for _, host := range tr.hosts {
		tr.equal("what is left on "+host.Name, host.Shell("pgrep -x sleep || true"), "")
	}
}

func TestAJobGetsTheOutputsOfTheOneThatItWaitedFor(t *testing.T) {
	tr := newLab(t, lab.Spec{}, lab.Spec{})
	tr.install(localSite + "  one: {driver: ssh, hosts: [node1]}\n  two: {driver: ssh, hosts: [node2]}\n")
	id := tr.submit("--pool", "here", "--output", "trail", "--", "sh", "-c", "sleep 1; echo here >trail")
	for _, pool := range []string{"one", "two"} {
		id = tr.submit("--pool", pool, "--after", id, "--output", "trail", "--", "sh", "-c", "hostname >>trail")
	}
	tr.equal("the trail", tr.charter("run", "--pool", "here", "--after", id, "--", "cat", "trail"), "here\nnode1\nnode2\n")
}
