//go:build linux

package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"charter/e2e/rig"
	"charter/e2e/rig/lab"
)

// campus is hosts that are 20 ms away, and a charter that is connected to them.
type campus struct {
	b     *testing.B
	lab   *lab.Lab
	hosts []*lab.Host
	names []string
	rig   rig.Rig
}

const slotsPerHost = 2

func newCampus(b *testing.B, hosts int, peers ...string) *campus {
	for _, peer := range peers {
		if _, err := exec.LookPath(peer); err != nil {
			b.Skipf("%s is missing", peer)
		}
	}
	c := &campus{b: b, lab: lab.New(b)}
	for range hosts {
		host := c.lab.Add(lab.Spec{RoundTrip: 20 * time.Millisecond})
		c.hosts, c.names = append(c.hosts, host), append(c.names, host.Name)
	}
	c.rig = c.lab.Rig(rig.Build(b), fmt.Sprintf("pools:\n  lab: {driver: ssh, hosts: [%s], cpus: %d, memory: 1G, gpus: 0}\n",
		strings.Join(c.names, ", "), slotsPerHost))
	must(b, c.charter("run", "--nodes", fmt.Sprint(hosts), "--cpus", fmt.Sprint(slotsPerHost), "--", "true"))
	return c
}

func (c *campus) charter(args ...string) error {
	_, err := c.rig.Run(args...)
	return err
}

// sharing is the options with which a peer's ssh uses a connection that is already open, as charter's is.
func (c *campus) sharing() string {
	options := "-o ControlMaster=auto -o ControlPersist=yes -o ControlPath=" + c.b.TempDir() + "/%n"
	for _, name := range c.names {
		must(c.b, c.peer("ssh "+options+" "+name+" true >/dev/null 2>&1"))
		c.b.Cleanup(func() { must(c.b, c.peer("ssh "+options+" -O exit "+name)) })
	}
	return options
}

func (c *campus) peer(script string) error {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = c.rig.Dir, append(os.Environ(), c.lab.Path(), "HOME="+c.lab.Shared)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return nil
}

// fill replaces the user's folder data with new files that do not compress.
func (c *campus) fill(files int, size int64) {
	data := filepath.Join(c.rig.Dir, "data")
	must(c.b, os.RemoveAll(data))
	for i := range files {
		folder := filepath.Join(data, fmt.Sprint(i/200))
		must(c.b, os.MkdirAll(folder, 0o755))
		file, err := os.Create(filepath.Join(folder, fmt.Sprint(i)))
		must(c.b, err)
		_, err = io.CopyN(file, rand.Reader, size)
		must(c.b, err)
		must(c.b, file.Close())
	}
}

// milliseconds starts the clock once earlier writes have reached the disk.
func (c *campus) milliseconds(run func() error) float64 {
	must(c.b, c.peer("sync -f ."))
	start := time.Now()
	must(c.b, run())
	return time.Since(start).Seconds() * 1000
}

// BenchmarkSSHTasks runs 10,000 tasks of true on three hosts, against GNU parallel with --sshlogin and shared
// connections. The target is 0.1. parallel's rate is steady, so it is timed on a twentieth of the tasks.
func BenchmarkSSHTasks(b *testing.B) {
	const tasks, sample = 10_000, 500
	c := newCampus(b, 3, "parallel")
	parallel := fmt.Sprintf("parallel --will-cite -N0 -j%d --ssh 'ssh %s' --sshlogin %s true", slotsPerHost, c.sharing(), strings.Join(c.names, ","))
	timeParallel := func(tasks int) float64 {
		return c.milliseconds(func() error { return c.peer(fmt.Sprint("seq ", tasks, " | ", parallel)) })
	}
	compareMeasures(b, func() float64 {
		return c.milliseconds(func() error { return c.charter("run", "--array", fmt.Sprint("1-", tasks), "--", "true") })
	}, func() float64 {
		startUp := timeParallel(1)
		return startUp + (timeParallel(sample+1)-startUp)*tasks/sample
	})
}

// BenchmarkSSHInput times a whole run of true with an input that the host has never seen, against rsync -a
// of the same files over an open connection. The target is 1.
func BenchmarkSSHInput(b *testing.B) {
	for _, input := range []struct {
		name  string
		files int
		size  int64
	}{{"1GB", 1, 1e9}, {"20000-files", 20_000, 2000}} {
		b.Run(input.name, func(b *testing.B) {
			c := newCampus(b, 1, "rsync")
			rsync, round := "rsync -a -e 'ssh "+c.sharing()+"' data node1:copy", 0
			compareMeasures(b, func() float64 {
				return c.milliseconds(func() error { return c.charter("run", "--input", "data", "--", "true") })
			}, func() float64 { // which goes first
				c.fill(input.files, input.size)
				round++
				return c.milliseconds(func() error { return c.peer(fmt.Sprint(rsync, round)) })
			})
		})
	}
}

// BenchmarkSSHResubmit counts the bytes that reach the host when 100 MB in 2,000 files is submitted again,
// against a second rsync -a. The target is that none of them is content.
func BenchmarkSSHResubmit(b *testing.B) {
	c := newCampus(b, 1, "rsync")
	c.fill(2000, 50_000)
	rsync := "rsync -a -e 'ssh " + c.sharing() + "' data node1:"
	received := func(run func() error) float64 {
		before := c.hosts[0].Received()
		must(b, run())
		return float64(c.hosts[0].Received() - before)
	}
	ours := func() error { return c.charter("run", "--input", "data", "--", "true") }
	theirs := func() error { return c.peer(rsync) }
	first, _ := received(ours), received(theirs)
	var again, baseline []float64
	for b.Loop() {
		again, baseline = append(again, received(ours)), append(baseline, received(theirs))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first, "first-bytes")
	b.ReportMetric(median(again), "bytes")
	b.ReportMetric(median(baseline), "baseline-bytes")
}

// BenchmarkSSHIdle measures the share of a core that a server and its fifty ssh processes take while nothing
// happens. The target is 2%. The baseline is fifty of OpenSSH's own connections with a heartbeat as frequent.
func BenchmarkSSHIdle(b *testing.B) {
	c := newCampus(b, 50)
	plain := c.lab.Rig(c.rig.Binary, "") // only to tell its processes
	for _, name := range c.names {
		ssh := exec.Command("sh", "-c", "exec ssh -N -o ServerAliveInterval=5 "+name)
		ssh.Env = plain.Env()
		must(b, ssh.Start())
		b.Cleanup(func() {
			_ = ssh.Process.Kill()
			_ = ssh.Wait()
		})
	}
	time.Sleep(15 * time.Second) // for them to log in
	var ours, theirs []float64
	for b.Loop() {
		const period = 30 * time.Second
		our, their := cpuTime(b, c.rig), cpuTime(b, plain)
		time.Sleep(period)
		ours = append(ours, 100*float64(cpuTime(b, c.rig)-our)/float64(period))
		theirs = append(theirs, 100*float64(cpuTime(b, plain)-their)/float64(period))
	}
	for _, host := range c.hosts {
		if logins := host.Logins(); logins != 2 {
			b.Errorf("%s has had %d logins, and not one from each", host.Name, logins)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "%core")
	b.ReportMetric(median(theirs), "baseline-%core")
}

// cpuTime sums over threads, since a process's own account moves only in ticks, which would round each ssh to nothing.
func cpuTime(b *testing.B, r rig.Rig) (total time.Duration) {
	processes, err := r.Processes()
	must(b, err)
	for pid := range processes {
		threads, err := procfs.AllThreads(pid)
		must(b, err)
		for _, thread := range threads {
			account, err := thread.Schedstat()
			must(b, err)
			total += time.Duration(account.RunningNanoseconds)
		}
	}
	return total
}
