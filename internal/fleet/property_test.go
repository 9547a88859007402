package fleet

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

var seeds = flag.Int("seeds", 200, "how many random demands each property is tried on")

// forPlans runs a test on random demands, each with a plan that holds.
func forPlans(t *testing.T, test func(*testing.T, dice, *plan.Demand, plan.Solution)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := diceOf(seed)
			d := r.demand()
			s, found := Search(d)
			mustHold(t, d, s, found)
			test(t, r, d, s)
		})
	}
}

func (r dice) during(d *plan.Demand, s plan.Solution) unit.Time {
	return d.Now.Add(r.upTo(max(0, plan.End(s.Segments).Sub(d.Now))))
}

func TestAJobThatKeepsToItsPlanAlwaysHasOne(t *testing.T) {
	forPlans(t, func(t *testing.T, r dice, d *plan.Demand, s plan.Solution) {
		d.Due, d.Money = plan.End(s.Segments), held(s.Plan)
		for range 3 {
			d = advanced(d, s, r.during(d, s))
			shifted, found := Shift(d)
			mustHold(t, d, shifted, found)
			s, found = Search(d)
			mustHold(t, d, s, found)
		}
	})
}

func TestAPlanThatIsOutOfDateIsMended(t *testing.T) {
	forPlans(t, func(t *testing.T, r dice, d *plan.Demand, s plan.Solution) {
		d = advanced(d, s, r.during(d, s))
		d.Money = unit.MaxMoney
		d.Fixed = slices.DeleteFunc(d.Fixed, func(s *plan.Segment) bool {
			failed := r.oneIn(3)
			if failed {
				d.Work[s.Step].Tasks++
			}
			return failed
		})
		d.Live = slices.DeleteFunc(d.Live, func(*plan.Rental) bool { return r.oneIn(4) })
		for _, live := range d.Live {
			if live.Funded = r.upTo(2 * hour); live.Ready > d.Now {
				live.Ready = live.Ready.Add(r.upTo(hour))
			}
			live.Keep = min(live.Span.End, d.Now.Add(r.upTo(minute)))
		}
		for g := range d.Room.Free {
			if span := d.Now.Add(r.upTo(hour)).For(hour); r.oneIn(2) {
				d.Room.Free[g].Take(span, d.Room.Free[g].Free(span))
			}
		}
		for _, mend := range []func(*plan.Demand) (plan.Solution, bool){Shift, Search} {
			s, found := mend(d)
			mustHold(t, d, s, found)
		}
	})
}

func TestNonsenseIsOnlyAPoorHint(t *testing.T) {
	forPlans(t, func(t *testing.T, r dice, d *plan.Demand, s plan.Solution) {
		odd := func() int { return []int{-1, 0, 1, 2, 3, 1 << 62, -1 << 63}[r.IntN(7)] }
		for _, segment := range s.Segments {
			switch other := s.Segments[r.IntN(len(s.Segments))]; r.IntN(8) {
			case 0:
				segment.Width, segment.Rounds = odd(), odd()
			case 1:
				segment.Span = unit.Span{Start: unit.Time(odd()), End: unit.Time(odd())}
			case 2:
				segment.Place = slices.Concat(segment.Place, other.Place)[min(r.IntN(3), len(segment.Place)):]
			case 3:
				segment.Step = other.Step
			case 4:
				segment.Place = plan.Place{{Group: "cluster1", Rental: odd(), Nodes: odd()}}
			}
		}
		for _, rental := range s.Rentals {
			switch rental.Offering = nil; r.IntN(6) {
			case 0:
				rental.Span = unit.Span{Start: unit.Time(odd()), End: unit.Time(odd())}
			case 1:
				rental.Number = odd()
			case 2:
				rental.Type = fmt.Sprint("type", r.IntN(9))
			}
		}
		d.Old = s.Plan
		s, found := Shift(d)
		mustHold(t, d, s, found)
	})
}

func TestAnOfferIsAcceptedUnderEitherGoal(t *testing.T) {
	forPlans(t, func(t *testing.T, r dice, d *plan.Demand, s plan.Solution) {
		if d.Goal == job.Cheapest {
			d.Due = r.during(d, s)
		} else {
			d.Money = held(s.Plan) * unit.Money(50+r.IntN(50)) / 100
		}
		d.Effort++
		offer, found := Search(d)
		if !found {
			return
		}
		mustHold(t, d, offer, found)
		if d.Goal == job.Cheapest {
			d.Money = held(offer.Plan) + unit.Money(r.IntN(2))*cent
		} else {
			d.Due = plan.End(offer.Segments).Add(r.upTo(1) * minute)
		}
		for _, d.Goal = range []job.Goal{job.Cheapest, job.Soonest} {
			s, found := Search(d)
			mustHold(t, d, s, found)
		}
	})
}

func TestMoreEffortNeverDoesWorse(t *testing.T) {
	forPlans(t, func(t *testing.T, r dice, d *plan.Demand, s plan.Solution) {
		d.Due, d.Money = plan.End(s.Segments).Add(-r.upTo(minute)), held(s.Plan)*unit.Money(95+r.IntN(20))/100
		less, more := newSearch(d), newSearch(new(*d))
		more.Effort += 1 + r.IntN(10)
		less.run()
		if more.run(); less.found && (!more.found || less.rank.beats(more.rank, d.Goal)) {
			t.Fatalf("more effort gave %+v, and less gave %+v", more.rank, less.rank)
		}
	})
}

func TestTheSameDemandGivesTheSamePlan(t *testing.T) {
	forPlans(t, func(t *testing.T, _ dice, d *plan.Demand, s plan.Solution) {
		if again, _ := Search(d); !reflect.DeepEqual(s, again) {
			t.Fatal("the plans differ")
		}
	})
}

func TestTheDateDoesNotMatter(t *testing.T) {
	const later = 57*unit.Year + 1234
	for seed := range *seeds {
		r := diceOf(seed)
		d := demandOf(r.site(), []job.Goal{job.Cheapest, job.Soonest}[seed%2], r.step(0), r.step(1), r.step(2), r.step(3))
		d.Effort = 10
		then, _ := Search(d)
		d.Now = d.Now.Add(later)
		if now, _ := Search(d); now.Cost != then.Cost || now.Finish != then.Finish.Add(later) {
			t.Fatalf("seed %d: %+v has become %+v", seed, then.Outlook, now.Outlook)
		}
	}
}
