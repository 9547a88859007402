package plan

import (
	"fmt"
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
)

// Layout sorts the hosts that are in service into groups, each of which has one calendar.
//
// An exclusive pool books counts of hosts and picks the hosts at the start. That is exact only among
// hosts with the same future, so those with different maintenance go in different groups. In a shared
// pool what is left of a host matters, so each host is a group.
type Layout struct {
	Site      *site.Site
	Groups    []Group
	Pools     []ranges.Range // each pool's groups
	InService []int          // how many hosts, by pool

	groupOf []int // by host number; -1 for a host that is out of service
	named   map[string]int
}

// Group is interchangeable hosts.
type Group struct {
	Name        string
	Pool        *site.Pool
	Hosts       ranges.Set
	Count       int
	Maintenance []unit.Span
	Withheld    unit.Resources // that others use outside charter
}

// NewLayout groups a site's hosts. service says whether a host may be given work, and when not.
func NewLayout(s *site.Site, service func(host int) (usable bool, maintenance []unit.Span)) *Layout {
	l := &Layout{Site: s, groupOf: make([]int, len(s.Hosts)), named: map[string]int{}, InService: make([]int, len(s.Pools))}
	for p := range s.Pools {
		pool, first := &s.Pools[p], len(l.Groups)
		byFuture := map[string]int{}
		for host := pool.Hosts.Low; host < pool.Hosts.High; host++ {
			usable, maintenance := service(host)
			if !usable {
				l.groupOf[host] = -1
				continue
			}
			future := ""
			if len(maintenance) > 0 {
				future = fmt.Sprintf("%d", maintenance)
			}
			g, found := byFuture[future]
			if !found || !pool.Exclusive {
				g = len(l.Groups)
				byFuture[future], l.named[s.Hosts[host].Name] = g, g
				l.Groups = append(l.Groups, Group{Name: s.Hosts[host].Name, Pool: pool, Maintenance: maintenance})
			}
			l.groupOf[host] = g
			l.Groups[g].Hosts.Add(ranges.Range{Low: host, High: host + 1})
			l.Groups[g].Count++
			l.InService[p]++
		}
		l.Pools = append(l.Pools, ranges.Range{Low: first, High: len(l.Groups)})
	}
	return l
}

// Named returns the index of the group with a name.
func (l *Layout) Named(name string) (int, bool) {
	if len(l.Groups) == 1 {
		return 0, name == l.Groups[0].Name
	}
	g, found := l.named[name]
	return g, found
}

// PlaceOf returns the place that some hosts make up, leaving out any that are out of service.
func (l *Layout) PlaceOf(hosts ranges.Set) Place {
	nodes := map[int]int{}
	for host := range hosts.All() {
		if g := l.groupOf[host]; g >= 0 {
			nodes[g]++
		}
	}
	return l.placeOf(nodes)
}

// Translate returns the nearest thing in l to a place in an earlier layout. It may be too small.
func (l *Layout) Translate(old Place) Place {
	nodes := map[int]int{}
	for _, share := range old {
		host, found := l.Site.HostNumber(share.Group)
		if !found {
			continue
		}
		if pool := l.Site.Hosts[host].Pool; l.groupOf[host] >= 0 {
			nodes[l.groupOf[host]] += share.Nodes
		} else if l.Site.Pools[pool].Exclusive && l.InService[pool] > 0 {
			nodes[l.Pools[pool].Low] += share.Nodes
		}
	}
	return l.placeOf(nodes)
}

func (l *Layout) placeOf(nodes map[int]int) Place {
	var place Place
	for _, g := range slices.Sorted(maps.Keys(nodes)) {
		place = append(place, Share{Group: l.Groups[g].Name, Nodes: nodes[g]})
	}
	return place
}

// Usable returns the pools that suit a step and have enough hosts in service for it.
func (l *Layout) Usable(step *job.Step) []int {
	var pools []int
	for p := range l.Site.Pools {
		if Suits(&l.Site.Pools[p], step) && step.Nodes <= l.InService[p] {
			pools = append(pools, p)
		}
	}
	return pools
}

// Capacity returns what the group's calendar starts with.
func (g *Group) Capacity() unit.Resources { return g.Takes(g.Pool.Size, g.Count).Minus(g.Withheld) }

// Takes returns what so many nodes, each with a need, take from the group's calendar.
func (g *Group) Takes(need unit.Resources, nodes int) unit.Resources {
	if g.Pool.Exclusive {
		need = unit.Resources{CPUs: g.Pool.Size.CPUs}
	}
	return need.Times(nodes)
}
