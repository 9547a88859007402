package sim

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/price"
	"charter/internal/site"
	"charter/internal/unit"
)

// newSpotChaos gives both clouds a spot market that is hostile in some of these ways: it reclaims in every save, or
// in every boot, or in all zones at once; it gives no notice; it publishes nothing; its prices leap.
func newSpotChaos(t *testing.T, seed uint64, tamper func(*plan.Policies)) *chaos {
	t.Helper()
	c := newRentingChaos(t, seed, nil)
	names := policy.Names()
	chosen := must(policy.Choose(map[string]string{"market": pick(c, names["market"]...), "checkpoint": pick(c, names["checkpoint"]...)}))
	if c.policies.Market, c.policies.Checkpoint = chosen.Market, chosen.Checkpoint; tamper != nil {
		tamper(&c.policies)
	}
	for i := range c.site.Clouds {
		c.site.Clouds[i].Spot = c.drawMarket(&c.site.Clouds[i])
	}
	c.site.Clouds[1].SpotOnly = c.oneIn(3)
	c.boot()

	reclaim := func(m *Machine, within unit.Duration) {
		c.after(c.upTo(within), func() {
			if m.Zone != "" && m.Billed && m.State != ledger.Gone && c.hosts.now < unit.Time(4*unit.Hour) {
				c.hosts.clouds.end(m, ledger.Reclaimed)
			}
		})
	}
	inSaves, inBoots, launching := c.oneIn(3), c.oneIn(5), c.launching
	c.saving = func(g *plan.Grant) (bool, unit.Duration) {
		if inSaves && g.Machines != nil {
			reclaim(c.hosts.clouds.machines[g.Machines[0]], c.site.Save)
		}
		return true, 0
	}
	c.launching = func(m *Machine, boot unit.Duration) launchFate {
		if inBoots {
			reclaim(m, boot)
		}
		return launching(m, boot)
	}
	return c
}

func (c *chaos) drawMarket(cloud *site.Cloud) *site.Spot {
	spot := &site.Spot{Visible: !c.oneIn(3), Notice: pick(c, 0, 5*unit.Second, unit.Minute), Refund: c.oneIn(2), MaxPrice: pick(c, 0, 0, unit.Dollar)}
	together, spell := c.oneIn(3), pick(c, 4*unit.Minute, 40*unit.Minute)
	var times []price.Point
	for _, machineType := range cloud.Types {
		for zone := range 2 {
			if times == nil || !together {
				times = nil
				for at := unit.Time(-2 * unit.Hour); at < unit.Time(4*unit.Hour); at = at.Add(unit.Second + c.upTo(spell)) {
					times = append(times, price.Point{At: at, Up: !c.oneIn(3)})
				}
			}
			points := append(slices.Clone(times), price.Point{At: unit.Time(5 * unit.Hour), Up: true, Price: machineType.Tariff.Hourly / 10})
			for i := range times {
				points[i].Price = machineType.Tariff.Hourly * pick[unit.Money](c, 2, 3, 3, 3, 9, 40) / 10
			}
			spot.Trace = append(spot.Trace, price.Series{Type: machineType.Name, Zone: fmt.Sprint("z", zone), Points: points})
		}
	}
	return spot
}

// letRide makes a job long and patient enough for spot machines.
func (c *chaos) letRide(spec *job.Spec) {
	if spec.Goal, spec.MaxPrice = pick(c, job.Cheapest, job.Cheapest, spec.Goal), pick(c, 0, 0, unit.Dollar/2); c.oneIn(4) {
		return
	}
	if spec.Budget *= 4; spec.Kind == job.Deadline {
		spec.Deadline = spec.Deadline.Add(c.upTo(2 * unit.Hour))
	}
	for i := range spec.Steps {
		if step := &spec.Steps[i]; !c.oneIn(6) {
			step.Interrupt, step.Limit = pick(c, job.Restart, job.Checkpoint, job.Checkpoint), step.Limit*pick[unit.Duration](c, 1, 8)
			step.Trust = step.Interrupt == job.Checkpoint && !c.oneIn(4)
		}
	}
}

// spotTally counts what a run of tests has been through.
type spotTally map[string]int

func (tally spotTally) add(c *chaos) {
	for _, m := range c.disk.machines {
		if m.Zone != "" {
			tally[string(m.Ending)]++
		}
	}
	for _, a := range c.disk.attempts {
		if len(a.Machines) > 0 && c.disk.machines[a.Machines[0]].Zone != "" {
			tally["a task is "+string(a.Result.Outcome)]++
		}
	}
}

func (tally spotTally) check(t *testing.T) {
	t.Helper()
	for _, what := range []string{"reclaimed", "given-back", "a task is done", "a task is reclaimed", "a task is interrupted"} {
		if tally[what] == 0 && !t.Failed() && len(tally) > 0 {
			t.Errorf("on spot machines, only %v came to pass", slices.Sorted(maps.Keys(tally)))
		}
	}
	t.Log(tally)
}

func TestHostileMarketsCostNoDeadlineAndPassNoCap(t *testing.T) {
	tally := spotTally{}
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		c := newSpotChaos(t, seed, nil)
		c.play()
		tally.add(c)
	})
	tally.check(t)
}

func TestTheCapHoldsOnSpotThroughFaults(t *testing.T) {
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		c := newSpotChaos(t, seed, nil)
		c.addFaults()
		c.addCloudFaults()
		c.play()
	})
}

// gambler chooses markets and saves at random.
type gambler struct{ c *chaos }

func (p *gambler) Choose(s *plan.Stance) plan.Choice {
	c := p.c
	choice := plan.Choice{OnDemand: c.oneIn(3), Spot: !c.oneIn(4), Zone: c.IntN(len(s.Zones)+2) - 1, Final: c.oneIn(100)}
	if choice.Next = s.Now.Add(pick(c, -unit.Hour, unit.Minute, 10*unit.Minute)); c.oneIn(20) {
		choice.Study = func() any { return "nonsense" }
	}
	return choice
}

func (p *gambler) NextSave(r *plan.Run) (unit.Time, any) {
	return pick(p.c, 0, r.Now.Add(p.c.upTo(5*unit.Minute)), unit.Never), nil
}

func TestMarketAndCheckpointPoliciesThatSuggestNonsenseCostNoDeadline(t *testing.T) {
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		broken := new(gambler)
		broken.c = newSpotChaos(t, seed, func(p *plan.Policies) { p.Market, p.Checkpoint = broken, broken })
		broken.c.play()
	})
}
