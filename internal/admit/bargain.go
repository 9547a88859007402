package admit

import (
	"cmp"
	"fmt"
	"slices"

	"charter/internal/fleet"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// bargain is an offer that rents, and the plan that backs it. No policy has a hand in it: a job that takes
// the offer is booked on that plan if the policy finds none.
type bargain struct {
	job.Offer
	plan plan.Plan
}

const cent = unit.Dollar / 100

// Cents rounds an amount up to what can be typed as a budget.
func Cents(m unit.Money) unit.Money { return (m + cent - 1) / cent * cent }

// leastBudget returns the cheapest way to meet a demand's deadline.
func (q Question) leastBudget(d plan.Demand) (bargain, bool) {
	spent := q.Spec.Budget - d.Money
	d.Goal, d.Money = job.Cheapest, unit.MaxMoney
	solution, found := solve(fleet.Search, d)
	return bargain{job.Offer{Budget: Cents(spent + solution.Held())}, solution.Plan}, found
}

// earliestDeadline returns the soonest that a demand can be met with its money.
func (q Question) earliestDeadline(d plan.Demand) (bargain, bool) {
	d.Goal, d.Due = job.Soonest, q.Now.Add(job.Horizon/2)
	solution, found := solve(fleet.Search, d)
	return bargain{job.Offer{Deadline: q.deadlineFor(plan.End(solution.Segments))}, solution.Plan}, found
}

// deadlineFor returns the first whole minute that is late enough a deadline for a plan that ends at a time.
func (q Question) deadlineFor(end unit.Time) unit.Time {
	return q.Room.Site.Margin.Deadline(q.Now.Add(-q.delay), end).Ceil(unit.Minute)
}

// bargains returns the least budget and the earliest deadline with which a demand could be met or, if no
// budget would do, the two together. The reason says what renting would take.
func (q Question) bargains(d plan.Demand) (reason string, all []bargain) {
	cheapest, affordable := q.leastBudget(d)
	if spot := Cents(q.SpotCost); spot > q.Spec.Budget && (!affordable || spot < cheapest.Budget) {
		return fmt.Sprintf("spot machines cost about %v at today's prices", spot), []bargain{{Offer: job.Offer{Budget: Cents(spot + spot/10)}}}
	}
	if len(d.Offerings) == 0 && len(d.Live) == 0 && q.Spec.Promised() {
		return "only spot machines can be rented for it, and they back no promise; leave out its deadline or start", nil
	}
	if len(d.Offerings) == 0 && len(d.Live) == 0 && q.SpotCost == 0 {
		return "only spot machines can be rented for it, and no market that could run all of it has been seen below its bid", nil
	}
	if affordable && cheapest.Budget > q.Spec.Budget {
		reason, all = fmt.Sprintf("renting costs %v at the time limits", cheapest.Budget), append(all, cheapest)
	} else if affordable {
		reason = "the fleet policy found no plan"
	}
	if q.Spec.Kind != job.Deadline {
		if !affordable && q.Spec.Promised() && len(q.Offerings) > 0 {
			all = q.laterStart(d)
		}
		return reason, all
	}
	if soonest, found := q.earliestDeadline(d); found && d.Money > 0 && soonest.Deadline > q.Spec.Deadline {
		all = append(all, soonest)
	}
	if affordable {
		return reason, all
	}
	rich := d
	rich.Money = unit.MaxMoney
	fastest, found := q.earliestDeadline(rich)
	if !found {
		return "", all
	}
	both := q.priced(d, fastest)
	if len(all) == 0 || both.Deadline < all[0].Deadline {
		all = append(all, both)
	}
	return fmt.Sprintf("with any budget it takes %v", plan.End(fastest.plan.Segments).Sub(q.Now).Ceil(unit.Second)), all
}

// laterStart offers a job that must start on time the first minute at which its machines could be up.
func (q Question) laterStart(d plan.Demand) []bargain {
	d.Money = unit.MaxMoney
	soonest, found := q.earliestDeadline(d)
	if !found || len(d.Live) > 0 || len(soonest.plan.Segments) == 0 {
		return nil
	}
	at := slices.MinFunc(soonest.plan.Segments, plan.ByStart).Span.Start.Add(Typing).Ceil(unit.Minute)
	q.Spec = job.Offer{At: at}.Apply(q.Spec)
	d, _ = q.demand(d.Effort)
	b, found := q.leastBudget(d)
	if b.At = at; b.Budget <= q.Spec.Budget {
		b.Budget = 0
	}
	if !found {
		return nil
	}
	return []bargain{b}
}

// crowded adds to a reason that other jobs have booked all of a quota before a time, if they have.
func (q Question) crowded(before unit.Time) string {
	for c := range q.Room.Quotas {
		cloud := &q.Room.Site.Clouds[c]
		if span := (unit.Span{Start: q.Now, End: before}); span.Length() > 0 && q.Room.Quotas[c].Free(span).Memory == 0 {
			return fmt.Sprintf("; other jobs have booked all %d machines that pool %s may rent, for some of that time", cloud.Quota.Machines, cloud.Name)
		}
	}
	return ""
}

// priced adds the least budget to an offer of a deadline.
func (q Question) priced(d plan.Demand, b bargain) bargain {
	d.Due, d.Old = q.Room.Site.Margin.Due(q.Now.Add(-q.delay), b.Deadline), b.plan
	if cheapest, found := q.leastBudget(d); found {
		b.plan = cheapest.plan
	}
	b.Budget = Cents(q.Spec.Budget - d.Money + b.plan.Held())
	return b
}

// RefuseExtension says why a job that is under way cannot have new terms, for which it has a demand.
func (q Question) RefuseExtension(d *plan.Demand) Refusal {
	q, later := q.taking(job.Offer{}, Typing), *d
	later.Now = q.Now
	reason, bargains := q.bargains(later)
	r := Refusal{Reason: noFleet(reason)}
	for _, b := range bargains {
		r.Offers = append(r.Offers, b.Offer)
	}
	return r
}

func noFleet(reason string) string {
	if reason == "" {
		return "no machines can be rented for it in time"
	}
	return reason
}

// Frontier returns offers that trade time for money, from the soonest to the cheapest.
func (q Question) Frontier() Refusal {
	const effort, mostRows = QuoteEffort / 4, 8
	var r Refusal
	if reason := TooLarge(q.Room.Site, q.Spec); reason != "" || !q.MayRent() {
		return Refusal{Reason: cmp.Or(reason, "nothing can be rented for it, so there is no trade between time and money")}
	}
	q = q.taking(job.Offer{}, Typing)
	d, _ := q.demand(effort)
	rich := d
	rich.Money = unit.MaxMoney
	b, found := q.earliestDeadline(rich)
	if !found {
		return Refusal{Reason: noFleet("")}
	}
	shortest := b.Deadline.Sub(max(q.Now, d.Opens))
	for _, percent := range []unit.Duration{25, 25, 50, 100, 100, 400, 800, 1600, 3200, 0} {
		b = q.priced(d, b)
		// A row must be worth its wait.
		if n := len(r.Offers); n == 0 || n < mostRows && b.Budget < r.Offers[n-1].Budget-r.Offers[n-1].Budget/100 {
			row := b
			row.Deadline = min(b.Deadline, q.deadlineFor(plan.End(b.plan.Segments)))
			r.add(row.Offer, plan.Change{Add: b.plan.Segments, AddRentals: b.plan.Rentals})
		}
		b.Deadline = min(b.Deadline.Add(shortest*percent/100), q.Now.Add(job.Horizon/2)).Ceil(unit.Minute)
	}
	if own := q.soonest(); own != nil && (len(r.Offers) == 0 || r.Offers[len(r.Offers)-1].Budget > 0) {
		r.add(job.Offer{Deadline: q.deadlineFor(plan.End(own))}, plan.Change{Add: own})
	}
	return r
}
