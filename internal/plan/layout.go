package plan

import (
	"fmt"
	"strings"

	"charter/internal/calendar"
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
	Site   *site.Site
	Groups []Group
	Pools  []ranges.Range // each pool's groups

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
}

// NewLayout groups a site's hosts. service says whether a host may be given work, and when not.
func NewLayout(s *site.Site, service func(host int) (usable bool, maintenance []unit.Span)) *Layout {
	l := &Layout{Site: s, groupOf: make([]int, len(s.Hosts)), named: map[string]int{}}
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
		}
		l.Pools = append(l.Pools, ranges.Range{Low: first, High: len(l.Groups)})
	}
	return l
}

// Named returns the index of the group with a name.
func (l *Layout) Named(name string) (int, bool) {
	g, found := l.named[name]
	return g, found
}

// PlaceOf returns the place that some hosts make up, leaving out any that are out of service.
func (l *Layout) PlaceOf(hosts ranges.Set) Place {
	var place Place
	shareOf := map[int]int{}
	for host := range hosts.All() {
		g := l.groupOf[host]
		if g < 0 {
			continue
		}
		if _, found := shareOf[g]; !found {
			shareOf[g] = len(place)
			place = append(place, Share{Group: l.Groups[g].Name})
		}
		place[shareOf[g]].Nodes++
	}
	return place
}

// Capacity returns what the group's calendar starts with.
func (g *Group) Capacity() unit.Resources { return g.Takes(g.Pool.Size, g.Count) }

// Takes returns what so many nodes, each with a need, take from the group's calendar.
func (g *Group) Takes(need unit.Resources, nodes int) unit.Resources {
	if g.Pool.Exclusive {
		need = unit.Resources{CPUs: g.Pool.Size.CPUs}
	}
	return need.Times(nodes)
}

// Suits reports whether a pool, with all its hosts free, could run a task of the step.
func Suits(pool *site.Pool, step *job.Step) bool {
	return pool.Size.Covers(step.Need) && step.Nodes <= pool.Hosts.High-pool.Hosts.Low && Allows(pool, step)
}

// Allows reports whether a pool is of the name and GPU type that the step asks for.
func Allows(pool *site.Pool, step *job.Step) bool {
	return (step.Pool == "" || step.Pool == pool.Name) &&
		(step.GPUType == "" || strings.EqualFold(step.GPUType, pool.GPUType))
}

// Unlimited is what is booked for a task with no time limit. It is long, but not for ever, so that of
// two such tasks the later one also ends later. That keeps a stream of them from overtaking a wider job.
const Unlimited = 100 * unit.Year

// SlotLength returns how long one task of the step holds its place, at worst.
func SlotLength(s *site.Site, step *job.Step) unit.Duration {
	if step.Limit == 0 {
		return Unlimited
	}
	return s.Start + step.Limit + step.Grace + s.Stop
}

// NewThrottle returns the calendar that limits how many of a step's tasks run at once.
func NewThrottle(step *job.Step) calendar.Calendar { return calendar.New(Lanes(step.AtOnce())) }

// Lanes is what so many tasks at once take from a throttle.
func Lanes(n int) unit.Resources { return unit.Resources{CPUs: unit.CPUs(n)} }
