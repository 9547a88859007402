package lab

import (
	_ "embed" // for the script
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

//go:embed boot.sh
var bootScript string

const aliceID = "4242"

const passwd = `root:*:0:0::/root:/bin/sh
sshd:*:101:65534::/run/sshd:/usr/sbin/nologin
alice:*:` + aliceID + `:65534::/home/alice:/bin/bash
`

const serverConfig = `Port 22
Port 2222
HostKey /home/sshd/host_key
AuthorizedKeysFile /home/sshd/authorized_keys
AllowUsers alice
UsePAM no
StrictModes no
MaxStartups 100
`

// Spec is how a host differs from a plain one.
type Spec struct {
	Disk      int64         // if set, alice's home holds only this many bytes, and does not survive a reboot
	RoundTrip time.Duration // of the link to it, when it is called by its name
	Rate      int           // bytes a second each way, likewise; zero for no limit
	SSHD      string        // lines to add to its sshd_config
}

// Host is one machine of a lab. Its sshd listens on the ports 22 and 2222.
type Host struct {
	Name    string // node1, node2 and so on: an alias in the lab's ssh_config
	Address string

	lab    *Lab
	spec   Spec
	number int
	system *namespaces // nil while it is switched off
}

// Add boots a new host.
func (l *Lab) Add(spec Spec) *Host {
	l.tb.Helper()
	l.hosts++
	h := &Host{Name: fmt.Sprint("node", l.hosts), Address: fmt.Sprint(subnet, l.hosts+1), lab: l, spec: spec, number: l.hosts}
	l.Write(h.Name+"/sshd/passwd", passwd)
	l.Write(h.Name+"/sshd/config", serverConfig+spec.SSHD)
	l.Write(h.Name+"/sshd/authorized_keys", l.read("user_key.pub"))
	l.must(os.Chmod(l.Write(h.Name+"/sshd/host_key", l.read("host_key")), 0o600))
	l.must(os.Mkdir(l.path(h.Name+"/alice"), 0o755))

	address, port := h.Address, 22
	if spec.RoundTrip > 0 || spec.Rate > 0 {
		address, port = gateway, l.slowLinkTo(h.Address+":22", spec)
	}
	l.Write("hosts_config", l.read("hosts_config")+fmt.Sprintf("Host %s\n\tHostName %s\n\tPort %d\n", h.Name, address, port))
	h.PowerOn()
	l.tb.Cleanup(h.PowerOff)
	return h
}

// PowerOn boots a host that is off. It has a new boot id, and its files.
func (h *Host) PowerOn() {
	l := h.lab
	l.tb.Helper()
	const own = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS
	var err error
	h.system, err = unshare(own, bootScript, h.Name, l.path(h.Name), l.Shared, os.TempDir(), fmt.Sprint(h.spec.Disk))
	l.must(err)
	l.ip(l.network,
		fmt.Sprintf("link add name %s type veth peer name eth0 address 02:00:00:00:00:%02x netns %s", h.Name, h.number, h.system.pid()),
		"link set "+h.Name+" master hub up")
	l.ip(h.system, "address add "+h.Address+"/24 dev eth0", "link set eth0 up")
}

// PowerOff ends all of a host's processes at once. Nobody on the network is told.
func (h *Host) PowerOff() {
	if h.system != nil {
		h.lab.ip(h.lab.network, "link delete "+h.Name)
		h.system.end()
		h.system = nil
	}
}

// Unplug drops every packet to and from the host, until Plug.
func (h *Host) Unplug() { h.lab.ip(h.lab.network, "link set "+h.Name+" nomaster") }

// Plug undoes Unplug.
func (h *Host) Plug() { h.lab.ip(h.lab.network, "link set "+h.Name+" master hub") }

// Home returns the path under which this machine sees a file in alice's home.
func (h *Host) Home(name string) string {
	return filepath.Join("/proc", h.system.pid(), "root/home/alice", name)
}

// Shell runs a script as alice, even on a host that is unplugged, and returns its output. It sees, and can
// signal, only the host's processes.
func (h *Host) Shell(script string) string {
	h.lab.tb.Helper()
	cmd := exec.Command("nsenter", "--target", h.system.pid(), "--mount", "--pid", "--net", "--uts",
		"--setuid", aliceID, "--setgid", "65534", "sh", "-ec", "cd; "+script)
	cmd.Env = []string{"HOME=/home/alice", "PATH=/usr/bin:/bin"}
	return h.lab.run(cmd)
}

// Received returns how many bytes have reached the host since it booted.
func (h *Host) Received() int64 { return int64(h.traffic().RxBytes) }

// Sent returns how many bytes have left it.
func (h *Host) Sent() int64 { return int64(h.traffic().TxBytes) }

func (h *Host) traffic() procfs.NetDevLine {
	h.lab.tb.Helper()
	holder, err := procfs.NewProc(h.system.holder.Process.Pid)
	h.lab.must(err)
	devices, err := holder.NetDev()
	h.lab.must(err)
	return devices["eth0"]
}

// Logins returns how many connections the host has ever let in.
func (h *Host) Logins() int {
	return strings.Count(h.lab.read(h.Name+"/sshd/log"), "Accepted publickey")
}
