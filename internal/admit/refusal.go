package admit

import (
	"fmt"
	"slices"
	"sort"

	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Typing is how long an offer stays good, if no other promise takes its room.
const Typing = unit.Minute

// maxOffers keeps a refusal short on a site of many pools.
const maxOffers = 3

// Refusal is a no, with the nearest things that would be a yes.
type Refusal struct {
	Reason string
	Offers []job.Offer
	Room   []*plan.Segment // what the first offer would be booked in, were it taken at the last moment
}

// Refuse explains why there is no plan. Every offer has been put to the policy, both now and after Typing.
func (q Question) Refuse(withOffers bool) Refusal {
	r := Refusal{Reason: TooLarge(q.Room.Site, q.Spec)}
	tooLarge := r.Reason != ""
	if !tooLarge {
		r.Reason = q.whyNoRoom()
	}
	if !withOffers {
		return r
	}
	add := func(offer job.Offer) bool {
		accepted := q.accepts(offer)
		if accepted && len(r.Offers) < maxOffers && !slices.Contains(r.Offers, offer) {
			if r.Offers = append(r.Offers, offer); len(r.Offers) == 1 && q.Spec.Promised() {
				r.Room = q.taking(offer, Typing).soonest()
			}
		}
		return accepted
	}
	if !tooLarge {
		q.later(job.Offer{}, add)
		q.narrower(add)
		return r
	}
	for p := range q.Room.Site.Pools {
		if offer := cutTo(&q.Room.Site.Pools[p], q.Spec); !add(offer) && q.Spec.Promised() {
			q.later(offer, add)
		}
	}
	return r
}

// taking returns the question that is asked by taking an offer after a delay.
func (q Question) taking(offer job.Offer, delay unit.Duration) Question {
	q.Spec, q.Now = offer.Apply(q.Spec), q.Now.Add(delay)
	return q
}

func (q Question) accepts(offer job.Offer) bool {
	for _, delay := range []unit.Duration{0, Typing} {
		taken := q.taking(offer, delay)
		if taken.Spec.Validate(taken.Now) != nil || TooLarge(q.Room.Site, taken.Spec) != "" {
			return false
		}
		if taken.Spec.Promised() {
			if _, found := taken.Plan(plan.SearchEffort); !found {
				return false
			}
		}
	}
	return true
}

// soonest returns a plain fit with no deadline, or nil if there is none within the horizon.
func (q Question) soonest() []*plan.Segment {
	d := plan.NewDraft(q.Room, q.Now, plan.SearchEffort)
	if !place.Job(d, q.request(q.Now.Add(job.Horizon))) {
		return nil
	}
	return d.Change.Add
}

// later adds to an offer the first deadline, or the first start, on a whole minute that add takes.
func (q Question) later(offer job.Offer, add func(job.Offer) bool) {
	const tries = 16
	late := q.taking(offer, Typing)
	for try := range tries {
		segments := late.soonest()
		if segments == nil {
			return
		}
		// A greedy fit may do worse for starting earlier, and a reservation needs all its room at once.
		// Where the first guess fails, steps that double find a time that serves.
		slack := plan.SlotLength(q.Room.Site, &q.Spec.Steps[0]).Times(1 << try / 2)
		if q.Spec.Kind == job.Deadline {
			offer.Deadline = q.Room.Site.Margin.Deadline(q.Now, plan.End(segments).Add(slack)).Ceil(unit.Minute)
		} else {
			offer.At = slices.MinFunc(segments, plan.ByStart).Span.Start.Ceil(unit.Minute)
			late.Now = offer.At.Add(max(slack, unit.Minute))
		}
		if add(offer) {
			return
		}
	}
}

// narrower offers the most nodes with which the job would be in time.
func (q Question) narrower(add func(job.Offer) bool) {
	if len(q.Spec.Steps) > 1 {
		return
	}
	most := sort.Search(q.Spec.Steps[0].Nodes-1, func(n int) bool {
		return !q.accepts(job.Offer{Nodes: n + 1})
	})
	if most > 0 {
		add(job.Offer{Nodes: most})
	}
}

func (q Question) whyNoRoom() string {
	for i := range q.Spec.Steps {
		if len(q.Room.Usable(&q.Spec.Steps[i])) == 0 {
			return "too many of the hosts that could run it are drained or down"
		}
	}
	if q.Ready > q.Now.Add(job.Horizon) {
		return "a job that it waits for has no booked end: only a promised job, or a running one with a time limit, has one"
	}
	segments := q.soonest()
	if segments == nil {
		return fmt.Sprintf("there is no room within %v: a job with no time limit holds its CPUs, memory and GPUs "+
			"until it ends or is given one", job.Horizon)
	}
	_, due := plan.Terms(q.Room.Site, q.Spec, q.Now)
	start, end := slices.MinFunc(segments, plan.ByStart).Span.Start, plan.End(segments)
	inTime, tasks := slotsBy(segments, due), slotsBy(segments, end)
	switch wanted := max(q.Now, q.Spec.Start); {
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

// slotsBy returns how many slots end by a time.
func slotsBy(segments []*plan.Segment, t unit.Time) int {
	n := 0
	for _, s := range segments {
		rounds := int(max(0, t.Sub(s.Span.Start)) / s.Slot(0).Length())
		n += s.Width * min(rounds, s.Rounds)
	}
	return n
}
