package admit

import (
	"fmt"
	"slices"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Refusal is a no, with the nearest things that would be a yes.
type Refusal struct {
	Reason string
	Offers []job.Offer
	Plans  []plan.Change // that would back each offer, were it taken at the last moment
}

// Refuse explains why there is no plan.
func (q Question) Refuse(withOffers bool) Refusal {
	r, owned := Refusal{Reason: TooLarge(q.Room.Site, q.Spec)}, Owned(q.Room.Site, q.Spec)
	tooLarge := r.Reason != ""
	if owned || !tooLarge && q.Ready > q.Now.Add(job.Horizon) {
		r.Reason = q.whyNoRoom() + q.overheads()
	}
	if withOffers && (owned || tooLarge) {
		for _, offer := range q.offers(tooLarge) {
			var change plan.Change
			if q.Spec.Promised() {
				change = q.taking(offer, Typing).Plan(new(plan.Draft), offerEffort).Change
			}
			r.add(offer, change)
		}
	}
	switch {
	case tooLarge:
	case q.MayRent():
		q.haggle(&r, withOffers)
	case len(q.Offerings) == 0 && len(plan.Offerings(q.Room.Site, q.Spec)) > 0:
		r.explain("the pools that rent have no driver, so they can only be quoted")
	}
	return r
}

func (r *Refusal) add(offer job.Offer, change plan.Change) {
	r.Offers, r.Plans = append(r.Offers, offer), append(r.Plans, change)
}

func (r *Refusal) explain(more string) {
	if r.Reason != "" {
		more = r.Reason + "; " + more
	}
	r.Reason = more
}

// haggle adds what renting would take to a refusal.
func (q Question) haggle(r *Refusal, withOffers bool) {
	if !withOffers {
		r.explain(fmt.Sprintf("no machines can be rented for it in time within %v", q.Spec.Budget) + q.crowded(q.due()))
		return
	}
	later := q.taking(job.Offer{}, Typing)
	if q.Spec.Kind == job.Reservation {
		later.Now = min(later.Now, max(q.Now, q.Spec.Start.Add(-q.Room.Site.Start-q.slowestBoot())))
	}
	d, _ := later.demand(QuoteEffort)
	reason, bargains := later.bargains(d)
	r.explain(noFleet(reason) + q.crowded(q.due()))
	for _, b := range bargains {
		change := plan.Change{Add: b.plan.Segments, AddRentals: b.plan.Rentals}
		// Of two offers of a deadline alone, only the earlier is of use.
		i := slices.IndexFunc(r.Offers, func(own job.Offer) bool { return own == job.Offer{Deadline: own.Deadline} })
		switch {
		case b.At != 0 && slices.ContainsFunc(r.Offers, func(own job.Offer) bool { return own.At != 0 && own.At <= b.At }):
		case i >= 0 && b.Deadline >= r.Offers[i].Deadline:
		case i >= 0 && b.Budget == 0:
			r.Offers[i], r.Plans[i] = b.Offer, change
		default:
			r.add(b.Offer, change)
		}
	}
}

// soonest returns a plain fit with no deadline, or nil if there is none within the horizon.
func (q Question) soonest() []*plan.Segment {
	d := plan.NewDraft(q.Room, q.Now, plan.SearchEffort)
	if !place.Job(d, q.lease(q.Now.Add(job.Horizon)), place.Whole) {
		return nil
	}
	return d.Change.Add
}

func (q Question) whyNoRoom() string {
	if q.Ready > q.Now.Add(job.Horizon) {
		return "a job that it waits for has no booked end: only a promised job, or a running one with a time limit, has one"
	}
	for i := range q.Spec.Steps {
		if len(q.Room.Usable(&q.Spec.Steps[i])) == 0 {
			return "too many of the hosts that could run it are drained, down or used by others"
		}
	}
	segments := q.soonest()
	if segments == nil {
		return q.whyNoRoomEver()
	}
	_, due := plan.Terms(q.Room.Site, q.Spec, q.Now)
	start, end := slices.MinFunc(segments, plan.ByStart).Span.Start, plan.End(segments)
	inTime, tasks := slotsBy(segments, due), slotsBy(segments, end)
	step, opens := &q.Spec.Steps[0], plan.Opens(q.Room.Site, q.Spec)
	switch wanted := max(q.Now, opens); {
	case q.Spec.Kind == job.Reservation && opens < min(q.Now, q.Spec.Start) && start == q.Now:
		return fmt.Sprintf("it needs %v before its start, to be staged and set up", plan.StageTime(q.Room.Site, step))
	case end <= due:
		return "the admission policy found no plan"
	case inTime > 0:
		return fmt.Sprintf("the hosts have room for %d of its %d tasks in time", inTime, tasks)
	case q.Spec.Kind != job.Deadline && q.Ready > wanted:
		return fmt.Sprintf("a job that it waits for may run until %v after its start", q.Ready.Sub(wanted).Ceil(unit.Second))
	case q.Spec.Kind != job.Deadline:
		return fmt.Sprintf("the hosts are taken; the first room is %v later", start.Sub(wanted).Ceil(unit.Second))
	case start == wanted:
		return fmt.Sprintf("it needs %v with the time to start and stop it, and the deadline less the margin leaves %v",
			end.Sub(start), max(0, due.Sub(start))/unit.Second*unit.Second)
	}
	return fmt.Sprintf("the first room is in %v, which is %v too late",
		start.Sub(q.Now).Ceil(unit.Second), end.Sub(due).Ceil(unit.Second))
}

// overheads says what travel adds to each slot, if that is a good part of it.
func (q Question) overheads() string {
	step := &q.Spec.Steps[0]
	if step.Stage+step.Collect <= step.Limit/10 {
		return ""
	}
	return fmt.Sprintf("; each host is booked %v to stage and set up, and each task %v to bring back its results, which "+
		"are cautious guesses until a run has timed them", step.Stage, step.Collect)
}

func (q Question) whyNoRoomEver() string {
	const years = job.Horizon / unit.Year
	for i := range q.Spec.Steps {
		d, step := plan.NewDraft(q.Room, q.Now, plan.SearchEffort), &q.Spec.Steps[i]
		if place.Earliest(d, step, unit.Second, q.Now.Add(plan.Unlimited/2).For(unit.Second)) == nil {
			return "a job with no time limit holds the room that it needs, until that job ends or is given a limit"
		}
	}
	return fmt.Sprintf("it would not be done within %d years, which is as far ahead as a promise goes", years)
}

// slotsBy returns how many slots end by a time.
func slotsBy(segments []*plan.Segment, t unit.Time) int {
	n := 0
	for _, s := range segments {
		rounds := int(max(0, t.Sub(s.Span.Start)) / s.Slot(0).Length())
		n += s.Width * min(rounds, s.Rounds)
	}
	return n
}
