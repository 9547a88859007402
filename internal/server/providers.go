package server

import (
	"charter/internal/driver"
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
				Folder: l.config.Home.Rehearsal(), Boot: cloud.Boot, Report: report, Busy: d.Busy, Log: l.config.Log,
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
