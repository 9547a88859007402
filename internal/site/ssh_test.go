package site_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"charter/internal/site"
	"charter/internal/unit"
)

func TestAnSSHPoolsPathsAreRelativeToTheFile(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	found := unit.Resources{CPUs: 8 * unit.CPU, Memory: 32 * unit.GiB, GPUs: 2}
	s, err := site.Parse("/etc/charter/site.yaml", []byte(`
pools:
  lab:
    hosts: [gpu1, alice@gpu2:2222, "[fd00::1]:22"]
    ssh_config: ssh/config
    runner: ~/bin
    store: ../store
    shared: [/data/, nfs]
    folder: scratch/charter
    cpus: 4
    driver: ssh
`), site.Options{ProbeHosts: func(*site.Pool, []string) (unit.Resources, string) { return found, "T4" }})
	if err != nil {
		t.Fatal(err)
	}
	want := site.SSH{Config: "/etc/charter/ssh/config", Runner: "/home/me/bin", Store: "/etc/store",
		Shared: []string{"/data", "/etc/charter/nfs"}, Folder: "scratch/charter"}
	found.CPUs = 4 * unit.CPU
	if pool := s.Pools[0]; !reflect.DeepEqual(pool.SSH, want) || pool.Size != found || pool.GPUType != "T4" || s.Hosts[1].Name != "alice@gpu2:2222" {
		t.Errorf("got %+v with %v", pool, s.Hosts)
	}
}

func TestBadSSHPools(t *testing.T) {
	for settings, want := range map[string]string{
		"driver: ssh, hosts: 3":                     "1:26: hosts: SSH hosts need names",
		"driver: ssh, hosts: [a, -oProxyCommand=x]": `1:37: hosts: "-oProxyCommand=x" cannot be an SSH host`,
		"driver: ssh, hosts: a, folder: '~/'":       "folder: charter needs a folder to itself",
		"driver: ssh, hosts: a, shared: [/a, '']":   "shared: expected a path",
		"driver: ssh, hosts: a, sshconfig: x":       "ssh_config",
		"hosts: a, runner: x":                       "runner: only a pool with driver ssh",
		"hosts: [a:22]":                             "cannot be a name",
	} {
		_, err := site.Parse("site.yaml", []byte("pools: {p: {"+settings+"}}"), site.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

func TestAddresses(t *testing.T) {
	for name, want := range map[string]site.Address{
		"gpu1":                {Host: "gpu1"},
		"10.0.0.7:2222":       {Host: "10.0.0.7", Port: "2222"},
		"a.b@uni.edu@gpu-2":   {User: "a.b@uni.edu", Host: "gpu-2"},
		"alice@[fd00::1]:222": {User: "alice", Host: "fd00::1", Port: "222"},
	} {
		if got, err := site.ParseAddress(name); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "-p", "-l@a", "a@-b", "a b", "a;b", "$(a)", "a\n", "a:", "a:0", "a:65536", "a/b", "@a", "::1"} {
		if got, err := site.ParseAddress(name); err == nil {
			t.Errorf("%q was read as %+v", name, got)
		}
	}
}

func TestAddHostOnlyInserts(t *testing.T) {
	pool := &site.Pool{Name: "lab", Size: unit.Resources{CPUs: 2 * unit.CPU, Memory: unit.GiB, GPUs: 1}, GPUType: "T4", SSH: site.SSH{Config: "/my config"}}
	const lab = "  lab:\n    driver: ssh\n    hosts: [me@b:22]\n    cpus: 2\n    memory: 1GiB\n    gpus: \"T4:1\"\n    ssh_config: \"/my config\"\n"

	// Each case is the text afterwards, with what is new between « and ».
	for _, marked := range []string{
		"pools:\n  lab: {driver: ssh, hosts: [å, a«, me@b:22»]} # mine\n",
		"pools:\n  lab:\n    driver: ssh\n    hosts: [\n      'a'«, me@b:22», # fast\n    ]\n",
		"pools:\r\n  lab:\r\n    hosts:\r\n    - a # fast\r\n«    - me@b:22\r\n»    driver: ssh\r\n",
		"pools:\n  lab:\n    hosts: «[»host«, me@b:22]» # host\n    driver: ssh\n",
		"pools:\n  local:\n    cpus: 1\n    # memory: 1G\n«" + lab + "»\n# why\ngrace: 1s\n",
		"grace: 1s\n«pools:\n  local: {} # this machine\n" + lab + "»",
	} {
		before := regexp.MustCompile("«[^»]*»").ReplaceAllString(marked, "")
		want := strings.NewReplacer("«", "", "»", "").Replace(marked)
		if got, err := site.AddHost("site.yaml", []byte(before), pool, "me@b:22"); string(got) != want || err != nil {
			t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}

	_, err := site.AddHost("site.yaml", []byte(`{"pools": {"a": {}}}`), pool, "b")
	if err == nil || !strings.Contains(err.Error(), "by hand: lab: {driver: ssh, hosts: [b], cpus: 2") {
		t.Errorf("a layout that it cannot edit gave %v", err)
	}
}
