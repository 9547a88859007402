package driver

import (
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/unit"
)

// A grant is held until each of its hosts is ready, and its job's start has come. Its orders go out all
// the same, since after a restart only the runners know whether it has begun.

// held acts on a runner's word that it does not know a part.
func (l *line) held(p *part) {
	if p.offeredOn == l { // an order without Hold has followed
		return
	}
	p.offered = false
	l.setAlarm(p.grant)
	if !p.ready && !p.staging {
		p.staging = true
		l.stage(p)
	}
}

// know acts on a runner's report of a part, which therefore needs no staging.
func (l *line) know(p *part, report runner.Report) {
	if report.Kind == runner.Began && p.terms.Began == 0 {
		p.terms.Began = report.At // so that a host which loses its record in a reboot does not start it again
	}
	if p.known, p.offered = true, true; !p.ready {
		l.makeReady(p)
	}
}

func (d *Driver) makeReady(p *part) {
	if p.ready = true; !p.grant.held() {
		d.order(p.grant)
	}
}

// misfire gives up a part that has not started, for a fault of its host.
func (d *Driver) misfire(p *part, cause error) {
	g := p.grant
	d.report(g.take(p, []runner.Report{{Kind: runner.Misfired, Result: job.Result{Detail: cause.Error()}}})...)
	g.wish.Stop = true
	d.order(g)
}

// setAlarm sees that a grant which waits is looked at when its job's start comes, and when it is too late.
func (d *Driver) setAlarm(g *grant) {
	at := g.startBy.Add(unit.Millisecond)
	switch {
	case g.early:
		at = min(at, g.spec.Start)
	case !slices.ContainsFunc(g.parts, (*part).waits):
		return
	}
	if g.alarm != nil {
		g.alarm.Stop()
	}
	g.alarm = time.AfterFunc(at.Sub(d.now()).Std(), func() { d.locked(func() { d.ring(g) }) })
}

// waits reports whether a part has surely not started, and cannot just now.
func (p *part) waits() bool {
	return !p.offered && !p.withdrawn && (p.grant.held() || p.remote && p.station.line == nil)
}

func (d *Driver) ring(g *grant) {
	if d.grants[g.id] != g || d.open.Err() != nil {
		return
	}
	now := d.now()
	if now > g.startBy {
		if slices.ContainsFunc(g.parts, (*part).waits) && !g.ending() {
			g.wish.Stop = true
			d.order(g)
		}
		return
	}
	if g.early && now >= g.spec.Start {
		g.early = false
		d.order(g)
	}
	d.setAlarm(g)
}

// withdrawIfUnwanted releases a part that is not to start and that no runner has. That needs no word from
// its host, so its tasks can go elsewhere while that is away.
func (s *station) withdrawIfUnwanted(p *part) {
	if s.remote && !p.offered && !p.withdrawn && p.grant.ending() {
		p.withdrawn = true
		s.report(p.grant.take(p, []runner.Report{{Kind: runner.Released}})...)
	}
}
