package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charter/internal/admit"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Detail is a copy of all that the engine knows of an unfinished job.
type Detail struct {
	Job      job.Job
	Why      string // what its next task waits for; empty if none waits
	Expected unit.Time
	Cost     unit.Money   // that is expected
	Needs    unit.Money   // the budget that it would take to go on, if it lacks that
	Stance   *plan.Stance // nil unless it uses spot machines
	Plan     plan.Plan
	Grants   []plan.Grant
}

// Explain describes a job, and reports whether it is unfinished.
func (e *Engine) Explain(id job.ID) (Detail, bool) {
	r := e.jobs[id]
	if r == nil {
		return Detail{}, false
	}
	d := Detail{Job: r.Clone(), Why: e.why(r), Expected: e.expected(r.Job, e.segments(r)), Plan: e.book.Plan(id)}
	d.Cost, d.Needs = expectedCost(r.Job, d.Plan), admit.Cents(e.book.Needs(id))
	if r.rides() {
		d.Stance = e.stance(r.Job, r.grants, d.Plan, r.ride.outlets)
	}
	for _, g := range r.grants {
		d.Grants = append(d.Grants, g.Grant)
	}
	slices.SortFunc(d.Grants, func(a, b plan.Grant) int { return cmp.Compare(a.ID, b.ID) })
	return d, true
}

// expected returns the likely finish of a job with some segments, or zero if some task has no slot or no limit.
func (e *Engine) expected(j *job.Job, segments []*plan.Segment) unit.Time {
	switch end := e.book.End(j.ID); {
	case end > e.now.Add(plan.Unlimited/2) || j.Stopping:
		return 0
	case e.book.Rents(j.ID):
		return max(e.now, min(cmp.Or(j.Fleet.Finish, end), end))
	}
	return max(e.now, plan.Expected(e.site, j.Spec, segments))
}

// expectedCost returns what a job with a plan is likely to cost in all.
func expectedCost(j *job.Job, p plan.Plan) unit.Money {
	if j.Fleet == nil {
		return 0
	}
	atTheLimits := j.Fleet.Spent + p.Bill()
	return max(j.Fleet.Spent, min(cmp.Or(j.Fleet.Cost, atTheLimits), atTheLimits))
}

// shortfall says, after a prefix, what a job whose budget does not cover all its tasks would need. Otherwise it is empty.
func (e *Engine) shortfall(r *record, prefix string) string {
	if r.State.Final() || e.book.Needs(r.ID) == 0 {
		return ""
	}
	return fmt.Sprintf("%sits budget of %v does not cover the tasks that are left; what is done is kept, and it goes on with: charter extend %d --budget %s",
		prefix, r.Spec.Budget, r.ID, strings.TrimPrefix(admit.Cents(e.book.Needs(r.ID)).String(), "$"))
}

func (e *Engine) why(r *record) string {
	if short := e.shortfall(r, ""); short != "" {
		return short
	}
	for _, g := range r.grants {
		if host := e.cutOff(g); host != "" {
			return fmt.Sprintf("%s, and a task may still be running there; if you know that it is not, say so with: charter hosts lost %s", unreachable(host), host)
		}
		if g.Paused() && !r.Stopping {
			return "it is paused for other work, and goes on " + e.in(g.Pauses[0].End) + " at the latest"
		}
	}
	for i := range r.steps {
		if r.Waiting(i) > 0 && r.steps[i].blockers == 0 {
			return e.whyStepWaits(r, i)
		}
	}
	return ""
}

func (e *Engine) whyStepWaits(r *record, i int) string {
	step, waiting := &r.Spec.Steps[i], e.book.Waiting(r.ID, i)
	switch tooLarge := admit.TooLarge(e.site, r.Spec); {
	case tooLarge != "":
		return "the site has changed: " + tooLarge
	case r.waitsFor > 0:
		next := slices.IndexFunc(r.parents, func(parent *record) bool { return !parent.State.Final() })
		return fmt.Sprintf("it waits for job %d to be done", r.parents[next].ID)
	case r.Unbacked():
		return "it waits for a spot machine to be had at its bid"
	case r.rides() && r.ride.course == putOff:
		return "it waits for a spot machine, and goes on demand " + e.in(r.ride.until) + " at the latest"
	case len(waiting) > 0 && waiting[0].Place.Rented():
		return "its slot on a rented machine starts " + e.in(waiting[0].Span.Start)
	case len(e.book.Room.Usable(step)) == 0 && r.Fleet == nil:
		return "too many of the hosts that could run it are drained, down or used by others"
	case r.steps[i].grants >= step.AtOnce():
		return fmt.Sprintf("its array runs at most %d at once", step.AtOnce())
	case r.Booked():
		if len(waiting) == 0 {
			return "there is no room for it at any time"
		}
		if start := waiting[0].Span.Start; start > r.Spec.Start {
			return "other work holds the room; its slot starts " + e.in(start) + ", and it starts earlier if that work does not need all its time"
		}
		return "its slot starts " + e.in(waiting[0].Span.Start)
	case r.Spec.Start > e.now:
		return "it may start " + e.in(r.Spec.Start)
	}
	return e.whyQueued(r, i)
}

func (e *Engine) whyQueued(r *record, i int) string {
	const manyAhead = 1000
	step := &r.Spec.Steps[i]
	why := "it is first in the queue"
	switch ahead := e.queue.Ahead(&r.steps[i].entry, manyAhead); {
	case ahead == manyAhead:
		why = fmt.Sprintf("%d or more jobs are ahead of it in the queue", ahead)
	case ahead > 1:
		why = fmt.Sprintf("%d jobs are ahead of it in the queue", ahead)
	case ahead == 1:
		why = "1 job is ahead of it in the queue"
	}
	switch slot := e.queue.Prospect(e.now, e.book, &r.steps[i].entry); {
	case slot == nil:
		return why + "; a job with no time limit holds the room that it needs, or will"
	case slot.Span.Start > e.now && step.Limit == 0:
		return fmt.Sprintf("%s; with no time limit it must wait until nothing more is booked, %s as things stand; "+
			"with a limit (charter extend %d --time 1h) it may start sooner", why, e.in(slot.Span.Start), r.ID)
	case slot.Span.Start > e.now:
		return why + "; as things stand there is room for it " + e.in(slot.Span.Start)
	case len(e.offered.plans) > 0:
		return why + "; the free room is kept for a minute for an offer"
	}
	return why + "; the free room is kept for the first of them"
}

// in words a time that is to come. The engine does not know the reader's zone.
func (e *Engine) in(t unit.Time) string {
	return "in " + max(0, t.Sub(e.now)).Ceil(unit.Second).String()
}
