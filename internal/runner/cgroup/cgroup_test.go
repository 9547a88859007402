package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"charter/internal/unit"
)

// standIn makes plain files in the shape of a cgroup hierarchy. It shows what is read and written,
// and nothing of what a kernel makes of that.
func standIn(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func expectFile(t *testing.T, dir, file, want string) {
	t.Helper()
	if got := strings.Join(words(dir, file), " "); got != want {
		t.Errorf("%s holds %q, want %q", file, got, want)
	}
}

func TestLocate(t *testing.T) {
	got := locate(
		[]procfs.Cgroup{
			{HierarchyID: 2, Controllers: []string{"cpu", "cpuacct"}, Path: "/docker/abc/inner"},
			{HierarchyID: 1, Controllers: []string{"memory"}, Path: "/elsewhere"},
			{Path: "/user.slice"},
		},
		[]*procfs.MountInfo{
			{FSType: "cgroup", Root: "/docker/abc", MountPoint: "/cg/cpu", SuperOptions: map[string]string{"cpu": "", "cpuacct": ""}},
			{FSType: "cgroup", Root: "/docker/abc", MountPoint: "/cg/memory", SuperOptions: map[string]string{"memory": ""}},
			{FSType: "cgroup2", Root: "/", MountPoint: "/cg/unified"},
			{FSType: "ext4", Root: "/", MountPoint: "/"},
		})
	want := membership{unified: position{"/cg/unified", "/cg/unified/user.slice"}, cpu: position{"/cg/cpu", "/cg/cpu/inner"}}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBoundTakesTheTightestAncestor(t *testing.T) {
	root := standIn(t, map[string]string{
		"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000",
		"a/memory.max": "max", "a/b/memory.max": "4096",
		"cpu.cfs_quota_us": "25000", "cpu.cfs_period_us": "10000",
		"a/b/cpu.cfs_quota_us": "-1", "a/b/cpu.cfs_period_us": "100000",
		"a/memory.limit_in_bytes": "8192", "a/b/memory.limit_in_bytes": "9223372036854771712",
	})
	at := position{root, filepath.Join(root, "a", "b")}
	machine := unit.Resources{CPUs: 8 * unit.CPU, Memory: unit.GiB}
	for m, want := range map[membership]unit.Resources{
		{}:                    machine,
		{unified: at}:         {CPUs: 1500, Memory: 4096},
		{cpu: at, memory: at}: {CPUs: 2500, Memory: 8192},
	} {
		if got := m.bound(machine); got != want {
			t.Errorf("%+v: got %+v, want %+v", m, got, want)
		}
	}
}

func TestClaimInVersion2(t *testing.T) {
	self := strconv.Itoa(os.Getpid())
	for name, c := range map[string]struct {
		in, procs, controllers, enabled string
		moved, written, noCPU, noMemory string
	}{
		"alone":             {procs: self, controllers: "memory", moved: self, written: "+memory", noCPU: "not delegated"},
		"with a shell":      {procs: "1 " + self, controllers: "cpu memory", noCPU: "other processes", noMemory: "systemd-run"},
		"after the server":  {in: leaf, controllers: "cpu memory", enabled: "cpu memory", written: "cpu memory"},
		"in the root group": {procs: "1 " + self, controllers: "cpu memory", enabled: "memory", written: "memory", noCPU: "other processes"},
	} {
		t.Run(name, func(t *testing.T) {
			root := standIn(t, map[string]string{
				"cgroup.procs": c.procs, "cgroup.controllers": c.controllers, "cgroup.subtree_control": c.enabled, leaf + "/cgroup.procs": "",
			})
			p := membership{unified: position{root, filepath.Join(root, c.in)}}.survey(func(string) error { return nil }).claim()
			check := func(dir string, err error, want string) {
				if want == "" && (dir != root || err != nil) || want != "" && (dir != "" || !strings.Contains(err.Error(), want)) {
					t.Errorf("got %q and %v, want %q", dir, err, want)
				}
			}
			check(p.CPU, p.NoCPU, c.noCPU)
			check(p.Memory, p.NoMemory, c.noMemory)
			expectFile(t, root, leaf+"/cgroup.procs", c.moved)
			expectFile(t, root, "cgroup.subtree_control", c.written)
		})
	}
}

func TestCellInVersion2(t *testing.T) {
	dir := standIn(t, map[string]string{
		"cpu.max": "", "memory.max": "", "memory.swap.max": "",
		"memory.stat": "anon 100\nfile 5000\nfile_mapped 20\nshmem 0\n", "memory.events": "oom 3\noom_kill 1\n",
	})
	cell := Cell{group: Group{dir, dir, dir}}
	if err := cell.Limit(unit.Resources{CPUs: 2500, Memory: unit.GiB}); err != nil {
		t.Fatal(err)
	}
	expectFile(t, dir, "cpu.max", "250000 100000")
	expectFile(t, dir, "memory.max", "1073741824")
	expectFile(t, dir, "memory.swap.max", "0")

	if err := cell.Limit(unit.Resources{CPUs: 1}); err != nil {
		t.Fatal(err)
	}
	expectFile(t, dir, "cpu.max", "1000 100000")
	expectFile(t, dir, "memory.max", "max")
	expectFile(t, dir, "memory.swap.max", "max")

	if got := cell.Resident(); got != 120 {
		t.Errorf("%d bytes are resident", got)
	}
	if first, second := cell.RanOutOfMemory(), cell.RanOutOfMemory(); !first || second {
		t.Errorf("one kill was reported as %v, then %v", first, second)
	}
}
