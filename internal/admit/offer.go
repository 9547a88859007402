package admit

import (
	"slices"
	"sort"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Typing is how long an offer stays good, if no other promise takes its room.
const Typing = unit.Minute

const (
	maxOffers   = 3                      // keeps a refusal short on a site of many pools
	offerEffort = plan.SearchEffort / 64 // for each of the few dozen questions that offers take
	bisections  = 10                     // find the earliest time to a thousandth of the span that it lies in
)

// offers returns the nearest things to the job that would be accepted.
func (q Question) offers(tooLarge bool) []job.Offer {
	var offers []job.Offer
	add := func(offer job.Offer, found bool) {
		if found && len(offers) < maxOffers && !slices.Contains(offers, offer) {
			offers = append(offers, offer)
		}
	}
	if !tooLarge {
		add(q.later(job.Offer{}))
		add(q.splittable())
		add(q.narrower())
		add(q.throttled())
		return offers
	}
	for p := range q.Room.Site.Pools {
		if offer := cutTo(&q.Room.Site.Pools[p], q.Spec); q.accepts(offer) {
			add(offer, true)
		} else if q.Spec.Promised() {
			add(q.later(offer))
		}
	}
	return offers
}

// taking returns the question that is asked by taking an offer after a delay. What is due to start, or to
// be interrupted, by then can no longer be moved.
func (q Question) taking(offer job.Offer, delay unit.Duration) Question {
	q.Spec, q.Now, q.delay = offer.Apply(q.Spec), q.Now.Add(delay), delay
	if others := q.Others; delay > 0 {
		q.Kin = nil
		q.Others = func() []*plan.Lease {
			return slices.DeleteFunc(slices.Clone(others()), func(l *plan.Lease) bool {
				return slices.ContainsFunc(l.Booked, func(s *plan.Segment) bool {
					return s.Grant == 0 && s.Span.Start <= q.Now || min(s.Span.End, l.PartOf(s).Costs.NextOrder(s)) <= q.Now
				})
			})
		}
	}
	return q
}

// accepts puts an offer to the policy, both as if it were taken at the last moment, and now.
func (q Question) accepts(offer job.Offer) bool {
	for _, delay := range []unit.Duration{Typing, 0} {
		taken := q.taking(offer, delay)
		if taken.Spec.Validate(taken.Now) != nil || !Owned(q.Room.Site, taken.Spec) ||
			taken.Spec.Promised() && !taken.Plan(new(plan.Draft), offerEffort).Found {
			return false
		}
	}
	return true
}

// later adds to an offer the earliest deadline, or start, that the policy is found to accept: a plain fit
// gives one that serves, and the minutes before it are bisected.
func (q Question) later(offer job.Offer) (job.Offer, bool) {
	moved, early := &offer.At, max(q.Spec.Start, q.Now.Add(Typing))
	if q.Spec.Kind == job.Deadline {
		moved, early = &offer.Deadline, q.Spec.Deadline
	}
	try := func(t unit.Time) bool {
		*moved = t
		return q.accepts(offer)
	}
	late, found := q.taking(offer, Typing).plainTime(try)
	if !found {
		return offer, false
	}
	for range bisections {
		middle := ((early + late - unit.Time(unit.Minute)) / 2).Ceil(unit.Minute)
		if middle <= early || middle >= late {
			break
		}
		if try(middle) {
			late = middle
		} else {
			early = middle
		}
	}
	*moved = late
	return offer, true
}

// plainTime returns a deadline or a start, on a whole minute, with which a plain fit would serve and that
// try takes.
func (q Question) plainTime(try func(unit.Time) bool) (unit.Time, bool) {
	const tries = 16
	for n := range tries {
		segments := q.soonest()
		if segments == nil {
			break
		}
		// A greedy fit may do worse for starting earlier, and a reservation needs all its room at once.
		// Where the first guess fails, steps that double find a time that serves.
		slack := plan.SlotLength(q.Room.Site, &q.Spec.Steps[0]).Times(1 << n / 2)
		t := q.Room.Site.Margin.Deadline(q.Now.Add(-q.delay), plan.End(segments).Add(slack)).Ceil(unit.Minute)
		if q.Spec.Kind != job.Deadline {
			t = slices.MinFunc(segments, plan.ByStart).Span.Start.Add(plan.StageTime(q.Room.Site, &q.Spec.Steps[0])).Ceil(unit.Minute)
			q.Now = t.Add(max(slack, unit.Minute))
		}
		if try(t) {
			return t, true
		}
	}
	return 0, false
}

// splittable offers to run the job in pieces.
func (q Question) splittable() (job.Offer, bool) {
	offer := job.Offer{Checkpoint: true}
	helps := slices.ContainsFunc(q.Spec.Steps, func(step job.Step) bool {
		return step.Tasks() == 1 && !plan.CostsOf(q.Room.Site, &step, job.Evidence{}).Keeps
	})
	return offer, q.Spec.Kind == job.Deadline && helps && q.accepts(offer)
}

// narrower offers the most nodes with which the job would be in time.
func (q Question) narrower() (job.Offer, bool) {
	if len(q.Spec.Steps) > 1 {
		return job.Offer{}, false
	}
	most := sort.Search(q.Spec.Steps[0].Nodes-1, func(n int) bool { return !q.accepts(job.Offer{Nodes: n + 1}) })
	return job.Offer{Nodes: most}, most > 0
}

// throttled offers an array that must start on time the most tasks at once with which it could.
func (q Question) throttled() (job.Offer, bool) {
	step := &q.Spec.Steps[0]
	if len(q.Spec.Steps) > 1 || q.Spec.Kind == job.Deadline {
		return job.Offer{}, false
	}
	most := sort.Search(step.AtOnce()-1, func(n int) bool { return !q.accepts(job.Offer{AtOnce: n + 1}) })
	return job.Offer{AtOnce: most}, most > 0
}
