package site_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"charter/internal/site"
	"charter/internal/unit"
)

var (
	served = site.Options{
		Probe: func() (unit.Resources, string) {
			return unit.Resources{CPUs: 8 * unit.CPU, Memory: 16 * unit.GiB, GPUs: 2}, "T4"
		},
		CheckPolicy: func(_, name string) error {
			if name != "easy" {
				return errors.New("no such policy")
			}
			return nil
		},
	}
	simulated = site.Options{Simulated: true}
)

func parse(t testing.TB, text string, opts site.Options) *site.Site {
	t.Helper()
	s, err := site.Parse("site.yaml", []byte(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func describePools(s *site.Site) string {
	var lines []string
	for _, pool := range s.Pools {
		line := fmt.Appendf(nil, "%s %s: %v %s", pool.Name, pool.Driver, pool.Size, pool.GPUType)
		if pool.Exclusive {
			line = append(line, " exclusive"...)
		}
		for _, host := range s.Hosts[pool.Hosts.Low:pool.Hosts.High] {
			line = append(line, " @"+host.Name...)
		}
		lines = append(lines, strings.Join(strings.Fields(string(line)), " "))
	}
	return strings.Join(lines, "; ")
}

func TestPools(t *testing.T) {
	for _, c := range []struct {
		opts       site.Options
		text, want string
	}{
		{served, "", "local local: 8 CPUs, 16GiB, 2 GPUs T4 @localhost"},
		{served, "pools:\n  me:\n", "me local: 8 CPUs, 16GiB, 2 GPUs T4 @localhost"},
		{served, "pools: {me: {cpus: 0.5, gpus: 0}}", "me local: 0.5 CPUs, 16GiB @localhost"},
		{served, "pools: {me: {gpus: 1, hosts: box}}", "me local: 8 CPUs, 16GiB, 1 GPU T4 @box"},
		{served, "pools: {me: {hosts: 2}}", "me local: 4 CPUs, 8GiB, 1 GPU T4 @me-0 @me-1"},
		{served, "pools: {me: {hosts: [a, b, c], memory: 1G}}", "me local: 2.666 CPUs, 1GiB @a @b @c"},
		{simulated, "pools:\n  z: {hosts: 1}\n  a:\n    driver: ssh\n    hosts: [n]\n    gpus: V100:4\n",
			"z local: 1 CPU, 1024TiB @z-0; a ssh: 1 CPU, 1024TiB, 4 GPUs V100 @n"},
		{simulated, `{"pools": {"lab": {"hosts": 2, "cpus": 1, "memory": "1GiB", "exclusive": true}}}`,
			"lab local: 1 CPU, 1GiB exclusive @lab-0 @lab-1"},
	} {
		if got := describePools(parse(t, c.text, c.opts)); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
	if got, want := describePools(site.Uniform(1, unit.Resources{CPUs: unit.CPU})), "cluster local: 1 CPU, 1024TiB exclusive @cluster-0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !reflect.DeepEqual(site.Local(served), parse(t, "", served)) {
		t.Error("an empty file differs from no file")
	}
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		opts       site.Options
		text, want string
	}{
		{served, "", "2s 5s 1s 0s 0s 2d {0s 50} map[]"},
		{simulated, "", "0s 0s 0s 0s 0s 2d {0s 50} map[]"},
		{served, "start: 0.5s", "0.5s 5s 1s 0s 0s 2d {0s 50} map[]"},
		{simulated, "start: 0s", "0s 0s 0s 0s 0s 2d {0s 50} map[]"},
		{simulated, "margin: 2.5%", "0s 0s 0s 0s 0s 2d {0s 25} map[]"},
		{served, "{start: 1s, grace: 1m, stop: 3s, save: 4s, restore: 5s, patience: '1:30:00', margin: 0s, policy: {queue: easy}}",
			"1s 1m 3s 4s 5s 1h30m {0s 0} map[queue:easy]"},
	} {
		s := parse(t, c.text, c.opts)
		if got := fmt.Sprint(s.Start, s.Grace, s.Stop, s.Save, s.Restore, s.Patience, s.Margin, s.Policy); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestCheckpointSettings(t *testing.T) {
	for _, c := range []struct {
		opts                site.Options
		text                string
		saveRate, bandwidth unit.Bytes
		trust               bool
	}{
		{served, "", 0, 0, false},
		{simulated, "", 0, 0, true},
		{served, "{save_rate: 1GiB/s, trust_checkpoints: true}", unit.GiB, 0, true},
		{simulated, "{save_rate: 32MiB/s, bandwidth: 12.5MiB/s, trust_checkpoints: false}", 32 * unit.MiB, 12800 * unit.KiB, false},
	} {
		s := parse(t, c.text, c.opts)
		if s.SaveRate != unit.Rate(c.saveRate) || s.Bandwidth != unit.Rate(c.bandwidth) || s.Trust != c.trust {
			t.Errorf("%q: got %d, %d, %t", c.text, s.SaveRate, s.Bandwidth, s.Trust)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	const pool = "pools:\n  lab:\n    "
	for text, want := range map[string]string{
		"pool: {}":                        `1:1: unknown key "pool"; did you mean "pools"?`,
		"pools:":                          "1:1: pools: no pool",
		"pools: [a]":                      "1:1: pools: expected indented lines",
		"pools: {a/b: {}}":                `1:9: a/b: "a/b" cannot be a name`,
		"pools:\n  a:\n  b:\n":            `3:3: b: there is already a host named "localhost"`,
		"grace: 5":                        `1:1: grace: "5" needs a unit`,
		"start: 499ms":                    "1:1: start: a real task cannot be relied on to start in",
		"save_rate: 32MiB":                `1:1: save_rate: "32MiB" is not a rate`,
		"bandwidth: 1GiB/s":               "1:1: bandwidth: this version can only simulate",
		"trust_checkpoints: 1":            `1:1: trust_checkpoints: "1" is neither`,
		"margin: 100%":                    `1:1: margin: "100%" is not a percentage`,
		"margin: 5":                       `1:1: margin: "5" needs a unit; write 5s, 5m or 5h, or a percentage`,
		"policy:\n  queue: hard":          "2:3: queue: no such policy",
		pool + "cpu: 4":                   `3:5: unknown key "cpu"; did you mean "cpus"?`,
		pool + "cpus:":                    "3:5: cpus: no value",
		pool + "cpus: 1\n    cpus: 2":     "4:5: cpus: already given at site.yaml:3:5",
		pool + "memory: 16":               `3:5: memory: "16" needs a unit`,
		pool + "memory: 0G":               "3:5: memory: a host needs some memory",
		pool + "exclusive: 1":             `3:5: exclusive: "1" is neither`,
		pool + "driver: ec2":              "3:5: driver: this version can only simulate ec2",
		pool + "driver: locl":             `3:5: driver: unknown driver "locl"; did you mean "local"?`,
		pool + "boot: 1m":                 "3:5: boot: only a rented pool takes this",
		pool + "hosts: 1000001":           `3:5: hosts: "1000001" is not a whole number from 1 to 1000000`,
		pool + "hosts: []":                "3:5: hosts: the list is empty",
		pool + "hosts: a, b":              `3:5: hosts: "a, b" cannot be a name`,
		pool + "hosts:\n    - a\n    - a": `5:7: hosts: there is already a host named "a"`,
	} {
		if _, err := site.Parse("site.yaml", []byte(text), served); err == nil || !strings.HasPrefix(err.Error(), "site.yaml:"+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := site.Load(filepath.Join(t.TempDir(), "none.yaml"), served); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestLookups(t *testing.T) {
	parsed := parse(t, "pools: {a: {hosts: 2}, b: {hosts: [x]}}", simulated)
	for _, s := range []*site.Site{parsed, {Pools: parsed.Pools, Hosts: parsed.Hosts}} {
		if got := fmt.Sprint(s.HostNumber("x")) + fmt.Sprint(s.HostNumber("y")); got != "2 true0 false" {
			t.Errorf("hosts: %s", got)
		}
		if got := fmt.Sprint(s.PoolNamed("b")) + fmt.Sprint(s.PoolNamed("x")); got != "1 true0 false" {
			t.Errorf("pools: %s", got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("pools:\n  a: {hosts: 2, cpus: 4, memory: 1G, gpus: 'T4:1'}\n  b: {hosts: [x], driver: ssh}\nmargin: 5%\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := site.Parse("site.yaml", []byte(text), simulated)
		if err != nil {
			return
		}
		for number, host := range s.Hosts {
			pool := s.Pools[host.Pool]
			if found, _ := s.HostNumber(host.Name); found != number || number < pool.Hosts.Low || number >= pool.Hosts.High || pool.Size.CPUs <= 0 {
				t.Fatalf("host %d is %v, in %v", number, host, pool)
			}
		}
	})
}

func BenchmarkParse100000Hosts(b *testing.B) {
	var names strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&names, "\n    - node%d", i)
	}
	for _, c := range [][2]string{{"count", " 100000"}, {"names", names.String()}} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				parse(b, "pools:\n  lab:\n    hosts:"+c[1], simulated)
			}
		})
	}
}
