package fleet

import (
	"fmt"
	"slices"
	"testing"

	"charter/internal/calendar"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// checker holds a plan to a demand in the plainest way. It shares no code with the planner.
type checker struct {
	*plan.Demand
	plan.Plan
	rentals map[int]*plan.Rental
	uses    map[string][]use // by what is used
	limits  map[string]func(unit.Span) unit.Resources
}

type use struct {
	span   unit.Span
	amount unit.Resources
}

func mustHold(t *testing.T, d *plan.Demand, s plan.Solution, found bool) {
	t.Helper()
	if !found {
		t.Fatal("no plan was found")
	}
	c := checker{d, s.Plan, map[int]*plan.Rental{}, map[string][]use{}, map[string]func(unit.Span) unit.Resources{}}
	for _, check := range []func() error{c.checkRentals, c.checkSlots, c.checkRoom} {
		if err := check(); err != nil {
			t.Fatal(err)
		}
	}
	if end := max(d.Now, plan.End(d.Fixed), plan.End(s.Segments)); s.Finish > end || s.Cost > held(s.Plan) {
		t.Fatalf("the outlook %+v is worse than the plan, which ends at %d and holds %v", s.Outlook, end, held(s.Plan))
	}
}

func (c *checker) use(what string, room *calendar.Calendar, span unit.Span, amount unit.Resources) {
	if span.Start = max(span.Start, c.Now); span.Start < span.End {
		c.uses[what], c.limits[what] = append(c.uses[what], use{span, amount}), room.Free
	}
}

func (c *checker) checkRentals() error {
	for _, r := range c.Rentals {
		if c.rentals[r.Number] != nil {
			return fmt.Errorf("two rentals have the number %d", r.Number)
		}
		c.rentals[r.Number] = r
		c.use(r.Pool, &c.Room.Quotas[r.Offering.Cloud], r.Span, site.QuotaFor(r.Offering.Size))
		want, end := r.Offering.Rent(c.Job, r.Number, r.Span.Start), max(c.Now, r.Keep)
		if i := slices.IndexFunc(c.Live, func(l *plan.Rental) bool { return l.Number == r.Number }); i >= 0 {
			want = new(*c.Live[i])
		} else if r.Number < c.NextNumber || r.Span.Start < max(c.Now, r.Offering.From) || !slices.Contains(c.Offerings, r.Offering) {
			return fmt.Errorf("%+v may not be launched", r)
		}
		for _, s := range slices.Concat(c.Fixed, c.Segments) {
			if slices.Contains(s.Place, plan.Share{Rental: r.Number, Nodes: 1}) {
				end = max(end, s.Span.End.Add(r.Offering.Stop))
			}
		}
		if want.Span.End = end; *r != *want {
			return fmt.Errorf("%+v should be %+v", r, want)
		}
	}
	if slices.ContainsFunc(c.Live, func(r *plan.Rental) bool { return c.rentals[r.Number] == nil }) {
		return fmt.Errorf("a live rental is left out")
	}
	if sum := held(c.Plan); sum > c.Money {
		return fmt.Errorf("the plan holds %v of %v", sum, c.Money)
	}
	return nil
}

func (c *checker) checkSlots() error {
	slots, all := make([]int, len(c.Work)), slices.Concat(c.Fixed, c.Segments)
	for _, s := range c.Segments {
		step, w := &c.Spec.Steps[s.Step], &c.Work[s.Step]
		slots[s.Step] += s.Slots()
		if s.Span.Start < max(c.Now, c.Opens, w.Opens) || s.Span.End > c.Due || s.Job != c.Job || s.From != w.From || min(s.Width, s.Rounds) < 1 {
			return fmt.Errorf("%+v is out of bounds", s)
		}
		if slices.ContainsFunc(all, func(o *plan.Segment) bool { return slices.Contains(step.After, o.Step) && o.Span.End > s.Span.Start }) {
			return fmt.Errorf("%+v starts before a step that it waits for ends", s)
		}
		if err := c.checkPlace(s); err != nil {
			return fmt.Errorf("%+v: %w", s, err)
		}
	}
	for i, n := range slots {
		if n != c.Work[i].Tasks {
			return fmt.Errorf("step %d has %d slots for %d tasks", i, n, c.Work[i].Tasks)
		}
	}
	for _, s := range all {
		step := &c.Spec.Steps[s.Step]
		c.use(fmt.Sprint("step ", s.Step), new(plan.NewThrottle(step)), s.Span, plan.Lanes(s.Width))
		for _, share := range s.Place {
			if r := c.rentals[share.Rental]; r != nil {
				c.use(fmt.Sprint("rental ", r.Number), new(calendar.New(r.Offering.Size)), s.Span, step.Need.Times(s.Width))
			}
		}
	}
	return nil
}

func (c *checker) checkPlace(s *plan.Segment) error {
	step, costs := &c.Spec.Steps[s.Step], *c.Work[s.Step].Costs
	nodes, pools, seen := 0, map[string]bool{}, map[plan.Share]bool{}
	for _, share := range s.Place {
		nodes, seen[share] = nodes+share.Nodes, true
		if g, own := c.Room.Named(share.Group); own && plan.Suits(c.Room.Groups[g].Pool, step) {
			pools[c.Room.Groups[g].Pool.Name] = true
			c.use(share.Group, &c.Room.Free[g], s.Span, c.Room.Groups[g].Takes(step.Need, share.Nodes*s.Width))
		} else if r := c.rentals[share.Rental]; r != nil && r.Offering.Suits(step) && share.Nodes == 1 && s.Span.Start >= r.Ready {
			pools[r.Pool], costs = true, costs.Rented(max(costs.Speed, r.Offering.Speed(step)))
		} else {
			return fmt.Errorf("it cannot run on %+v", share)
		}
	}
	if nodes != step.Nodes || len(pools) != 1 || len(seen) != len(s.Place) {
		return fmt.Errorf("its place is not %d nodes in one pool", step.Nodes)
	}
	if want := costs.Length(s.From).Times(s.Rounds); s.Span.Length() != want {
		return fmt.Errorf("it should last %d", want)
	}
	return nil
}

// checkRoom adds up what is used between each two moments at which a use starts or ends.
func (c *checker) checkRoom() error {
	for what, uses := range c.uses {
		var edges []unit.Time
		for _, u := range uses {
			edges = append(edges, u.span.Start, u.span.End)
		}
		slices.Sort(edges)
		edges = slices.Compact(edges)
		for i, end := range edges[1:] {
			span, sum := unit.Span{Start: edges[i], End: end}, unit.Resources{}
			for _, u := range uses {
				if u.span.Overlaps(span) {
					sum = sum.Plus(u.amount)
				}
			}
			if !c.limits[what](span).Covers(sum) {
				return fmt.Errorf("%s is overfull over %v", what, span)
			}
		}
	}
	return nil
}
