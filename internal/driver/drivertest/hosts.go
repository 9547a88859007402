package drivertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"charter/internal/cargo"
	"charter/internal/driver"
	"charter/internal/driver/depot"
	"charter/internal/home"
	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/sshlink"
	"charter/internal/unit"
)

// The numbers of the hosts of a rig with SSH hosts. Those from Here to X are this machine.
const (
	Here = 0
	X    = 3
	Y    = 4
)

// standInSSH runs the command on this machine.
const standInSSH = `#!/bin/sh
[ "$1" = -O ] && exit 255
for command; do :; done
exec sh -c "$command"
`

// Network is the SSH hosts of a rig. Each has a home and processes of its own, on this machine.
type Network struct {
	Pool *site.Pool
	Bin  string // first on the hosts' PATH

	mu       sync.Mutex
	cut      map[string]bool
	links    map[string]driver.Link
	finished []job.ID
}

// NewWithHosts returns a rig that also has two SSH hosts, x and y, with two GPUs each. Adjust is called
// before the driver is opened, and may be nil.
func NewWithHosts(t testing.TB, adjust func(*Rig)) *Rig {
	n := &Network{Bin: t.TempDir(), cut: map[string]bool{}, links: map[string]driver.Link{}}
	t.Setenv("PATH", n.Bin+":"+os.Getenv("PATH"))
	t.Setenv("HOME", t.TempDir())
	r := unopened(t)
	r.Network = n
	r.Install("ssh", standInSSH)
	r.Site.Pools = append(r.Site.Pools, site.Pool{
		Name: "lab", Driver: site.SSHDriver, Size: r.Site.Pools[0].Size, Hosts: ranges.Range{Low: X, High: Y + 1},
		SSH: site.SSH{Folder: t.TempDir()},
	})
	r.Site.Hosts, n.Pool = append(r.Site.Hosts, site.Host{Name: "x", Pool: 1}, site.Host{Name: "y", Pool: 1}), &r.Site.Pools[1]
	if adjust != nil {
		adjust(r)
	}
	r.begin()
	return r
}

// Install puts a script on the hosts' PATH.
func (r *Rig) Install(name, script string) {
	r.must(os.WriteFile(filepath.Join(r.Bin, name), []byte(script), 0o700))
}

func (n *Network) dial(ctx context.Context, host sshlink.Host, args ...string) (driver.Link, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cut[host.Name] {
		return nil, errors.New("no route to host")
	}
	// A dial that is cut short may leave a runner that waits long for its server.
	link, err := driver.DialSSH(context.WithoutCancel(ctx), host, args...)
	n.links[host.Name] = link
	return link, err
}

// Cut ends the link to a host, and lets no new one be made until Mend.
func (r *Rig) Cut(host int) {
	n, name := r.Network, r.Site.Hosts[host].Name
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cut[name] = true; n.links[name] != nil {
		n.links[name].Close()
	}
}

// Mend lets every host be reached again.
func (n *Network) Mend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cut)
}

// Finish has a job count as finished when the driver asks.
func (n *Network) Finish(id job.ID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finished = append(n.finished, id)
}

func (n *Network) whichFinished(_ context.Context, ids []job.ID) ([]job.ID, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(ids, func(id job.ID) bool { return !slices.Contains(n.finished, id) }), nil
}

// HomeOf returns the home of a host's runner, which is empty if the host has never been reached.
func (r *Rig) HomeOf(host int) string {
	if host < X {
		return r.Home
	}
	homes, _ := filepath.Glob(filepath.Join(r.Pool.SSH.Folder, "*-"+r.Site.Hosts[host].Name))
	return strings.Join(homes, "")
}

// Away is Script for a job that takes the rig's folder, as it is now, to some hosts. The script has that
// folder itself as $SYNC, where "await FILE" looks too.
func (r *Rig) Away(script string, hosts ...int) *Work {
	w := r.Command("sh", "-c", awayPrelude+script)
	listing, err := cargo.List(r.T.Context(), r.Dir, cargo.Choice{Limit: 1 << 30})
	r.must(err)
	snapshot, err := listing.Snapshot(r.T.Context())
	r.must(err)
	store := r.serverStore()
	defer store.Close()
	r.must(store.Push(r.T.Context(), snapshot, snapshot.ID, nil))
	w.Spec.Env = append(w.Spec.Env, "SYNC="+r.Dir)
	w.Spec.Cargo = &job.Cargo{Manifest: snapshot.ID.String(), Env: []string{"SYNC", "TOOL"}}
	w.Grant.Hosts = ranges.Of(hosts...)
	return w
}

const awayPrelude = `await() { while [ ! -e "$SYNC/$1" ]; do sleep 0.01; done; }; `

// Again returns a new grant of the same job and step, for some tasks on some hosts.
func (r *Rig) Again(w *Work, task job.Task, hosts ...int) *Work {
	r.lastGrant++
	next := *w
	next.Grant.ID, next.Grant.Hosts, next.Grant.Tasks = r.lastGrant, ranges.Of(hosts...), []job.Task{task}
	return &next
}

// Store returns the server's cargo store.
func (r *Rig) Store() *cargo.Store {
	store, err := cargo.Open(home.Dir(r.Home).Cargo())
	r.must(err)
	return store
}

func (r *Rig) serverStore() *depot.Client {
	client, err := depot.Connect(depot.New(r.Home, r.Store(), nil))
	r.must(err)
	return client
}

// Outputs returns those of a job that the server has, as in "out/a=1 out/b=2".
func (r *Rig) Outputs(w *Work) string {
	store := r.Store()
	outputs, err := store.Merged(w.Grant.Job.OutputsHold())
	r.must(err)
	id, err := store.Save(outputs)
	r.must(err)
	folder, err := store.OpenFolder(r.T.TempDir(), "boot")
	r.must(err)
	r.must(folder.Checkout(r.T.Context(), id))
	var files []string
	for _, e := range outputs {
		if text, err := os.ReadFile(filepath.Join(folder.Path(), e.Path)); err == nil {
			files = append(files, fmt.Sprintf("%s=%s", e.Path, strings.TrimSpace(string(text))))
		}
	}
	return strings.Join(files, " ")
}

// RunnerOf returns the process id of the latest runner of a host, or zero.
func (r *Rig) RunnerOf(host int) int {
	text, _ := os.ReadFile(filepath.Join(r.HomeOf(host), "runner", "lock"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Now returns the time by the driver's clock.
func (r *Rig) Now() unit.Time { return unit.FromTime(r.clock()) }

func (r *Rig) clock() time.Time { return time.Now().Add(r.Skew) }

func (r *Rig) must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}
