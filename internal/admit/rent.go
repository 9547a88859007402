package admit

import (
	"cmp"
	"slices"

	"charter/internal/fleet"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// QuoteEffort is how hard a fleet is sought for a new job.
const QuoteEffort = 100

// MayRent reports whether anything could be rented for the job, within some budget.
func (q Question) MayRent() bool {
	return len(q.Offerings) > 0 && q.Ready <= q.Now.Add(job.Horizon)
}

// Rent asks the fleet policy for a plan on own hosts and rented machines, which moves no other job.
func (q Question) Rent(effort int) Proposal {
	if !q.MayRent() || q.Spec.Budget == 0 {
		return Proposal{}
	}
	d, leeway := q.demand(effort)
	if !q.Spec.Promised() {
		return q.rentAtOnce(d)
	}
	solution, found := solve(q.Fleet.Plan, d)
	return proposed(solution, found, leeway)
}

func proposed(s plan.Solution, found bool, leeway unit.Duration) Proposal {
	return Proposal{Found: found, Change: plan.Change{Add: s.Segments, AddRentals: s.Rentals}, Leeway: leeway, Outlook: s.Outlook, Memo: s.Memo}
}

// demand returns the job's demand, and how long it may wait if it is to start now.
func (q Question) demand(effort int) (plan.Demand, unit.Duration) {
	s := q.Room.Site
	j := &job.Job{ID: q.Job, Spec: q.Spec, Progress: make([]job.Progress, len(q.Spec.Steps)), Fleet: new(job.Fleet)}
	// The search takes time, and its plan must not be stale when it is done.
	d := plan.NewDemand(q.Room, q.Now.Add(s.Start), j, q.Offerings, func(i int) *plan.Costs {
		return new(plan.CostsOf(s, &q.Spec.Steps[i], job.Evidence{}))
	})
	var leeway unit.Duration
	if q.Spec.Kind == job.Immediate {
		leeway = s.Start + q.slowestBoot()
	}
	d.Opens, d.Due, d.Effort = max(d.Opens, q.Ready), q.due().Add(leeway), effort
	return *d, leeway
}

func (q Question) slowestBoot() unit.Duration {
	return slices.MaxFunc(q.Offerings, func(a, b *plan.Offering) int { return cmp.Compare(a.Boot, b.Boot) }).Boot
}

// solve seeks a plan for a demand's goal. Whether there is a plan should not depend on that, so if it finds
// none it tries the other.
func solve(search func(*plan.Demand) (plan.Solution, bool), d plan.Demand) (plan.Solution, bool) {
	if solution, found := search(new(d)); found {
		return solution, true
	}
	if d.Goal == job.Cheapest {
		d.Goal = job.Soonest
	} else {
		d.Goal = job.Cheapest
	}
	return search(&d)
}

// rentAtOnce plans a job that has no deadline: for the soonest end within its budget or, unless that is its
// goal, for the cheapest that takes at most a quarter longer. If neither on-demand machines nor own hosts can run it,
// spot machines alone may do.
func (q Question) rentAtOnce(d plan.Demand) Proposal {
	goal := d.Goal
	d.Goal = job.Soonest
	solution, found := solve(fleet.Search, d)
	if !found && !Owned(q.Room.Site, q.Spec) && q.SpotCost > 0 && q.SpotCost <= q.Spec.Budget {
		return Proposal{Found: true, Aim: unit.Never, Outlook: plan.Outlook{Cost: q.SpotCost}}
	}
	if !found {
		return Proposal{}
	}
	if d.Goal, d.Due, d.Old = goal, plan.End(solution.Segments), solution.Plan; goal == job.Cheapest {
		d.Due = d.Due.Add(d.Due.Sub(max(d.Now, d.Opens)) / 4)
	}
	if better, found := q.Fleet.Plan(&d); found {
		solution = better
	}
	p := proposed(solution, true, 0)
	p.Aim = d.Due
	return p
}
