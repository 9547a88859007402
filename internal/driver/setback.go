package driver

import (
	"errors"
	"slices"

	"charter/internal/driver/depot"
	"charter/internal/job"
)

// setback is a part whose set-up has failed, for which either its host or its job is to blame. While only other
// hosts' set-ups can tell which, the part stays held: misfires would drain a host for a set-up that works nowhere.
type setback struct {
	visit *visit
	part  *part
	depot.Readiness
}

// trial names the staging of one of a job's steps on one station.
type trial struct {
	step    int
	station *station
}

// trials says which have succeeded, of those that have ended.
type trials map[job.ID]map[trial]bool

func (d *Driver) noteTrial(p *part, succeeded bool) {
	id := p.terms.Job
	if d.trials[id] == nil {
		d.trials[id] = map[trial]bool{}
	}
	d.trials[id][trial{p.grant.step, p.station}] = succeeded
}

// judgeSetbacks misfires or fails the parts for which the blame has become clear.
func (d *Driver) judgeSetbacks() {
	d.setbacks = slices.DeleteFunc(d.setbacks, func(s setback) bool {
		if !s.visit.awaits(s.part) {
			return true
		}
		switch works, pending := d.elsewhere(s.part); {
		case works:
			d.misfire(s.part, errors.New(s.Veto.Detail))
		case pending:
			return false
		default:
			s.visit.fail(s.part, s.Veto)
		}
		return true
	})
}

// elsewhere reports whether a part's set-up has worked on another host, and whether a grant waits for it on one.
func (d *Driver) elsewhere(p *part) (works, pending bool) {
	for t, succeeded := range d.trials[p.terms.Job] {
		works = works || succeeded && t.step == p.grant.step && t.station != p.station
	}
	for _, g := range d.grants {
		for _, other := range g.parts {
			if other.terms.Job == p.terms.Job && g.step == p.grant.step && !g.ending() && d.untried(p, other.station) {
				works, pending = works || other.ready, true // it is ready without a trial if the last server started it
			}
		}
	}
	return works, pending
}

// untried reports whether a station can be reached, and has yet to show how a part's step fares there.
func (d *Driver) untried(p *part, s *station) bool {
	_, tried := d.trials[p.terms.Job][trial{p.grant.step, s}]
	return !tried && s.down == ""
}
