package server

import (
	"slices"

	"charter/internal/driver"
	"charter/internal/job"
	"charter/internal/provider/local"
	"charter/internal/site"
	"charter/internal/world"
)

// providers has one for each cloud with a driver, by the pool's name.
type providers map[string]world.Provider

func (l *loop) openProviders(d *driver.Driver, report func(world.Event)) providers {
	all := providers{}
	for _, cloud := range l.site.Clouds {
		if cloud.Driver == site.LocalDriver {
			all[cloud.Name] = local.New(local.Config{
				Folder: l.config.Home.Rehearsal(), Boot: cloud.Boot, Spot: cloud.Spot, Report: report, Busy: d.Busy, Log: l.config.Log,
			})
		}
	}
	return all
}

// do hands each provider its orders among some effects. Each must hear of the first effects, even if it has none there.
func (all providers) do(effects []world.Effect, first bool) {
	byPool := map[string][]world.Order{}
	for _, effect := range effects {
		if order, isOrder := effect.(world.Order); isOrder {
			byPool[order.For().Pool] = append(byPool[order.For().Pool], order)
		}
	}
	for pool, provider := range all {
		if len(byPool[pool]) > 0 || first {
			provider.Do(byPool[pool])
		}
	}
}

// evict kills the tasks of a rehearsed machine that has been reclaimed. Like a stop, that needs no record.
func (e *epoch) evict(eviction local.Eviction) {
	detail, _ := e.engine.Explain(eviction.Job)
	for _, g := range detail.Grants {
		if slices.Contains(g.Machines, eviction.Machine) {
			e.reclaimed[g.ID] = true
			e.driver.Do([]world.Effect{world.Interrupt{Grant: g.ID, Kill: true}})
		}
	}
}

// recast has a task that an eviction killed end as it would have on a machine that vanished.
func (e *epoch) recast(event world.Event) world.Event {
	switch ev := event.(type) {
	case world.Ended:
		if r := ev.Result; e.reclaimed[ev.Grant] && r.Outcome == job.Interrupted && r.Killed {
			ev.Result = job.Result{Outcome: job.Reclaimed, ExitCode: -1, Span: r.Span, CPUTime: r.CPUTime, PeakMemory: r.PeakMemory}
			return ev
		}
	case world.Released:
		delete(e.reclaimed, ev.Grant)
	}
	return event
}
