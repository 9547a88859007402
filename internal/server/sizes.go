package server

import (
	"context"
	"sync"
	"time"

	"charter/internal/probe"
	"charter/internal/site"
)

// longestDoubt bounds the wait for hosts that keep coming and going.
const longestDoubt = 10 * time.Second

// awaitHosts comes before a promise, so that none rests on a host whose runner has not answered. Work that is
// booked already has the benefit of the doubt: otherwise each restart would put it at risk.
func (l *loop) awaitHosts(ctx context.Context) {
	for began := time.Now(); !l.latestDriver.Load().Sure() && ctx.Err() == nil && time.Since(began) < longestDoubt; {
		time.Sleep(5 * time.Millisecond)
	}
}

// sizes keeps the site's sizes in step with hosts that answer for the first time after the server's start.
// Nothing else in the site changes.
type sizes struct {
	file    siteFile
	changed chan struct{} // has a value when the epoch must end

	mu   sync.Mutex
	site *site.Site
}

func (z *sizes) latest() *site.Site {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.site
}

// learn reports whether a host's size has put a site out of date.
func (z *sizes) learn(inUse *site.Site, host string, size probe.Size) (bool, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if news, err := probe.Learn(z.file.home, host, size); !news || err != nil {
		return false, err
	}
	revised, err := z.file.parse(probe.KnownSizes(z.file.home))
	if err != nil {
		return false, err
	}
	number, _ := inUse.HostNumber(host)
	pool := inUse.Hosts[number].Pool
	if was, is := &inUse.Pools[pool], &revised.Pools[pool]; was.Size == is.Size && was.GPUType == is.GPUType {
		return false, nil
	}
	z.site = revised
	select {
	case z.changed <- struct{}{}:
	default:
	}
	return true, nil
}

// measured returns a driver's Config.Measured. It keeps a host that changes its pool's size for the next epoch.
func (l *loop) measured(inUse *site.Site) func(context.Context, string, probe.Size) {
	return func(ctx context.Context, host string, size probe.Size) {
		switch outdated, err := l.sizes.learn(inUse, host, size); {
		case err != nil:
			l.config.Log.Warn("cannot take up the size of a host", "host", host, "error", err)
		case outdated:
			l.config.Log.Info("a host's first answer has changed the size of its pool", "host", host)
			<-ctx.Done()
		}
	}
}
