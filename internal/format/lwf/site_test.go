package lwf_test

import (
	"fmt"
	"strings"
	"testing"

	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// outlineSite gives each pool, the rate of saving, and the notes.
func outlineSite(w *workload.Workload) string {
	var parts []string
	for _, pool := range w.Site.Pools {
		use := "shared"
		if pool.Exclusive {
			use = "exclusive"
		}
		parts = append(parts, fmt.Sprintf("%s %s %dx(%v)", pool.Name, use, pool.Hosts.High-pool.Hosts.Low, pool.Size))
	}
	parts = append(parts, unit.Bytes(w.Site.SaveRate).String()+"/s")
	return strings.ReplaceAll(strings.Join(append(parts, w.Notes...), "; "), "without --site, ", "")
}

func TestSites(t *testing.T) {
	small, large := nodeSet(2, 100, 512), nodeSet(1, 200, 512)
	for _, c := range []struct {
		name, hosts string
		leases      []string
		want        string
	}{
		{"no site", "", nil,
			"cluster exclusive 4x(1 CPU, 1GiB); 32MiB/s; it runs on 4 hosts of 1 CPU, 1GiB, since the file describes no site"},
		{"no site, and a large lease", "", []string{nodeSet(6, 200, 2048)},
			"cluster exclusive 6x(2 CPUs, 2GiB); 32MiB/s; it runs on 6 hosts of 2 CPUs, 2GiB, since the file describes no site"},
		{"a VM on each host", nodeSet(3, 100, 512), []string{small}, "cluster exclusive 3x(1 CPU, 512MiB); 32MiB/s"},
		{"like VMs share hosts", nodeSet(2, 800, 2048) + nodeSet(1, 100, 512), []string{small},
			"cluster exclusive 9x(1 CPU, 512MiB); 8MiB/s; each place for a VM becomes a host, which makes 9 of 1 CPU, 512MiB, saving at 8MiB/s"},
		{"no VM fits", oneVM, []string{large}, "cluster exclusive 1x(1 CPU, 1024TiB); 32MiB/s"},
		{"unlike VMs cannot share", nodeSet(3, 200, 512), []string{small, large}, "cluster exclusive 3x(2 CPUs, 512MiB); 32MiB/s"},
		{"unlike VMs share hosts", nodeSet(3, 400, 2048), []string{small, large},
			"cluster shared 3x(4 CPUs, 2GiB); 32MiB/s; leases share hosts, but each VM of one lease needs a host of its own"},
		{"unlike VMs and hosts", large + small + large, []string{small, large},
			"cluster exclusive 2x(2 CPUs, 512MiB); cluster2 exclusive 2x(1 CPU, 512MiB); 32MiB/s; " +
				"each size of host is a pool, and a lease stays within one of the 2"},
	} {
		var requests []string
		for _, vms := range c.leases {
			requests = append(requests, request(vms, bestEffortHour))
		}
		w := read(t, file(c.hosts, requests...))
		if got := outlineSite(w); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		if s := w.Site; s.Margin != (site.Margin{}) || s.Bandwidth != 0 || !s.Trust {
			t.Errorf("%s: margin %v, bandwidth %v, trust %t", c.name, s.Margin, s.Bandwidth, s.Trust)
		}
	}
}
