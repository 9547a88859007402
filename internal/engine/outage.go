package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/unit"
	"charter/internal/world"
)

// mostMisfires is how many launches in a row may fail on a host before it is drained.
const mostMisfires = 3

// curfewSlack allows for a runner's clock and its KILL, after the end that it enforces by itself.
const curfewSlack = 5 * unit.Second

func (e *Engine) reachable(ev world.Reachable) {
	_, down := e.hosts.down[ev.Host]
	name := e.site.Hosts[ev.Host].Name
	switch {
	case ev.Up && down:
		delete(e.hosts.down, ev.Host)
		e.disturb(fmt.Sprintf("host %s was unreachable", name))
	case !ev.Up:
		if e.hosts.down[ev.Host] = ev.Cause; !down {
			e.disturb(unreachable(name))
		}
	}
}

func unreachable(host string) string { return fmt.Sprintf("host %s is unreachable", host) }

// cutOff returns the name of one of a grant's hosts that cannot be reached, or "".
func (e *Engine) cutOff(g *grant) string {
	if len(e.hosts.down) > 0 {
		for host := range g.Hosts.All() {
			if _, down := e.hosts.down[host]; down {
				return e.site.Hosts[host].Name
			}
		}
	}
	return ""
}

// givesUpAt returns when a grant is to be taken for lost, or Never. That needs a confirmed stop: an
// operator's word, or the end that another machine's runner enforces by itself. And unless an operator has
// spoken, a task that would only fail by it is waited for, since its result may yet come.
func (e *Engine) givesUpAt(g *grant) unit.Time {
	step := &g.job.Spec.Steps[g.Step]
	switch {
	case g.Abandoned != 0:
		return g.Abandoned
	case g.Curfew == 0 || e.cutOff(g) == "":
		return unit.Never
	case g.job.Stopping, step.Interrupt.MayRunAgain(),
		!slices.ContainsFunc(g.Tasks, func(task job.Task) bool { return task.Retried == step.Retries }):
		return g.Curfew.Add(curfewSlack)
	}
	return unit.Never
}

// giveUp ends the grants that are to be taken for lost by now, and notes when the next will be.
func (e *Engine) giveUp() {
	if len(e.hosts.down) == 0 && e.nextLoss == unit.Never {
		return
	}
	e.nextLoss = unit.Never
	var lost []*grant
	for _, g := range e.grants {
		if at := e.givesUpAt(g); at <= e.now {
			lost = append(lost, g)
		} else {
			e.nextLoss = min(e.nextLoss, at)
		}
	}
	slices.SortFunc(lost, func(a, b *grant) int { return cmp.Compare(a.ID, b.ID) })
	for _, g := range lost {
		e.lose(g, job.Result{Outcome: job.Lost, Detail: "its host could not be reached"})
		e.disturb("a task was lost with its host")
	}
}

// lose ends a grant that has stopped with no word of its tasks.
func (e *Engine) lose(g *grant, result job.Result) {
	for result.ExitCode = -1; len(g.Tasks) > 0; {
		result.Span = unit.Span{Start: min(cmp.Or(g.Began, g.Span.Start), e.now), End: e.now}
		e.ended(world.Ended{Grant: g.ID, Task: g.Tasks[0].Index, Result: result})
	}
	e.released(world.Released{Grant: g.ID})
}

// jumped puts off the curfews, since the runners' clocks need not have jumped too.
func (e *Engine) jumped(ev world.Jumped) {
	for _, id := range slices.Sorted(maps.Keys(e.grants)) {
		if g := e.grants[id]; g.Curfew != 0 {
			g.Curfew = g.Curfew.Add(ev.By)
			e.touchGrant(g)
		}
	}
}

// abandon takes an operator's word that nothing runs on some hosts.
func (e *Engine) abandon(hosts []int) (refusal string) {
	for _, host := range hosts {
		if _, down := e.hosts.down[host]; !down {
			return fmt.Sprintf("host %s can be reached, and reports on its tasks itself", e.site.Hosts[host].Name)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(e.grants)) {
		g := e.grants[id]
		if !slices.ContainsFunc(hosts, g.Hosts.Has) {
			continue
		}
		g.Abandoned = e.now
		for host := range g.Hosts.All() {
			if _, down := e.hosts.down[host]; down && !slices.Contains(hosts, host) {
				g.Abandoned = max(e.now, g.Curfew.Add(curfewSlack)) // nobody has spoken for that one
				break
			} else if !down {
				g.Abandoned = e.now.Add(curfewSlack) // for its other nodes to be killed
			}
		}
		e.touchGrant(g)
		e.order(g)
	}
	e.nextLoss = e.now
	e.repair()
	return ""
}

func (e *Engine) misfired(ev world.Misfired) {
	g := e.grants[ev.Grant]
	if g == nil || g.misfired {
		return
	}
	g.misfired = true
	if e.hosts.misfires[ev.Host]++; e.hosts.misfires[ev.Host] < mostMisfires {
		return
	}
	delete(e.hosts.misfires, ev.Host)
	service := e.hosts.service[ev.Host]
	service.Drained, service.Reason = true, fmt.Sprintf("%d launches in a row failed: %s", mostMisfires, ev.Cause)
	e.hosts.service[ev.Host] = service
	e.out.Records.Hosts = append(e.out.Records.Hosts, world.HostRecord{Host: ev.Host, Service: service})
	e.disturb(fmt.Sprintf("host %s was drained, since %s", e.site.Hosts[ev.Host].Name, service.Reason))
}

func (e *Engine) occupied(ev world.Occupied) {
	size := e.site.Pools[e.site.Hosts[ev.Host].Pool].Size
	use := Outside{Unfit: ev.Unfit}
	for _, gpu := range ev.GPUs {
		if gpu >= 0 && gpu < int(size.GPUs) {
			use.GPUs.Add(ranges.Range{Low: gpu, High: gpu + 1})
		}
	}
	if old := e.hosts.outside[ev.Host]; old.Unfit != use.Unfit || !slices.Equal(old.GPUs, use.GPUs) {
		e.hosts.outside[ev.Host] = use
		e.disturb(fmt.Sprintf("host %s: %s", e.site.Hosts[ev.Host].Name, cmp.Or(use.Unfit, "others are using its GPUs")))
	}
}
