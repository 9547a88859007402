package lab

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"charter/e2e/rig"
)

const (
	sshd    = "/usr/sbin/sshd"
	subnet  = "198.51.100." // reserved for documentation, so no real host has such an address
	gateway = subnet + "1"
)

// Lab is a network of hosts.
type Lab struct {
	Shared string // a folder that this machine and every host see under one path, as over NFS
	Key    string // the private key that alice accepts

	tb      testing.TB
	dir     string
	network *namespaces
	hosts   int
}

// New returns a lab with no hosts yet, or skips the test if this machine cannot hold one.
func New(tb testing.TB) *Lab {
	tb.Helper()
	if os.Geteuid() != 0 {
		tb.Skip("SSH hosts in network namespaces need root")
	}
	for _, tool := range []string{sshd, "ssh", "ssh-keygen", "ip", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			tb.Skipf("%s is missing; install openssh-server, openssh-client, iproute2 and util-linux", tool)
		}
	}
	l := &Lab{tb: tb, dir: tb.TempDir()}
	l.Shared, l.Key = l.path("shared"), l.path("user_key")
	var err error
	if l.network, err = unshare(syscall.CLONE_NEWNET, "true"); err != nil {
		tb.Skipf("cannot make a network namespace: %v", err)
	}
	tb.Cleanup(l.network.end)
	l.ip(l.network, "link set lo up", "link add name hub type bridge", "address add "+gateway+"/24 dev hub", "link set hub up")

	l.must(os.Mkdir(l.Shared, 0o777))
	l.must(os.Chmod(l.Shared, 0o777))
	l.Keygen("user_key")
	l.Write("known_hosts", "* "+l.Keygen("host_key"))
	l.Write("hosts_config", "")
	l.Write("ssh_config", fmt.Sprintf(clientConfig, l.dir))
	ssh, _ := exec.LookPath("ssh")
	l.must(os.Chmod(l.Write("bin/ssh", fmt.Sprintf(sshWrapper, l.network.path("net"), ssh, l.path("ssh_config"))), 0o755))
	return l
}

const clientConfig = `Include "%[1]s/hosts_config"
Host *
	User alice
	IdentityFile "%[1]s/user_key"
	IdentityAgent none
	UserKnownHostsFile "%[1]s/known_hosts"
	GlobalKnownHostsFile /dev/null
`

// A server may outlive a test that crashes, and the holder's process id pass to a stranger. So the wrapper makes
// sure of the namespace, or it would dial on this machine's own network. A later -F takes the place of this one.
const sshWrapper = `#!/bin/sh
exec 9<%s
[ /proc/self/fd/9 -ef /proc/self/ns/net ] && { echo "the lab has gone" >&2; exit 255; }
exec nsenter --net=/proc/self/fd/9 %s -o BindInterface=hub -F '%s' "$@"
`

// Path returns the PATH=... with which ssh reaches the lab.
func (l *Lab) Path() string { return "PATH=" + l.path("bin") + ":" + os.Getenv("PATH") }

// Rig returns an installation of charter that reaches the lab. Its commands run in an empty folder, Dir.
func (l *Lab) Rig(binary, site string, env ...string) rig.Rig {
	l.tb.Helper()
	dir := l.tb.TempDir()
	r := rig.New(l.tb, binary, site, append(env, l.Path())...)
	r.Dir = dir
	return r
}

// Write makes a file in the lab's folder, and returns its path.
func (l *Lab) Write(name, text string) string {
	l.tb.Helper()
	l.must(os.MkdirAll(filepath.Dir(l.path(name)), 0o755))
	l.must(os.WriteFile(l.path(name), []byte(text), 0o644))
	return l.path(name)
}

// Config writes an ssh_config whose text takes precedence over the lab's own, and returns its path.
func (l *Lab) Config(name, text string) string {
	return l.Write(name, fmt.Sprintf("%s\nMatch all\nInclude %q\n", text, l.path("ssh_config")))
}

// Keygen makes a key pair in the lab's folder, and returns the public key.
func (l *Lab) Keygen(name string) string {
	l.tb.Helper()
	l.run(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", l.path(name)))
	return l.read(name + ".pub")
}

func (l *Lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *Lab) read(name string) string {
	l.tb.Helper()
	text, err := os.ReadFile(l.path(name))
	l.must(err)
	return string(text)
}

func (l *Lab) ip(in *namespaces, commands ...string) {
	l.tb.Helper()
	cmd := exec.Command("nsenter", "--net="+in.path("net"), "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	l.run(cmd)
}

func (l *Lab) run(cmd *exec.Cmd) string {
	l.tb.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		l.tb.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (l *Lab) must(err error) {
	l.tb.Helper()
	if err != nil {
		l.tb.Fatal(err)
	}
}

// namespaces are held by a shell that lasts as long as its input, and so no longer than this process.
// They have no names that could be left behind.
type namespaces struct {
	holder *exec.Cmd
	input  io.Closer
}

// unshare runs script in new namespaces, and returns when that has succeeded.
func unshare(flags uintptr, script string, args ...string) (*namespaces, error) {
	holder := exec.Command("sh", append([]string{"-ec", "exec 2>&1\n" + script + "\necho ready; exec >&- 2>&-; cat >/dev/null; exit", "sh"}, args...)...)
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags}
	input, err := holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := holder.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	n := &namespaces{holder, input}
	if said, _ := io.ReadAll(output); string(said) != "ready\n" {
		n.end()
		return nil, fmt.Errorf("cannot set up namespaces: %s", said)
	}
	return n, nil
}

func (n *namespaces) pid() string             { return strconv.Itoa(n.holder.Process.Pid) }
func (n *namespaces) path(kind string) string { return "/proc/" + n.pid() + "/ns/" + kind }

// end returns once the holder has gone, and with it every process of its PID namespace.
func (n *namespaces) end() {
	n.input.Close()
	_ = n.holder.Wait() // how it ended does not matter
}
