package engine

import (
	"charter/internal/guard"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// fleetState is what the engine remembers of a job's tactics. A restart may forget it.
type fleetState struct {
	memo any       // the policy's
	next unit.Time // before which it is not planned again, or a policy that was overruled launches nothing

	listed bool      // in Engine.inReview
	alarm  unit.Time // the latest for which it is in Engine.reviews

	// Under a policy that plans:
	drifted      bool // from its plan, so there may be a better one
	searching    bool
	ended, tasks int // since the last plan, and in all

	lastType string // on which a task has finished
	mixed    bool   // and it was not the first

	overruled bool // the last moves of a policy that steers were not allowed
}

// review notes that something has happened to a job that may rent, and whether its plan did not foresee that.
func (e *Engine) review(r *record, drifted bool) {
	if r.Fleet == nil {
		return
	}
	if r.fleet.drifted = r.fleet.drifted || drifted; !r.fleet.listed {
		r.fleet.listed, e.inReview = true, append(e.inReview, r)
	}
}

func (e *Engine) reviewAt(r *record, at unit.Time) {
	if at != r.fleet.alarm {
		r.fleet.alarm = at
		e.reviews.Push(at, r)
	}
}

// reviewFleets gives a turn to each job in review that rents, or lacks the money to: either to those whose policy
// acts before their plans do, or to those whose policy plans ahead.
func (e *Engine) reviewFleets(acting bool) {
	for e.reviews.Next() <= e.now {
		if at, r := e.reviews.Next(), e.reviews.Pop(); at == r.fleet.alarm {
			r.fleet.alarm = 0
			e.review(r, false)
		}
	}
	if len(e.inReview) == 0 {
		return
	}
	listed := e.inReview
	e.inReview = nil
	for _, r := range listed {
		if acts := r.rides() || e.steering != nil; acts != acting {
			e.inReview = append(e.inReview, r)
			continue
		}
		switch r.fleet.listed = false; {
		case r.State.Final() || r.Stopping || !e.book.Rents(r.ID) && e.book.End(r.ID) != unit.Never:
		case r.rides():
			e.rideMarket(r)
		case acting:
			e.steer(r)
		default:
			e.replan(r)
		}
	}
}

// steers reports whether a job's rented machines go by a policy's moves, rather than by its plan.
func (e *Engine) steers(r *record) bool {
	if r.rides() {
		return r.ride.course == putOff
	}
	return e.steering != nil && !r.fleet.overruled
}

// salvage plans again a job that has tasks with no slot.
func (e *Engine) salvage(r *record) {
	old := e.book.Plan(r.ID)
	if !guard.Mend(e.book, e.now, r.Job, r.Target(), old) {
		guard.Salvage(e.book, e.now, r.Job, old)
	}
	guard.Tighten(e.book, r.Job)
	if e.assess(r, r.Risk); len(old.Segments)+len(e.book.Segments(r.ID)) > 0 {
		e.rebooked(r)
	}
}

// rebooked takes note of a job's new plan.
func (e *Engine) rebooked(r *record) {
	if r.Risk != "" {
		guard.Tighten(e.book, r.Job)
		e.assess(r, r.Risk)
	}
	if e.touch(r); len(e.site.Pools) > 0 {
		e.freed, e.loose = true, true
	}
}

// expect records how a plan of the job's rentals is expected to turn out.
func (r *record) expect(outlook plan.Outlook) {
	r.Fleet.Finish, r.Fleet.Cost = outlook.Finish, r.Fleet.Spent+outlook.Cost
}

// learn takes note of how long a task took that ran from its beginning to its end.
func (e *Engine) learn(g *grant, took unit.Duration) {
	r, step := g.job, &g.job.Spec.Steps[g.Step]
	expected, learned := g.Speed.Scale(plan.Likely(step)), 1.0
	if where := e.book.Granted(g.ID).Place; where.Rented() && step.Profile != "" {
		o, f := e.book.Machine(r.ID, where[0].Rental).Offering, &r.fleet
		learned, f.mixed, f.lastType = e.experience.Learned(step.Profile, o), f.mixed || f.lastType != "" && f.lastType != o.Name, o.Name
		// Users pad their limits unequally, which would look like speed. So a limit tells only among the types of one job.
		if step.Estimate > 0 {
			e.notePace(step.Profile, o.Name, took, expected)
		} else if f.mixed {
			e.notePace(step.Profile, o.Name, took, max(1, unit.Duration(float64(expected)*r.Fleet.Pace())))
		}
	}
	r.Fleet.Took, r.Fleet.Expected = r.Fleet.Took+took, r.Fleet.Expected+max(1, unit.Duration(float64(expected)*learned))
}

func (e *Engine) notePace(profile, machineType string, took, expected unit.Duration) {
	for _, trial := range [...]plan.Trial{{Profile: profile, Type: machineType}, {Profile: profile}} {
		pace := e.experience.Paces[trial]
		pace = plan.Pace{Tasks: pace.Tasks + 1, Took: pace.Took + took, Expected: pace.Expected + expected}
		e.experience.Paces[trial] = pace
		e.out.Records.Paces = append(e.out.Records.Paces, world.PaceRecord{Trial: trial, Pace: pace})
	}
}

// offerings returns what could be rented for a job, or be quoted for it.
func (e *Engine) offerings(spec *job.Spec, quote bool) []*plan.Offering {
	offerings := plan.Offerings(e.site, spec)
	if quote {
		return offerings
	}
	return plan.Launchable(e.site, offerings)
}
