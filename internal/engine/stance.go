package engine

import (
	"slices"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
)

// stance returns how a job stands that has some grants, a plan to fall back on, and markets to choose from.
func (e *Engine) stance(j *job.Job, grants []*grant, fallback plan.Plan, outlets []outlet) *plan.Stance {
	s := &plan.Stance{Now: e.now, Began: max(j.Submitted, j.Spec.Start), Due: unit.Never, Spare: j.Spec.Budget - j.Fleet.Spent - e.book.Held(j.ID)}
	if j.Spec.Promised() {
		s.Due = e.book.Due(j.ID)
	}
	for _, o := range outlets {
		s.Zones, s.Boot = append(s.Zones, e.zone(o)), max(s.Boot, o.offering.Boot+e.site.Start)
	}
	for i := range j.Spec.Steps {
		switch c := e.book.Costs(j.ID, i); {
		case j.Unplaced(i)+j.Progress[i].Running == 0:
		case c.Interrupt == job.Checkpoint:
			s.Save, s.Restore = max(s.Save, c.Tail(plan.Signal)), max(s.Restore, c.Move+c.Restore)
		case c.Interrupt == job.Restart:
			s.Stake = max(s.Stake, c.Limit)
		}
	}
	s.Pace = paceOf(j)
	e.measureWork(s, j, grants, fallback, outlets)
	if s.Whole = max(s.Whole, j.Fleet.Whole, s.Left); s.Left+s.Unsaved > 0 && !j.Unbacked() {
		onDemand := plan.Plan{Rentals: slices.DeleteFunc(slices.Clone(fallback.Rentals), func(r *plan.Rental) bool { return r.Zone != "" || !r.Open() })}
		s.Hourly = hourly(onDemand)
	}
	for i, o := range outlets {
		s.Zones[i].Machines = o.effort * float64(unit.Hour) / float64(max(s.Whole, 1))
	}
	for _, r := range fallback.Rentals {
		if r.Machine == 0 || !r.Open() {
			continue
		}
		held := &s.OnDemand
		if r.Zone != "" {
			held, s.In = &s.Spot, max(0, slices.IndexFunc(outlets, func(o outlet) bool { return o.source == r.Source() }))
		}
		if *held = max(*held, plan.Booting); r.State == ledger.Up {
			*held = plan.Working
		}
	}
	return s
}

// measureWork fills in how long a job has yet to work, and how much of what it has done is unsaved.
func (e *Engine) measureWork(s *plan.Stance, j *job.Job, grants []*grant, fallback plan.Plan, outlets []outlet) {
	works, end, ahead := unit.Never, unit.Time(0), unit.Duration(unit.Never) // of the plan, by what has been saved since it was made
	for _, slot := range fallback.Segments {
		if c := e.book.Costs(j.ID, slot.Step).Rented(0); slot.Place.Rented() {
			works, end = min(works, slot.Span.Start.Add(c.Lead(slot.From))), max(end, slot.Span.End)
			if ahead > 0 {
				ahead = min(ahead, max(0, e.book.Saved(j.ID, slot.Step)-slot.From))
			}
		}
	}
	unsaved, exposed, tasks := unit.Duration(unit.Never), 0, 0
	for _, g := range grants {
		switch {
		case g.State == plan.Over || g.Machines == nil:
		case g.Exposed:
			unsaved, exposed = min(unsaved, max(0, e.now.Sub(g.Since))), exposed+1
		case g.Cut == "":
			works, end, ahead = min(works, g.Since), max(end, g.Span.End), 0
		}
	}
	for i := range j.Spec.Steps {
		tasks += j.Unplaced(i) + j.Progress[i].Running
	}
	if s.Left = max(0, end.Sub(max(e.now, works))-ahead); j.Unbacked() {
		// It has no plan to go by.
		if s.Whole = plan.Shortest(e.site, j.Spec); len(outlets) > 0 {
			machines := e.site.Clouds[outlets[0].offering.Cloud].Quota.Machines
			s.Whole = max(s.Whole, unit.Duration(outlets[0].effort*float64(unit.Hour))/unit.Duration(machines))
		}
		s.Left = unit.Duration(float64(s.Whole) * shareLeft(j))
		for _, g := range grants {
			s.Left = max(0, s.Left-g.Saved/unit.Duration(max(1, tasks)))
		}
	}
	// The fallback is the shorter for what runs on spot only if all of it does.
	if exposed > 0 && exposed == tasks {
		s.Unsaved = min(unsaved, s.Left)
		s.Left -= s.Unsaved
	}
}

// shareLeft returns the share of a job's work that its tasks which have not ended have yet to do, less what those that
// wait have saved.
func shareLeft(j *job.Job) float64 {
	var left, whole float64
	for i := range j.Spec.Steps {
		step, p := &j.Spec.Steps[i], &j.Progress[i]
		left, whole = left+float64(step.Limit.Times(step.Tasks()-p.Ended())), whole+float64(step.Limit.Times(step.Tasks()))
		for _, task := range p.Again {
			left -= float64(task.Worked)
		}
	}
	return max(0, left) / whole
}

// paceOf returns the share of their limits that a job's tasks are expected to take.
func paceOf(j *job.Job) float64 {
	var likely, limits float64
	for i := range j.Spec.Steps {
		step := &j.Spec.Steps[i]
		likely, limits = likely+float64(plan.Likely(step).Times(step.Tasks())), limits+float64(step.Limit.Times(step.Tasks()))
	}
	return min(1, j.Fleet.Pace()*likely/limits)
}

// hourly returns what a plan's rentals cost an hour, from the first launch to the last end.
func hourly(p plan.Plan) unit.Money {
	span := unit.Span{Start: unit.Never}
	for _, r := range p.Rentals {
		span = unit.Span{Start: min(span.Start, r.Span.Start), End: max(span.End, r.Span.End)}
	}
	if span.Length() <= 0 {
		return 0
	}
	return unit.Money(unit.MulDivUp(int64(p.Bill()), int64(unit.Hour), int64(span.Length())))
}
