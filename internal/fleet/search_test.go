package fleet

import (
	"slices"
	"testing"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

func TestKnownOptima(t *testing.T) {
	const dime = 10 * cent
	small, large := typeOf("small", size(1, 2), 6*dime, unit.Second), typeOf("large", size(4, 8), 30*dime, unit.Second)
	hourly := typeOf("hourly", size(2, 4), unit.Dollar, hour)
	fast := typeOf("fast", size(1, 2), 18*dime, unit.Second)
	fast.Speeds = map[string]unit.Factor{"": unit.Same / 2}
	with := func(step job.Step, change func(*job.Step)) job.Step { change(&step); return step }
	host := site.Group{Hosts: 1, Size: size(2, 4), Shared: true}
	never := unit.Duration(unit.Never)

	for _, c := range []struct {
		name   string
		site   *site.Site
		steps  []job.Step
		goal   job.Goal
		due    unit.Duration
		money  unit.Money
		finish unit.Duration
		cost   unit.Money
	}{
		{
			"one boot is cheapest", siteOf(cloudOf(9, minute, small, large)), []job.Step{stepOf(6, 10*minute)},
			job.Cheapest, never, unit.MaxMoney, 61 * minute, 61 * cent,
		},
		{
			"a deadline takes as few boots as meet it", siteOf(cloudOf(9, minute, small, large)), []job.Step{stepOf(6, 10*minute)},
			job.Cheapest, 35 * minute, unit.MaxMoney, 31 * minute, 62 * cent,
		},
		{
			"a budget buys as many boots as it can", siteOf(cloudOf(9, minute, small, large)), []job.Step{stepOf(6, 10*minute)},
			job.Soonest, never, 64 * cent, 21 * minute, 63 * cent,
		},
		{
			"a quota calls for large machines", siteOf(cloudOf(2, minute, small, large)), []job.Step{stepOf(8, 10*minute)},
			job.Cheapest, 11 * minute, unit.MaxMoney, 11 * minute, 110 * cent,
		},
		{
			"paid hours are filled", siteOf(cloudOf(9, 0, hourly)), []job.Step{stepOf(12, 20*minute)},
			job.Cheapest, 90 * minute, unit.MaxMoney, hour, 2 * unit.Dollar,
		},
		{
			"only the long task needs speed", siteOf(cloudOf(9, 0, small, fast)), []job.Step{stepOf(1, 60*minute), stepOf(1, 30*minute)},
			job.Cheapest, 30 * minute, unit.MaxMoney, 30 * minute, 120 * cent,
		},
		{
			"own hosts are enough", siteOf(cloudOf(9, minute, small), host), splitAndMerge(10),
			job.Cheapest, 2 * hour, unit.MaxMoney, 60 * minute, 0,
		},
		{
			"only the rest is rented", siteOf(cloudOf(9, minute, small), host), []job.Step{stepOf(8, 10*minute)},
			job.Cheapest, 31 * minute, unit.MaxMoney, 30 * minute, 21 * cent,
		},
		{
			"a machine boots while the step before runs", siteOf(cloudOf(9, minute, small)), splitAndMerge(2),
			job.Soonest, never, unit.MaxMoney, 21 * minute, 32 * cent,
		},
		{
			"a throttle needs no more machines than lanes", siteOf(cloudOf(9, minute, small)),
			[]job.Step{with(stepOf(6, 10*minute), func(s *job.Step) { s.Array.Throttle = 2 })},
			job.Soonest, never, unit.MaxMoney, 31 * minute, 62 * cent,
		},
		{
			"nodes are used again", siteOf(cloudOf(9, minute, small)),
			[]job.Step{with(stepOf(1, 10*minute), func(s *job.Step) { s.Nodes = 3 }), with(stepOf(1, 10*minute, 0), func(s *job.Step) { s.Nodes = 2 })},
			job.Cheapest, never, unit.MaxMoney, 21 * minute, 53 * cent,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := demandOf(c.site, c.goal, c.steps...)
			d.Due, d.Money = unit.Time(c.due), c.money
			s, found := Search(d)
			mustHold(t, d, s, found)
			if want := (plan.Outlook{Finish: unit.Time(c.finish), Cost: c.cost}); s.Outlook != want {
				t.Errorf("got %+v, want %+v", s.Outlook, want)
			}
		})
	}
}

func tenCentCloud(machines int) *site.Site {
	return siteOf(cloudOf(machines, minute, typeOf("a", size(1, 2), 60*cent, unit.Second), typeOf("b", size(1, 2), 66*cent, unit.Second)))
}

func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*plan.Demand){
		"too soon for the path":  func(d *plan.Demand) { d.Due = unit.Time(21*minute) - 1 },
		"too soon for the quota": func(d *plan.Demand) { d.Due = unit.Time(30 * minute) },
		"too little for a boot":  func(d *plan.Demand) { d.Money = 50 * cent },
		"nothing to rent":        func(d *plan.Demand) { d.Offerings = nil },
	} {
		d := demandOf(tenCentCloud(2), job.Cheapest, splitAndMerge(4)...)
		spoil(d)
		_, searched := Search(d)
		if _, shifted := Shift(d); searched || shifted {
			t.Errorf("%s: a plan was found", name)
		}
	}
}

func TestWhatIsExpectedSteers(t *testing.T) {
	d := demandOf(tenCentCloud(1), job.Cheapest, stepOf(4, 10*minute))
	d.Work[0].Pace, d.Work[0].Learned = 0.5, map[string]float64{"a": 1.5}
	s, found := Search(d)
	mustHold(t, d, s, found)
	if want := (plan.Outlook{Finish: unit.Time(21 * minute), Cost: 231_000}); s.Rentals[0].Type != "b" || s.Outlook != want {
		t.Errorf("got %+v on %s, want %+v on b", s.Outlook, s.Rentals[0].Type, want)
	}
}

func TestAShiftFollowsATaskThatEndsEarly(t *testing.T) {
	d := demandOf(tenCentCloud(2), job.Soonest, splitAndMerge(2)...)
	s, _ := Search(d)
	d = advanced(d, s, unit.Time(2*minute))
	d.Fixed = nil
	s, found := Shift(d)
	mustHold(t, d, s, found)
	// The second machine is launched at once, and its task runs from 3 to 13 minutes.
	if s.Finish != unit.Time(18*minute) || s.Rentals[1].Span.Start != d.Now {
		t.Errorf("it ends at %d, and launches at %d", s.Finish, s.Rentals[1].Span.Start)
	}
}

func TestAShiftDropsTheSlotsThatHaveBeenUsed(t *testing.T) {
	d := demandOf(tenCentCloud(4), job.Soonest, stepOf(40, 10*minute))
	d.Old = func() plan.Plan { s, _ := Search(d); return s.Plan }()
	d.Work[0].Tasks = 7
	s, found := Shift(d)
	mustHold(t, d, s, found)
	if s.Finish != unit.Time(21*minute) {
		t.Errorf("it ends at %d, so some machine kept more than its share", s.Finish)
	}
}

func TestAnArrayTakesAFewSegmentsAMachine(t *testing.T) {
	steps := append(splitAndMerge(100_000), stepOf(30_000, 7*minute, 0))
	steps[3].Need = size(3, 20)
	for _, goal := range []job.Goal{job.Cheapest, job.Soonest} {
		d := demandOf(siteOf(bigCloud(50), site.Group{Hosts: 3, Size: size(8, 32), Shared: true}), goal, steps...)
		d.Due, d.Effort = unit.Time(12*hour), 10
		for range 2 {
			s, found := Search(d)
			mustHold(t, d, s, found)
			if len(s.Segments) > 5*(len(s.Rentals)+3) {
				t.Errorf("%s: %d segments on %d machines", goal, len(s.Segments), len(s.Rentals))
			}
			d = advanced(d, s, s.Finish/2)
			// Tasks that run side by side seldom end together.
			for i, fixed := range d.Fixed {
				if d.Fixed[i] = new(*fixed); fixed.Place.Rented() {
					d.Fixed[i].Span.End = max(d.Now+1, fixed.Span.End-unit.Time(i))
				}
			}
		}
	}
}

func TestASkylineAgreesWithAListOfTicks(t *testing.T) {
	const ticks = 60
	for seed := range *seeds {
		r, s, free := diceOf(seed), skyline{}.renew(size(4, 4)), slices.Repeat([]unit.Resources{size(4, 4)}, 10*ticks)
		for range 30 {
			need, length, want := size(1+r.IntN(3), 1+r.IntN(2)), 1+r.IntN(10), r.IntN(ticks)
			got := s.earliest(need, unit.Duration(length), unit.Time(want), unit.Never)
			for slices.ContainsFunc(free[want:want+length], func(f unit.Resources) bool { return !f.Covers(need) }) {
				want++
			}
			if got != unit.Time(want) {
				t.Fatalf("seed %d: got %d, want %d", seed, got, want)
			}
			s = s.take(got.For(unit.Duration(length)), need, size(1, 1))
			for i := range length {
				free[want+i] = free[want+i].Minus(need)
			}
		}
	}
}
