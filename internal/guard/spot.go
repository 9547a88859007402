package guard

import (
	"errors"
	"slices"

	"charter/internal/book"
	"charter/internal/fleet"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// A job on spot machines keeps a whole plan on on-demand ones, which counts on no work but what has been saved.
// The guard puts that plan off for as long as it can still be in time, and spot machines may work until then. So a
// reclaim changes nothing in the plan, and at any moment the time, the money and the quota to finish are booked.

// ErrNoTime says that a job has too little time left for its plan to be put off.
var ErrNoTime = errors.New("the plan cannot wait")

// PutOff gives back a job's on-demand machines as their tasks leave, and books the rest of the job to start as late
// as it can, which must not be before a time. It returns when that is.
func PutOff(b *book.Book, now unit.Time, j *job.Job, notBefore unit.Time) (unit.Time, plan.Change, error) {
	d := *b.Demand(now, j.ID)
	along, leaving := vacate(b, &d)
	own := keepOwn(&d)
	for _, s := range d.Fixed {
		if s.Exposed {
			notBefore = max(notBefore, s.Span.End)
		}
	}
	fallback, length, found := pace(d, j, slices.DeleteFunc(b.Rentals(j.ID), func(r *plan.Rental) bool { return r.Zone == "" || !r.Open() }))
	if !found {
		return 0, plan.Change{}, ErrNoTime
	}
	d.Old, d.Goal = fallback, job.Soonest
	// Own hosts and quotas may be taken by then, so that the plan has to start sooner.
	for wait := d.Due.Sub(now) - length; wait > 0 && now.Add(wait) >= notBefore; wait /= 2 {
		d.Now = now.Add(wait)
		if late, found := fleet.Shift(&d); found {
			late.Segments, late.Rentals = append(own, late.Segments...), append(late.Rentals, leaving...)
			change, err := replace(b, now, j.ID, late.Plan, along)
			return d.Now, change, err
		}
	}
	return 0, plan.Change{}, ErrNoTime
}

// Movable reports whether a task on demand would be stopped, to go on elsewhere, if its job's plan were put off.
func Movable(b *book.Book, now unit.Time, s *plan.Segment) bool {
	const worth = 4 // times the move, of work that is left
	c := b.CostsIn(s)
	return s.Place.Rented() && s.Cut == "" && s.State == plan.Going && c.Keeps &&
		s.Span.End.Sub(now) > worth*(c.LastCall()+c.Lead(1)+c.Stretch())
}

// vacate takes the on-demand machines out of a demand. It returns the cuts of the tasks that move, and the rentals
// with their new ends.
func vacate(b *book.Book, d *plan.Demand) (cuts plan.Change, leaving []*plan.Rental) {
	busy := map[int]unit.Time{}
	for i, s := range d.Fixed {
		if c, work := b.CostsIn(s), &d.Work[s.Step]; Movable(b, d.Now, s) {
			cut := *s
			if cut.Cut = plan.Signal; c.Futile(s, d.Now) {
				cut.Cut = plan.Kill
			}
			if cut.Span.End = d.Now.Add(c.Tail(cut.Cut)); work.Tasks == 0 || c.Saved(&cut) < work.From {
				work.From = c.Saved(&cut)
			}
			work.Tasks, work.Opens = work.Tasks+1, max(work.Opens, cut.Span.End)
			d.Fixed[i], cuts.Drop, cuts.Add = &cut, append(cuts.Drop, s), append(cuts.Add, &cut)
		}
		for _, share := range s.Place {
			busy[share.Rental] = max(busy[share.Rental], d.Fixed[i].Span.End)
		}
	}
	for _, r := range d.Live {
		r = r.Until(max(d.Now, busy[r.Number]).Add(r.Offering.Stop))
		// What it is funded for beyond that can be had back, if it comes to that.
		leaving, d.Money = append(leaving, r), d.Money+r.Held()-r.Cost()
	}
	*d = besides(*d, leaving)
	d.Live = nil
	return cuts, leaving
}

// keepOwn fixes in a demand the slots on own hosts that wait for nothing that is rented, and returns them. They cost
// nothing, so there is nothing to be gained by putting them off.
func keepOwn(d *plan.Demand) (own []*plan.Segment) {
	rents, waits := make([]bool, len(d.Work)), make([]bool, len(d.Work))
	for _, s := range d.Old.Segments {
		rents[s.Step] = rents[s.Step] || s.Place.Rented()
	}
	for i := range d.Work {
		waits[i] = slices.ContainsFunc(d.Spec.Steps[i].After, func(parent int) bool { return rents[parent] || waits[parent] })
	}
	d.Old.Segments = slices.DeleteFunc(slices.Clone(d.Old.Segments), func(s *plan.Segment) bool {
		if s.Place.Rented() || waits[s.Step] {
			return false
		}
		own, d.Work[s.Step].Tasks = append(own, s), d.Work[s.Step].Tasks-s.Finishes()
		d.Room.Edit(s, d.Spec.Steps[s.Step].Need, plan.Take)
		return true
	})
	d.Fixed = append(d.Fixed, own...)
	return own
}

// Fallback returns the plan that a new job would fall back on, were it to start now on some offerings.
func Fallback(b *book.Book, now unit.Time, j *job.Job, offerings []*plan.Offering) (plan.Plan, bool) {
	d := *b.Demand(now, j.ID)
	d.Offerings = slices.DeleteFunc(slices.Clone(offerings), func(o *plan.Offering) bool { return o.Bid > 0 })
	own := keepOwn(&d)
	fallback, _, found := pace(d, j, nil)
	fallback.Segments = slices.SortedStableFunc(slices.Values(append(own, fallback.Segments...)), plan.ByStart)
	return fallback, found
}

// pace returns a fallback that starts at once, and how long it takes. The quicker it is, the longer spot machines may
// work, so it is the quickest that costs no more than the old plan, or at first a little more.
func pace(d plan.Demand, j *job.Job, spot []*plan.Rental) (plan.Plan, unit.Duration, bool) {
	const premium = 20       // one part in so many
	const manySteps = 20_000 // above which the old plan is only brought up to date
	d.Now, d.Goal, d.Work = max(d.Now, d.Opens), job.Cheapest, slices.Clone(d.Work)
	// Spot machines will be gone by whenever it starts.
	d.Fixed = slices.DeleteFunc(slices.Clone(d.Fixed), func(s *plan.Segment) bool { return s.Exposed })
	for i := range d.Work {
		d.Work[i].Opens = 0
	}
	d.Room = d.Room.Snapshot()
	for _, r := range spot {
		d.Room.Quotas[r.Offering.Cloud].Give(r.Span, site.QuotaFor(r.Offering.Size))
	}
	solution, found := solve(d, 0)
	if first := j.Fleet.Whole == 0; found && (first || d.Tasks() > 1 && len(d.Work) <= manySteps) {
		money := solution.Held()
		if first {
			money, d.Effort = money+money/premium, thorough/4
		}
		d.Goal, d.Money, d.Old = job.Soonest, min(d.Money, money), solution.Plan
		if quicker, found := fleet.Search(&d); found {
			solution = quicker
		}
	}
	return solution.Plan, plan.End(solution.Segments).Sub(d.Now), found
}

// BringForward starts a job's plan at once, and reports whether it could.
func BringForward(b *book.Book, now unit.Time, j *job.Job) (plan.Change, bool) {
	d := Demand(b, now, j)
	along := recall(b, d)
	solution, found := solve(*d, 0)
	if !found {
		return plan.Change{}, false
	}
	change, err := replace(b, now, j.ID, solution.Plan, along)
	return change, err == nil
}

// recall has the exposed tasks in a demand that can save leave by the time that a new machine could be up, and returns that change.
func recall(b *book.Book, d *plan.Demand) (change plan.Change) {
	var boot unit.Duration
	if len(d.Offerings) > 0 {
		boot = d.Offerings[0].Boot
	}
	for i := range d.Work {
		d.Work[i].Opens = 0
	}
	for i, s := range d.Fixed {
		c, sooner := b.CostsIn(s), *s
		sooner.Span.End = d.Now.Add(max(boot, c.LastCall()))
		if s.Exposed && c.Interrupt == job.Checkpoint && sooner.Span.End < s.Span.End && (s.State == plan.Going || s.State == plan.Saving) {
			d.Fixed[i], change.Drop, change.Add = &sooner, append(change.Drop, s), append(change.Add, &sooner)
		}
		if s.Cut != "" && s.State != plan.Over {
			d.Work[s.Step].Opens = max(d.Work[s.Step].Opens, d.Fixed[i].Span.End)
		}
	}
	return change
}
