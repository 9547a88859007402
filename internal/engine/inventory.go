package engine

import (
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// inventory is the present state of each host. The calendars say how much a grant may have;
// the inventory says which hosts and GPUs those are.
type inventory struct {
	site       *site.Site
	service    map[int]site.Service // of the hosts that have any
	down       map[int]string       // the hosts that cannot be reached, and why
	outside    map[int]Outside
	misfires   map[int]int           // launches that have failed in a row
	idle       ranges.Set            // hosts of exclusive pools that no grant holds
	gpus       map[int]*ranges.Set   // that grants hold, by host
	images     map[string]ranges.Set // the hosts that have been sent each, by its name; only a hint
	nextChange unit.Time             // when some maintenance next ends
}

// Outside is what others use on a host outside charter.
type Outside struct {
	GPUs  ranges.Set
	Unfit string // why it can take no task at all; empty if it can
}

func newInventory(s *site.Site) inventory {
	return inventory{
		site: s, service: map[int]site.Service{}, gpus: map[int]*ranges.Set{}, images: map[string]ranges.Set{},
		down: map[int]string{}, outside: map[int]Outside{}, misfires: map[int]int{},
		idle: ranges.Set{{Low: 0, High: len(s.Hosts)}},
	}
}

// layout groups the hosts that may be given work.
func (inv *inventory) layout(now unit.Time) *plan.Layout {
	layout := plan.NewLayout(inv.site, func(host int) (bool, []unit.Span) {
		_, down := inv.down[host]
		service, outside := inv.service[host], inv.outside[host]
		taken := outside.Unfit != "" || len(outside.GPUs) > 0 && inv.site.Pools[inv.site.Hosts[host].Pool].Exclusive
		return !service.Drained && !down && !taken, after(now, service.Maintenance)
	})
	for host, outside := range inv.outside {
		if g, found := layout.Named(inv.site.Hosts[host].Name); found {
			for gpu := range outside.GPUs.All() {
				if !inv.holds(host, gpu) {
					layout.Groups[g].Withheld.GPUs++
				}
			}
		}
	}
	return layout
}

// holds reports whether a grant has one of a host's GPUs.
func (inv *inventory) holds(host, gpu int) bool {
	return inv.gpus[host] != nil && inv.gpus[host].Has(gpu)
}

// usedOutside reports whether others use a GPU of any of some hosts.
func (inv *inventory) usedOutside(hosts ranges.Set) bool {
	for host := range hosts.All() {
		if len(inv.outside[host].GPUs) > 0 {
			return true
		}
	}
	return false
}

func after(now unit.Time, spans []unit.Span) []unit.Span {
	return slices.DeleteFunc(slices.Clone(spans), func(s unit.Span) bool { return s.End <= now })
}

// expire forgets the maintenance that has ended.
func (inv *inventory) expire(now unit.Time, records *world.Records) {
	inv.nextChange = unit.Never
	for _, host := range slices.Sorted(maps.Keys(inv.service)) {
		service := inv.service[host]
		left := after(now, service.Maintenance)
		for _, span := range left {
			inv.nextChange = min(inv.nextChange, span.End)
		}
		if len(left) < len(service.Maintenance) {
			if service.Maintenance = left; len(left) == 0 && !service.Drained {
				service = site.Service{}
			}
			inv.service[host] = service
			records.Hosts = append(records.Hosts, world.HostRecord{Host: host, Service: service})
		}
	}
}

// assign picks a grant's hosts and GPUs, in a place that the checker has found to have room.
// Where it has a choice, it picks hosts that have the task's checkpoint, and then those that have its image.
func (inv *inventory) assign(g *plan.Grant, layout *plan.Layout, where plan.Place, step *job.Step, savedOn ranges.Set) {
	var staged ranges.Set
	if g.Size = step.Need; step.Image != nil {
		staged = inv.images[step.Image.Name]
	}
	for _, share := range where {
		index, _ := layout.Named(share.Group)
		group := &layout.Groups[index]
		if !group.Pool.Exclusive {
			g.Hosts.Add(group.Hosts[0])
			continue
		}
		g.Size = group.Pool.Size
		lacking := share.Nodes
		for _, preferred := range [...]ranges.Set{savedOn, staged} {
			if len(preferred) > 0 {
				lacking -= inv.pick(g, lacking, preferred.First(group.Count, group.Hosts))
			}
		}
		inv.pick(g, lacking, group.Hosts)
	}
	if step.Image != nil {
		inv.images[step.Image.Name] = staged.Union(g.Hosts)
	}
	if g.Size.GPUs > 0 {
		for host := range g.Hosts.All() {
			g.GPUs = append(g.GPUs, pickGPUs(g.Size.GPUs, func(gpu int) bool { return inv.holds(host, gpu) || inv.outside[host].GPUs.Has(gpu) }))
		}
	}
	inv.occupy(g)
}

// pickGPUs returns the first n that are not busy.
func pickGPUs(n int64, busy func(gpu int) bool) (picked []int) {
	for gpu := 0; len(picked) < int(n); gpu++ {
		if !busy(gpu) {
			picked = append(picked, gpu)
		}
	}
	return picked
}

// pick adds up to so many idle hosts from a set to a grant, and returns how many.
func (inv *inventory) pick(g *plan.Grant, most int, among ranges.Set) int {
	idle := inv.idle
	if len(g.Hosts) > 0 {
		idle = slices.Clone(idle)
		for _, taken := range g.Hosts {
			idle.Remove(taken)
		}
	}
	picked := idle.First(most, among)
	n := picked.Len()
	for _, taken := range g.Hosts {
		picked.Add(taken)
	}
	g.Hosts = picked
	return n
}

func (inv *inventory) occupy(g *plan.Grant) { inv.mark(g, (*ranges.Set).Remove, (*ranges.Set).Add) }

func (inv *inventory) vacate(g *plan.Grant) { inv.mark(g, (*ranges.Set).Add, (*ranges.Set).Remove) }

func (inv *inventory) mark(g *plan.Grant, markIdle, markBusy func(*ranges.Set, ranges.Range)) {
	if len(g.Hosts) > 0 && inv.site.Pools[inv.site.Hosts[g.Hosts[0].Low].Pool].Exclusive {
		for _, hosts := range g.Hosts {
			markIdle(&inv.idle, hosts)
		}
	}
	if g.GPUs == nil {
		return
	}
	rank := 0
	for host := range g.Hosts.All() {
		if inv.gpus[host] == nil {
			inv.gpus[host] = new(ranges.Set)
		}
		for _, gpu := range g.GPUs[rank] {
			markBusy(inv.gpus[host], ranges.Range{Low: gpu, High: gpu + 1})
		}
		rank++
	}
}
