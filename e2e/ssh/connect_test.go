//go:build e2e && linux

package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"charter/e2e/rig/lab"
)

func (t *trial) addHost(config, name string) []string {
	return []string{"hosts", "add", "--ssh-config", t.lab.Config("mine", config), name}
}

func TestAHostIsReachedByAnAliasThroughAJump(t *testing.T) {
	tr := newLab(t, lab.Spec{}, lab.Spec{})
	tr.install("")
	jump, inner := tr.hosts[0], tr.hosts[1]
	included := tr.lab.Write("included", "Match originalhost inner\n\tProxyJump "+jump.Name+"\n")
	tr.charter(tr.addHost(fmt.Sprintf(`Include %q
Host inner
	HostName %s
	RequestTTY force
	RemoteCommand tmux attach
`, included, inner.Address), "inner")...)
	tr.equal("logins to the jump host", jump.Logins(), 1)
	tr.equal("the task's host", tr.charter("run", "--pool", "inner", "--", "hostname"), inner.Name+"\n")
}

func TestAKeyWithAPassphraseWorksThroughTheAgentAndNeverPrompts(t *testing.T) {
	tr := newLab(t, lab.Spec{}, lab.Spec{})
	socket, asked := filepath.Join(t.TempDir(), "a"), filepath.Join(tr.lab.Shared, "asked")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	tr.must(agent.Start())
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	tr.await("the agent to take the key", func() bool {
		add := exec.Command("ssh-add", tr.lab.Key)
		add.Env = []string{"SSH_AUTH_SOCK=" + socket}
		return add.Run() == nil
	})
	tr.must(exec.Command("ssh-keygen", "-p", "-N", "a passphrase", "-f", tr.lab.Key).Run())
	askpass := tr.lab.Write("askpass", "#!/bin/sh\necho yes >'"+asked+"'\n")
	tr.must(os.Chmod(askpass, 0o755))
	tr.install("", "SSH_AUTH_SOCK="+socket, "SSH_ASKPASS="+askpass, "SSH_ASKPASS_REQUIRE=force")

	tr.fails(tr.addHost("", "node1"), "the login was refused", "ssh-add")
	tr.fails(tr.addHost("Host node1\nProxyJump node2", "node1"), "the login was refused")
	tr.equal("prompts", tr.witnessed("asked"), []string{})

	tr.charter(tr.addHost("IdentityAgent SSH_AUTH_SOCK\nForwardAgent yes", "node1")...)
	tr.equal("the agent that a task sees", tr.charter("run", "--pool", "node1", "--", "sh", "-c", `echo "$SSH_AUTH_SOCK"`), "\n")
}

func TestAHostThatAllowsOneSessionAndNoForwardingWorks(t *testing.T) {
	tr := newTrial(t, lab.Spec{SSHD: "DisableForwarding yes\nMaxSessions 1\n"})
	tr.write("in", noise(1<<20))
	tr.equal("the input's size", tr.charter("run", "--", "sh", "-c", "wc -c <in"), fmt.Sprintln(1<<20))
}

func TestAConnectionThatTheUserHasOpenIsUsed(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	config := tr.lab.Config("sharing", "ControlMaster auto\nControlPersist yes\nControlPath "+tr.lab.Shared+"/m")
	ssh := func(args string) error {
		cmd := exec.Command("sh", "-c", "ssh -F '"+config+"' node1 "+args)
		cmd.Env = []string{tr.lab.Path()}
		return cmd.Run()
	}
	tr.must(ssh("true"))
	t.Cleanup(func() { tr.must(ssh("-O exit")) })
	tr.must(os.Remove(tr.lab.Key)) // as if each login took a second factor
	tr.install(tr.site("ssh_config: " + config))
	tr.equal("the task's host", tr.charter("run", "--", "hostname"), "node1\n")
}

func TestUnknownAndChangedHostKeysAreRefused(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	known := tr.lab.Write("my_known_hosts", "")
	config := tr.lab.Config("lax", fmt.Sprintf("StrictHostKeyChecking no\nUserKnownHostsFile %q", known))
	tr.install(tr.site(fmt.Sprintf("ssh_config: %q", config)))

	tr.fails([]string{"hosts", "add", "node1"}, "host node1: its host key is not known", "ssh -F "+config+" -- node1")
	tr.awaitState(tr.hosts[0], "down")
	tr.await("hosts to give the reason", func() bool { return tr.host("node1").Reason != "" })
	tr.contains(tr.charter("hosts"), "its host key is not known")

	tr.lab.Write("my_known_hosts", tr.hosts[0].Address+" "+tr.lab.Keygen("another"))
	tr.fails([]string{"doctor"}, "its host key has changed", known+":1")
	tr.equal("logins", tr.hosts[0].Logins(), 0)
}

// giveGPUs has a login script, which also talks, put a stand-in for nvidia-smi on PATH. Process 1 uses GPU 0 of 2.
func giveGPUs(host *lab.Host) {
	host.Shell(`echo 'PATH=~/bin:$PATH; echo Welcome' >.bashrc
mkdir bin; cat >bin/nvidia-smi <<'END'
#!/bin/sh
case $1 in
--query-gpu=*) printf '0, GPU-aaaa, Tesla T4\n1, GPU-bbbb, Tesla T4\n' ;;
*) echo 'GPU-aaaa, 1' ;;
esac
END
chmod +x bin/nvidia-smi`)
}

func TestHostsAreMeasuredAndTheSiteFileKeepsItsComments(t *testing.T) {
	tr := newLab(t, lab.Spec{}, lab.Spec{}, lab.Spec{})
	tr.install("")
	giveGPUs(tr.hosts[2])

	tr.contains(tr.charter("init", "--force", "--host", "node1"), fmt.Sprint("node1: ", runtime.NumCPU(), " CPU"))
	second := "alice@" + tr.hosts[1].Address + ":2222"
	tr.contains(tr.charter("hosts", "add", second, "node3"), "in pool node1\nnode3: ", "T4", "in pool node3")
	site, err := os.ReadFile(tr.rig.Home.Site())
	tr.must(err)
	tr.contains(string(site), "hosts: [node1, "+second+"]", "# between TERM and KILL")
	tr.contains(tr.charter("doctor"), "host node3")
	tr.equal("the host with a GPU", tr.charter("run", "--pool", "node3", "--gpus", "1", "--", "hostname"), "node3\n")
}

func TestAPoolWithoutSizesStartsWhileAHostIsDown(t *testing.T) {
	tr := newLab(t, lab.Spec{}, lab.Spec{})
	tr.install(fmt.Sprintf("pools:\n  lab: {driver: ssh, hosts: [node1, alice@%s:2222]}\n", tr.hosts[1].Address))
	found := tr.host("node1").Size
	tr.equal("CPUs", found.CPUs, runtime.NumCPU())
	tr.charter("serve", "--stop")

	tr.hosts[0].PowerOff()
	tr.equal("the size of the host that is down", tr.host("node1").Size, found)
	tr.equal("the task's host", tr.charter("run", "--", "hostname"), "node2\n")
}

func TestAHostIsMeasuredWhenItFirstAnswers(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	host := tr.hosts[0]
	giveGPUs(host)
	host.PowerOff()
	tr.install("pools:\n  lab: {driver: ssh, hosts: [node1]}\n")
	tr.awaitState(host, "down")
	run := []string{"run", "--gpus", "1", "--", "true"}
	tr.fails(run, "node1 has never answered")
	host.PowerOn()
	tr.awaitState(host, "up")
	tr.charter(run...)
}

func TestAServerIsDrivenFromAnotherMachine(t *testing.T) {
	tr := newLab(t, lab.Spec{})
	tr.install("", "CHARTER_SERVER=ssh://node1", "SECRET=hunter2")
	tr.write("in", "there and back\n")
	tr.equal("the log", tr.charter("run", "--output", "out", "--", "sh", "-c", "cp in out; echo $(hostname) $SECRET"), "node1\n")
	tr.equal("the output", tr.files("out")["out"], "there and back\n")
	tr.equal("logins", tr.hosts[0].Logins(), 1)

	tr.contains(tr.charter("ls", "--all"), "done")
	tr.equal("jobs in another state folder", tr.charter("ls", "--all", "--json", "--server", "ssh://node1/home/alice/other"), "[]\n")
	tr.fails([]string{"hosts", "add", "node1"}, "run it there")
	tr.contains(tr.charter("serve", "--stop"), "has stopped")
	tr.contains(tr.charter("serve", "--stop"), "no server is running")
	if _, err := os.Stat(tr.rig.Home.Store()); err == nil {
		t.Error("a server has run on the client's machine")
	}
}
