package lwf

import (
	"cmp"
	"fmt"

	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// saveRate is how fast a host saves or restores a VM in the configuration of Haizea's samples.
const saveRate = unit.Rate(32 * unit.MiB)

// sampleHosts is the site on which Haizea runs those of its samples that describe none.
var sampleHosts = nodeSet{count: 4, size: unit.Resources{CPUs: unit.CPU, Memory: unit.GiB}}

// demand is the range of what a workload's leases ask for.
type demand struct {
	smallest, largest unit.Resources // of one VM
	widest            int            // zero if there is no lease
}

func demandOf(jobs []workload.Job) demand {
	d := demand{smallest: unit.Resources{CPUs: unit.MaxCPUs, Memory: unit.MaxMemory}}
	for i := range jobs {
		step := &jobs[i].Spec.Steps[0]
		d = demand{d.smallest.Min(step.Need), d.largest.Max(step.Need), max(d.widest, step.Nodes)}
	}
	return d
}

// addSite gives w the site that suits its jobs and the <site> element, which may be nil.
func addSite(w *workload.Workload, described *element) error {
	vms := demandOf(w.Jobs)
	hosts, err := readHosts(w, described, vms)
	if err != nil {
		return err
	}
	if !cutIntoSlots(w, hosts, vms) {
		poolBySize(w, hosts, vms)
	}
	w.Site.Margin = site.Margin{}
	return nil
}

func readHosts(w *workload.Workload, described *element, vms demand) (hosts nodes, err error) {
	if described == nil {
		hosts.add(nodeSet{max(sampleHosts.count, vms.widest), sampleHosts.size.Max(vms.largest)})
		noteSite(w, "it runs on %d hosts of %v, since the file describes no site", hosts.count, hosts.largest())
		return hosts, nil
	}
	hosts, err = readNodes(described.child("nodes"))
	for i := range hosts.sets {
		size := &hosts.sets[i].size
		size.Memory = cmp.Or(size.Memory, unit.MaxMemory)
	}
	return hosts, err
}

// cutIntoSlots makes a host of each place for a VM, and reports whether it could: the VMs must be of one size.
// Haizea may put several VMs of a lease on one host, whereas the nodes of a task are distinct hosts.
func cutIntoSlots(w *workload.Workload, hosts nodes, vms demand) bool {
	if vms.smallest != vms.largest {
		return false
	}
	slots, mostOnHost := 0, 0
	for _, set := range hosts.sets {
		onHost := set.size.Holds(vms.largest)
		slots, mostOnHost = slots+set.count*onHost, max(mostOnHost, onHost)
	}
	if slots == 0 || slots > site.MaxHosts {
		return false
	}
	w.Site = site.Uniform(slots, vms.largest)
	// The VMs of a host take turns to be saved, so a slot gets only its share of the rate.
	w.Site.SaveRate = saveRate / unit.Rate(mostOnHost)
	if slots != hosts.count || mostOnHost > 1 {
		noteSite(w, "each place for a VM becomes a host, which makes %d of %v, saving at %v/s",
			slots, vms.largest, unit.Bytes(w.Site.SaveRate))
	}
	return true
}

// poolBySize makes a pool of each size of host. It is shared if a host might hold two VMs.
func poolBySize(w *workload.Workload, hosts nodes, vms demand) {
	groups := make([]site.Group, len(hosts.sets))
	anyShared := false
	for i, set := range hosts.sets {
		groups[i] = site.Group{Hosts: set.count, Size: set.size, Shared: set.size.Holds(vms.smallest) > 1}
		anyShared = anyShared || groups[i].Shared
	}
	w.Site = site.OfGroups(groups...)
	w.Site.SaveRate = saveRate
	if anyShared && vms.widest > 1 {
		noteSite(w, "leases share hosts, but each VM of one lease needs a host of its own")
	}
	if len(groups) > 1 && vms.widest > 1 {
		noteSite(w, "each size of host is a pool, and a lease stays within one of the %d", len(groups))
	}
}

// noteSite words a note so that it stays true when the user gives another site.
func noteSite(w *workload.Workload, format string, args ...any) {
	w.Notes = append(w.Notes, "without --site, "+fmt.Sprintf(format, args...))
}
