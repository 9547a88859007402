package market

import (
	"testing"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

const (
	hour = unit.Hour
	par  = 3 * unit.Dollar
)

// ago returns a time before the present, which is zero.
func ago(d unit.Duration) unit.Time { return unit.Time(-d) }

// zone returns one at a third of Par whose spells had some lengths, the latest first. They are up and down in turn.
func zone(up bool, spells ...unit.Duration) plan.Zone {
	z := plan.Zone{Visible: true, Bid: 2 * par, Par: par, Open: up}
	var age unit.Duration
	for _, length := range spells {
		age += length
		z.Points = append([]price.Point{{At: ago(age), Up: up, Price: par / 3}}, z.Points...)
		up = !up
	}
	return z
}

// cycling returns a zone that has just begun a spell, after many up and down spells of two lengths.
func cycling(up bool, upFor, downFor unit.Duration) plan.Zone {
	spells := []unit.Duration{unit.Second}
	for i := range 100 {
		if (i%2 == 1) == up {
			spells = append(spells, upFor)
		} else {
			spells = append(spells, downFor)
		}
	}
	return zone(up, spells...)
}

func priced(z plan.Zone, cost unit.Money) plan.Zone {
	for i := range z.Points {
		z.Points[i].Price = cost
	}
	return z
}

// blind returns a zone whose history is known only by sightings.
func blind(z plan.Zone) plan.Zone {
	z.Sightings, z.Visible, z.Open = z.Points, false, true
	z.Points = []price.Point{{At: ago(unit.Year), Up: true, Price: par / 3}}
	return z
}

// job returns the stance of 10 hours of work that begins now, with some slack and changeovers of 10 minutes.
func job(slack unit.Duration, zones ...plan.Zone) *plan.Stance {
	return &plan.Stance{
		Due: unit.Time(10*hour + slack), Whole: 10 * hour, Left: 10 * hour,
		Boot: 10 * unit.Minute, Hourly: par, Spare: 100 * par, Zones: zones,
	}
}

func with(s *plan.Stance, change func(*plan.Stance)) *plan.Stance {
	change(s)
	return s
}

func onDemand(s *plan.Stance) *plan.Stance {
	return with(s, func(s *plan.Stance) { s.OnDemand = plan.Working })
}

func onSpot(s *plan.Stance) *plan.Stance {
	return with(s, func(s *plan.Stance) { s.Spot = plan.Working })
}

// decide returns a policy's choice once it has studied.
func decide(policy plan.Market, s *plan.Stance) plan.Choice {
	if study := policy.Choose(s).Study; study != nil {
		s.Memo = study()
	}
	return policy.Choose(s)
}

func describe(c plan.Choice) string {
	switch {
	case c.Final:
		return "final"
	case c.OnDemand && c.Spot:
		return "both"
	case c.OnDemand:
		return "on-demand"
	case c.Spot:
		return "spot"
	}
	return "wait"
}

type rule struct {
	name   string
	stance *plan.Stance
	want   string
}

func check(t *testing.T, policy plan.Market, rules []rule) {
	t.Helper()
	for _, r := range rules {
		if got := describe(decide(policy, r.stance)); got != r.want {
			t.Errorf("%T, %s: got %s, want %s", policy, r.name, got, r.want)
		}
	}
}

func TestOnDemandIgnoresSpot(t *testing.T) {
	check(t, OnDemand{}, []rule{{"spot is up", job(10*hour, zone(true, hour)), "final"}})
}

func TestGreedy(t *testing.T) {
	up, down := zone(true, hour), zone(false, hour)
	check(t, Greedy{}, []rule{
		{"spot is up", job(hour, up), "spot"},
		{"spot is down", job(hour, down), "wait"},
		{"two changeovers of slack", job(20*unit.Minute, up), "spot"},
		{"less", job(19*unit.Minute, up), "final"},
		{"less, on spot", onSpot(job(19*unit.Minute, up)), "spot"},
		{"on demand", onDemand(job(hour, up)), "final"},
	})
	if next := (Greedy{}).Choose(job(hour, down)).Next; next != unit.Time(40*unit.Minute+1) {
		t.Errorf("it waits until %d, want just after 40 minutes", next)
	}
}

func TestUniformProgress(t *testing.T) {
	up, down := zone(true, hour), zone(false, hour)
	// Halfway through a window of 20 hours, 5 hours should be done. In two changeovers, 10 minutes more.
	halfway := func(done unit.Duration, z plan.Zone) *plan.Stance {
		return with(job(0, z), func(s *plan.Stance) { s.Began, s.Left = ago(10*hour), s.Whole-done })
	}
	check(t, UniformProgress{}, []rule{
		{"behind, spot is down", halfway(4*hour, down), "on-demand"},
		{"behind, spot is up", halfway(4*hour, up), "spot"},
		{"behind, on spot", onSpot(halfway(4*hour, up)), "spot"},
		{"just ahead", halfway(5*hour+5*unit.Minute, down), "wait"},
		{"just ahead, on demand", onDemand(halfway(5*hour+5*unit.Minute, up)), "on-demand"},
		{"well ahead, on demand, spot is up", onDemand(halfway(5*hour+11*unit.Minute, up)), "spot"},
		{"well ahead, on demand, spot is down", onDemand(halfway(5*hour+11*unit.Minute, down)), "wait"},
		{"little slack", halfway(19*unit.Minute, up), "on-demand"},
	})
}

func TestWithNoDeadlineNothingWaits(t *testing.T) {
	up, down := zone(true, hour), zone(false, hour)
	open := func(z plan.Zone, change func(*plan.Stance)) *plan.Stance {
		return with(with(job(0, z), func(s *plan.Stance) { s.Due = unit.Never }), change)
	}
	asIs := func(*plan.Stance) {}
	for _, policy := range []plan.Market{Greedy{}, UniformProgress{}, Forecast{}} {
		check(t, policy, []rule{
			{"spot is up", open(up, asIs), "spot"},
			{"spot is down", open(down, asIs), "on-demand"},
			{"there is only spot", open(down, func(s *plan.Stance) { s.Hourly = 0 }), "wait"},
			{"spot comes back", onDemand(open(up, asIs)), "both"},
			{"too near the end", onDemand(open(up, func(s *plan.Stance) { s.Left = 4 * unit.Minute })), "on-demand"},
			{"too much to redo", onDemand(open(up, func(s *plan.Stance) { s.Stake, s.Unsaved, s.Left = 10*hour, 8*hour, 2*hour })), "on-demand"},
		})
	}
}

func TestTheBestZoneIsTheSteadiestOfTheCheapest(t *testing.T) {
	for name, zones := range map[string][]plan.Zone{
		"up longest":         {zone(true, hour), zone(true, 2*hour), zone(false, 9*hour)},
		"nearly as cheap":    {priced(zone(true, hour), par/3-par/20), zone(true, 2*hour)},
		"much cheaper":       {zone(true, 9*hour), priced(zone(true, hour), par/10)},
		"not lately refused": {blind(zone(false, unit.Minute)), blind(zone(false, hour))},
		"last seen up":       {blind(zone(false, hour)), blind(zone(true, hour))},
	} {
		if got, found := bestZone(job(hour, zones...)); !found || got != 1 {
			t.Errorf("%s: got zone %d (%t), want 1", name, got, found)
		}
	}
}

func TestARefusedZoneIsTriedAgain(t *testing.T) {
	for _, policy := range []plan.Market{Greedy{}, UniformProgress{}, Forecast{}} {
		s := job(30*hour, blind(zone(false, unit.Minute)))
		c := decide(policy, s)
		if want := ago(unit.Minute).Add(retry); c.Spot || c.Next != want {
			t.Fatalf("%T: got %s until %d, want no spot until %d", policy, describe(c), c.Next, want)
		}
		if s.Now = c.Next; !decide(policy, s).Spot {
			t.Errorf("%T did not try again", policy)
		}
	}
}
