package site_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/internal/site"
	"charter/internal/unit"
)

const (
	catalogHeader = "InstanceType,vCPUs,MemoryGiB,Price"
	oneType       = catalogHeader + "\nelm,2,8,0.1\n"
)

// loadCloud reads a site of one rented pool with more settings, given the texts of c.csv and perhaps s.csv.
func loadCloud(t testing.TB, opts site.Options, settings string, tables ...string) (*site.Site, error) {
	t.Helper()
	dir := t.TempDir()
	for i, text := range tables {
		if err := os.WriteFile(filepath.Join(dir, []string{"c.csv", "s.csv"}[i]), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text := "pools:\n  sky:\n    catalog: c.csv\n    " + strings.ReplaceAll(settings, "\n", "\n    ")
	return site.Parse(filepath.Join(dir, "site.yaml"), []byte(text), opts)
}

// describeTypes gives each type on a line, and then each note without its file.
func describeTypes(s *site.Site) string {
	var lines []string
	for _, t := range s.Clouds[0].Types {
		line := fmt.Sprint(t.Name, ": ", t.Size, " ", t.GPUType, " ", t.Arch, " ", t.Tariff.Hourly)
		if t.Speeds != nil {
			line += fmt.Sprint(" ", t.Speeds)
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, note := range s.Notes {
		_, note, _ = strings.Cut(note, ".csv: ")
		lines = append(lines, note)
	}
	return strings.Join(lines, "\n")
}

func TestCloudSettings(t *testing.T) {
	for _, c := range []struct {
		opts           site.Options
		settings, want string
	}{
		{simulated, "", "[local] 0s 0s {20 0 0} 8GiB {$0.10 0.001s 0s}"},
		{simulated, "driver: ec2\ndisk: {size: 1TiB}", "[ec2] 0s 0s {20 0 0} 8GiB {$0.10 0.001s 0s}"},
		// 30GiB at $0.16 over 672 hours is $0.007143, and 92.5% of 8192MiB less 512MiB is 7065.6MiB.
		{served, "driver: none", "[] 3m 1m {20 0 0} 7065MiB {$0.112143 1s 1m}"},
		{served, "driver: local\nmarkets: [on-demand]\nboot: 5s\nstop: 0s\nmax_machines: 3\nmax_cpus: 64\nmax_gpus: 2\n" +
			"billing: {unit: 1h, minimum: 0s, refund_reclaimed: true}\ndisk: {size: 672GiB, price: $0.05}\naddress: {price: 0}\nsystem_memory: 1G + 25%",
			"[local] 5s 0s {3 64 2} 5GiB {$0.15 1h 0s}"},
		{simulated, "system_memory: 50%\naddress: {price: 0.0000001}", "[local] 0s 0s {20 0 0} 4GiB {$0.100001 0.001s 0s}"},
		{simulated, "system_memory: 1GiB", "[local] 0s 0s {20 0 0} 7GiB {$0.10 0.001s 0s}"},
	} {
		s, err := loadCloud(t, c.opts, c.settings, oneType)
		if err != nil {
			t.Fatal(err)
		}
		cloud, elm := s.Clouds[0], s.Clouds[0].TypeNamed("elm")
		got := fmt.Sprintf("[%s] %v %v %v %v %v", cloud.Driver, cloud.Boot, cloud.Stop, cloud.Quota, elm.Size.Memory, elm.Tariff)
		if got != c.want || len(s.Pools)+len(s.Hosts) > 0 {
			t.Errorf("%q: got %s and %d hosts, want %s and none", c.settings, got, len(s.Hosts), c.want)
		}
	}
}

const zonedCatalog = `Region,Price,InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,Arch,Zone
north,0.10,elm,,,2.0,8.0,x86_64,a
north,0.12,elm,,,2.0,7.5,,b
north,0.11,elm,,,2.0,8.0,x86_64,c
south,0.50,elm,,,2.0,8.0,x86_64,a
North,2.5,oak,Z9,2.0,8,1.69921875,aarch64,a
north,5e-2,ash,,0,0.25,1,i386,a
`

func TestCatalogs(t *testing.T) {
	const gpuHeader = catalogHeader + ",AcceleratorName,AcceleratorCount,Arch\nelm,2,8,0.1,NA,NA,NA\n"
	const elm = "elm: 2 CPUs, 8GiB $0.10"
	for _, c := range []struct{ settings, catalog, want string }{
		{"region: NORTH", zonedCatalog, "ash: 0.25 CPUs, 1GiB amd64 $0.05\nelm: 2 CPUs, 7.5GiB amd64 $0.12\noak: 8 CPUs, 1740MiB, 2 GPUs Z9 arm64 $2.50"},
		{"region: south", zonedCatalog, "elm: 2 CPUs, 8GiB amd64 $0.50"},
		{"region: north\ntypes: [A*, oak]\nmax_gpus: 0", zonedCatalog, "ash: 0.25 CPUs, 1GiB amd64 $0.05"},
		{"region: anywhere", oneType, elm},
		{"", "\ufeffPrices, May\r\n\r\n instancetype ;VCPUS;memorygib;price\r\n;;;\r\nelm;2;8;$0.10\r\n", elm},
		{"", catalogHeader + ",Generation\nelm,2,8,0.1,V1,V2\n", elm},
		{"", oneType + "a,2,8,\nb,2,8,0.0\nc,2,8,-1\nd,2,8,NaN\ne,2,8,-$0.1\n", elm + "\n5 rows left out: the price is blank, zero or negative (first on line 3)"},
		{"", oneType + "Total,2,8,0.1\n", elm + "\n1 row left out: a spreadsheet's sums (line 3)"},
		{"system_memory: 1GiB", oneType + "a,1,1,0.1\n", "elm: 2 CPUs, 7GiB $0.10\n1 row left out: no memory beyond the system's share (line 3)"},
		{"", gpuHeader + ",,,1,Z9,1,\n", elm + "\n1 row left out: no type or no CPUs, as for an accelerator alone (line 3)"},
		{"", gpuHeader + "a,2,8,1,Z9,0.125,\nb,2,8,1,Z9,0,\n", elm + "\n2 rows left out: less than a whole GPU (first on line 3)"},
		{"", gpuHeader + "a,2,8,1,,1,\n", elm + "\n1 row left out: GPUs of no named type (line 3)"},
		{"", gpuHeader + "a2-highgpu-1g,2,8,1,,,\ng2-standard-4,2,8,1,,,\n",
			elm + "\n2 rows left out: the price lacks the GPUs that come with the type (first on line 3)"},
		{"", gpuHeader + "a,2,8,1,,,arm64_mac\nmac2-m2.metal,2,8,1,,,\n", elm + "\n2 rows left out: not a Linux machine on amd64 or arm64 (first on line 3)"},
	} {
		if s, err := loadCloud(t, simulated, c.settings, c.catalog); err != nil {
			t.Errorf("%q: %v", c.catalog, err)
		} else if got := describeTypes(s); got != c.want {
			t.Errorf("%q with %q:\ngot  %s\nwant %s", c.catalog, c.settings, got, c.want)
		}
	}
}

func TestNamesTellTheKind(t *testing.T) {
	for want, names := range map[string]string{
		"amd64 false": "m7i-flex.large g4dn.metal c7i.metal-24xl u-6tb1.112xlarge trn1.2xlarge p6-b200.48xlarge " +
			"Standard_D4s_v5 Standard_E16-4ads_v5 Standard_NP10s Standard_HB120rs_v3 n2d-highmem-4 e2-standard-2 t2d-standard-1 VM.Standard.E4.Flex",
		"arm64 false": "a1.large c6gn.xlarge g5g.metal im4gn.large p6e-gb200.36xlarge " +
			"Standard_D4plds_v5 Standard_ND128isr_NDR_GB200_v6 t2a-standard-1 c4a-highcpu-8 VM.Standard.A1.Flex",
		"amd64 true": "t2.micro T3A.LARGE Standard_B2ms e2-medium f1-micro",
		"arm64 true": "t4g.nano Standard_B2pts_v2",
		" false":     "elm gpu_1x_a10 s-2vcpu-4gb",
	} {
		s, err := loadCloud(t, site.Options{}, "", catalogHeader+"\n"+strings.ReplaceAll(names+" ", " ", ",1,8,1\n"))
		if err != nil {
			t.Fatal(err)
		}
		for name := range strings.FieldsSeq(names) {
			if got := s.Clouds[0].TypeNamed(name); got == nil || fmt.Sprint(got.Arch, " ", got.Burstable) != want {
				t.Errorf("%s: got %+v, want %s", name, got, want)
			}
		}
	}
	if s, err := loadCloud(t, simulated, "", catalogHeader+"\na1.large,1,1,1\n"); err != nil || s.Clouds[0].Types[0].Arch != "" || len(s.Notes) != 1 {
		t.Errorf("a simulation goes by a name, or does not say that it does not: %v", err)
	}
	s, err := loadCloud(t, simulated, "", catalogHeader+",Arch,Burstable\nt3.nano,1,1,1,arm64,no\n")
	if err != nil || s.Clouds[0].Types[0].Arch != "arm64" || s.Clouds[0].Types[0].Burstable {
		t.Errorf("a name overrode its columns: %+v, %v", s, err)
	}
}

func TestSpeeds(t *testing.T) {
	s, err := loadCloud(t, simulated, "speeds: s.csv\ntypes: elm", oneType+"oak,4,8,0.2\n",
		"factor,basis,InstanceType,Profile\n0.89,\"a, b\",ELM,CPU\n2,,elm,io\n2.0,,elm,io\n3,,oak,io\n4,,yew,io\n")
	if err != nil {
		t.Fatal(err)
	}
	const want = "elm: 2 CPUs, 8GiB $0.10 map[cpu:890000 io:2000000]\n1 row left out: the catalog has no such type (line 6)"
	if got := describeTypes(s); got != want || len(s.Files) != 2 {
		t.Errorf("got %s from %v", got, s.Files)
	}
}

func TestCloudErrorsNameThePlace(t *testing.T) {
	const speeds = "profile,InstanceType,factor\n"
	for _, c := range []struct{ settings, catalog, speeds, want string }{
		{"markets: [on-demand, spot]", oneType, "", "site.yaml:4:5: markets: a spot market needs its history"},
		{"spot: {trace: t.csv}", oneType, "", "site.yaml:4:12: trace: there is no file"},
		{"markets: []", oneType, "", "site.yaml:4:5: markets: the list is empty"},
		{"driver: ec2", oneType, "", "site.yaml:4:5: driver: this version can only simulate ec2"},
		{"driver: ssh", oneType, "", `site.yaml:4:5: driver: "ssh" is not a driver that rents`},
		{"hosts: 2", oneType, "", "site.yaml:4:5: hosts: a pool with a catalog rents its machines"},
		{"max_machine: 2", oneType, "", `site.yaml:4:5: unknown key "max_machine"; did you mean "max_machines"?`},
		{"max_machines: 0", oneType, "", `site.yaml:4:5: max_machines: "0" is not a whole number from 1 to 10000`},
		{"billing: {unit: 0s}", oneType, "", "site.yaml:4:15: unit: time cannot be charged"},
		{"billing: 1h", oneType, "", "site.yaml:4:5: billing: expected indented lines"},
		{"disk: {price: -1}", oneType, "", `site.yaml:4:12: price: "-1" is not a number`},
		{"system_memory: 512", oneType, "", `site.yaml:4:5: system_memory: "512" needs a unit`},
		{"types: [elm, oak]", oneType, "", `site.yaml:4:18: types: no type of the catalog, in this region, matches "oak"`},
		{"types: 'e[l'", oneType, "", `site.yaml:4:5: types: "e[l" is not a pattern`},
		{"", zonedCatalog, "", "site.yaml:3:5: catalog: it has several regions; give the pool a region, one of north, south"},
		{"region: nort", zonedCatalog, "", `site.yaml:4:5: region: the catalog has no region "nort"; did you mean "north"?`},
		{"", catalogHeader + "\nelm,2,8,0\n", "", "site.yaml:3:5: catalog: no type is left to rent; 1 row left out: the price is"},
		{"", "InstanceType,vCPUs,MemoryGiB,SpotPrice\n", "", "c.csv:1: the header has no column Price"},
		{"", oneType + "oak,2,8,free\n", "", `c.csv:3: column Price: "free" is not a number`},
		{"", oneType + "oak,2,8,\"0,25\"\n", "", `c.csv:3: column Price: "0,25" has a comma`},
		{"", oneType + "oak,2,8,1,25\n", "", `c.csv:3: column 5: "25" has no name above it`},
		{"", catalogHeader + ",Generation\nelm,2,8,1,25,V1\n", "", `c.csv:2: column Generation: "25,V1" is more than one cell`},
		{"", catalogHeader + ",Arch\nelm,2,8,1,arm64\nelm,2,8,1,amd64\n", "", "c.csv:3: column Arch: differs from line 2"},
		{"speeds: s.csv", oneType, speeds + "cpu,elm,0\n", `s.csv:2: column factor: "0" is out of range`},
		{"speeds: s.csv", oneType, speeds + "cpu,elm,\n", "s.csv:2: column factor: empty"},
		{"speeds: s.csv", oneType, speeds + "cpu,elm,1\nCPU,elm,2\n", "s.csv:3: column factor: an earlier row gives 1"},
		{"speeds: lost.csv", oneType, "", "site.yaml:4:5: speeds: there is no file "},
	} {
		_, err := loadCloud(t, served, c.settings, c.catalog, c.speeds)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: got %v, want %s", c.settings, err, c.want)
		}
	}
}

func TestAddHostBesideACloud(t *testing.T) {
	s, err := loadCloud(t, served, "", oneType)
	if err != nil {
		t.Fatal(err)
	}
	text := "pools:\n  sky:\n    catalog: " + s.Files[0] + "\n"
	pool := site.Pool{Name: "lab", Size: unit.Resources{CPUs: unit.CPU, Memory: unit.GiB}}
	edited, err := site.AddHost("site.yaml", []byte(text), &pool, "left")
	if err != nil {
		t.Fatal(err)
	}
	if s = parse(t, string(edited), served); len(s.Clouds) != 1 || describePools(s) != "lab ssh: 1 CPU, 1GiB @left" {
		t.Errorf("got %s", edited)
	}
	pool.Name = "sky"
	if _, err := site.AddHost("site.yaml", []byte(text), &pool, "left"); err == nil || !strings.Contains(err.Error(), "sky is rented") {
		t.Errorf("got %v", err)
	}
}

func FuzzCatalog(f *testing.F) {
	f.Add(zonedCatalog)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := loadCloud(t, served, "region: north\naddress: {price: 0}\ndisk: {price: 0}", text)
		if err != nil {
			return
		}
		if slices.ContainsFunc(s.Clouds[0].Types, func(m site.MachineType) bool {
			return m.Tariff.Hourly <= 0 || m.Size.CPUs <= 0 || m.Size.Memory <= 0 || (m.Size.GPUs > 0) != (m.GPUType != "") ||
				s.Clouds[0].TypeNamed(m.Name) == nil
		}) {
			t.Fatal(describeTypes(s))
		}
	})
}

// BenchmarkCatalog reads as many types as AWS has, in one region and in one of twenty with three zones each.
func BenchmarkCatalog(b *testing.B) {
	for _, zones := range []int{1, 60} {
		text := []byte(catalogHeader + ",Region\n")
		for i := range 1400 * zones {
			text = fmt.Appendf(text, "m%dd.2xlarge,8.0,32.0,0.4032,r%d\n", i/zones, i%zones/3)
		}
		s, err := loadCloud(b, served, "region: r0", string(text))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(1400*zones, "rows"), func(b *testing.B) {
			for b.Loop() {
				parse(b, "pools: {sky: {region: r0, catalog: "+s.Files[0]+"}}", served)
			}
		})
	}
}
