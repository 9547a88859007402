package sim

import (
	"slices"
	"strings"
	"testing"

	"charter/internal/admit"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/unit"
	"charter/internal/world"
)

// rentingSite has too few hosts of its own, and two clouds with small quotas that bill in different ways.
var rentingSite = strings.NewReplacer("hosts: 3", "hosts: 1", "hosts: 5", "hosts: 2", "pools:", `pools:
  fine: {catalog: catalog.csv, speeds: speeds.csv, max_machines: 8, boot: 30s, stop: 2s, billing: {unit: 1s, minimum: 60s}}
  coarse: {catalog: catalog.csv, max_machines: 6, max_cpus: 16, boot: 10s, stop: 2s, billing: {unit: 5m}}`).Replace(chaosSite)

func newRentingChaos(t *testing.T, seed uint64, tamper func(*plan.Policies)) *chaos {
	t.Helper()
	fleets := policy.Names()["fleet"]
	c := newChaosOn(t, seed, rentingSite, func(p *plan.Policies) {
		if p.Fleet = must(policy.Choose(map[string]string{"fleet": fleets[int(seed)%len(fleets)]})).Fleet; tamper != nil {
			tamper(p)
		}
	})
	c.launching = func(_ *Machine, boot unit.Duration) launchFate {
		return launchFate{lag: c.lags(c.site.Start), boot: c.upTo(max(0, boot-c.site.Start))}
	}
	return c
}

// letRent gives a job what it needs to rent.
func (c *chaos) letRent(spec *job.Spec) {
	spec.Budget = pick(c, 0, unit.Dollar/50, unit.Dollar/10, unit.Dollar/2, 5*unit.Dollar)
	spec.Goal = pick(c, job.Cheapest, job.Soonest)
	for i := range spec.Steps {
		step := &spec.Steps[i]
		if step.Profile = pick(c, "", "cpu", "memory"); step.Need.GPUs > 0 && step.Pool == "" {
			step.GPUType = "T4"
		} else if step.Need.GPUs == 0 && !c.oneIn(4) {
			step.Pool = pick(c, "", "", "", "", "fine", "coarse")
		}
	}
	if c.site.Clouds[0].Spot != nil {
		c.letRide(spec)
	}
}

// addCloudFaults makes launches and machines fail for as long as users act.
func (c *chaos) addCloudFaults() {
	usual := c.launching
	c.launching = func(m *Machine, boot unit.Duration) launchFate {
		fate := usual(m, boot)
		if c.hosts.now < unit.Time(chaosLength) {
			pick(c,
				func() { fate.boot = c.upTo(4 * boot) },
				func() { fate.boot = unit.Year },
				func() { fate.refusal = pick(c, ledger.NoCapacity, ledger.OverQuota) },
				func() {
					c.after(c.upTo(5*unit.Minute), func() {
						if m.Billed && m.State != ledger.Gone {
							c.hosts.clouds.end(m, ledger.Died)
						}
					})
				},
				func() {}, func() {}, func() {}, func() {}, func() {}, func() {}, func() {}, func() {},
			)()
		}
		return fate
	}
}

// topUp gives each job that has stopped for lack of money the budget that it asks for, until none has.
func (c *chaos) topUp() {
	for short := true; short; c.run() {
		short = false
		for _, row := range inOrder(c.disk.jobs) {
			detail, _ := c.engine.Explain(row.Job.ID)
			if _, amount, found := strings.Cut(detail.Why, "--budget "); found {
				short = true
				c.witness.require(row.Job.Risk != "", "job %d has stopped, and is not marked", row.Job.ID)
				c.after(0, func() {
					c.ask(func(t world.Ticket) world.Event {
						return world.Extend{Ticket: t, Job: row.Job.ID, Budget: must(unit.ParseMoney(amount))}
					}, func(world.Answer) {})
				})
			}
		}
	}
}

func (c *chaos) checkRented() {
	if len(c.disk.machines) == 0 {
		c.Error("nothing was rented, which tests too little")
	}
}

func TestEveryPromiseAndCapIsKeptUnderEveryFleetPolicy(t *testing.T) {
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		c := newRentingChaos(t, seed, nil)
		c.play()
		c.checkRented()
	})
}

func TestTheCapHoldsThroughFaultsAndNoMachineIsLeft(t *testing.T) {
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		c := newRentingChaos(t, seed, nil)
		c.addFaults()
		c.addCloudFaults()
		c.play()
		c.checkRented()
	})
}

// spendthrift spoils most of the plans of the policy that it wraps, and claims success either way.
type spendthrift struct {
	honest plan.Fleet
	c      *chaos
}

func (p *spendthrift) Plan(d *plan.Demand) (plan.Solution, bool) {
	c, loose := p.c, *d
	pick(c, func() {}, func() { loose.Money, loose.Goal = unit.MaxMoney, job.Soonest }, func() { loose.Due, loose.Goal = unit.Never, job.Cheapest })()
	s, _ := p.honest.Plan(&loose)
	if len(s.Rentals) == 0 || len(s.Segments) == 0 {
		return s, true
	}
	s.Rentals, s.Segments = slices.Clone(s.Rentals), slices.Clone(s.Segments)
	i, k := c.IntN(len(s.Rentals)), c.IntN(len(s.Segments))
	r, segment := *s.Rentals[i], *s.Segments[k]
	s.Rentals[i], s.Segments[k] = &r, &segment
	pick(c,
		func() {},
		func() { r.Span.End = r.Span.End.Add(pick(c, unit.Day, -unit.Minute, -unit.Year)) },
		func() { r.Span.Start = r.Span.Start.Add(pick(c, unit.Minute, -unit.Hour)) },
		func() { r.Type = pick(c, "small", "graphic", "free") },
		func() { r.Pool = pick(c, "fine", "coarse", "whole") },
		func() { r.Number = pick(c, 0, -1, 1, 2, 1<<40) },
		func() { r.Machine, r.Funded, r.State, r.Offering = 1, 0, ledger.Up, nil },
		func() { s.Rentals = slices.Delete(s.Rentals, i, i+1) },
		func() { s.Rentals = append(s.Rentals, pick(c, &r, nil)) },
		func() { segment.Place = plan.Place{{Rental: pick(c, r.Number, 99), Nodes: pick(c, 1, 2)}} },
		func() { segment.Place = nil },
		func() { segment.Span = d.Now.For(segment.Span.Length()) },
		func() { segment.Span.End-- },
		func() { segment.Width = pick(c, 0, segment.Width+1, 1<<40) },
		func() { segment.Job++ },
		func() { segment.Step += 5 },
		func() { s.Segments = slices.Delete(s.Segments, k, k+1) },
		func() { s.Segments[k] = nil },
	)()
	return s, true
}

// drunkard steers at random.
type drunkard struct{ *spendthrift }

func (p drunkard) Steer(d *plan.Demand) plan.Moves {
	c := p.c
	moves := plan.Moves{Next: d.Now.Add(pick(c, -unit.Hour, 10*unit.Second, unit.Minute, unit.Year))}
	for range pick(c, 0, 0, 1, 40) {
		moves.Launch = append(moves.Launch, pick(c, append(slices.Clone(d.Offerings), nil)...))
	}
	for _, r := range d.Live {
		if c.oneIn(3) {
			moves.GiveBack = append(moves.GiveBack, r.Number)
		}
		if c.oneIn(3) {
			moves.Start = append(moves.Start, plan.Start{Step: c.IntN(len(d.Work) + 1), Place: plan.Place{{Rental: r.Number, Nodes: 1}}})
		}
	}
	return moves
}

func TestAFleetPolicyThatSuggestsNonsenseCostsNoPromiseAndPassesNoCap(t *testing.T) {
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		broken := new(spendthrift)
		c := newRentingChaos(t, seed, func(p *plan.Policies) {
			if broken.honest, p.Fleet = p.Fleet, broken; seed%2 == 0 {
				p.Fleet = drunkard{broken}
			}
		})
		if broken.c = c; seed%4 >= 2 {
			c.addFaults()
			c.addCloudFaults()
		}
		c.play()
		if c.overrides+c.engine.Overrides() == 0 {
			t.Error("no override was counted")
		}
	})
}

// TestAnOfferToRentIsGood has each refused user take an offer within the minute, on a site that only rents.
func TestAnOfferToRentIsGood(t *testing.T) {
	forSomeSeeds(t, func(t *testing.T, seed uint64) {
		c, taken := newRentingChaos(t, seed, nil), 0
		c.thinking = func() unit.Duration { return 0 }
		for n := range 12 {
			c.after(unit.Hour.Times(n), func() {
				spec := c.drawSpec()
				spec.After, spec.Budget = nil, pick(c, 0, unit.Dollar/100, unit.Dollar/20)
				frontier := c.oneIn(4) && (spec.Kind == job.Deadline || spec.Kind == job.BestEffort)
				c.ask(func(t world.Ticket) world.Event {
					return world.Submit{Ticket: t, Spec: spec, Offers: true, Quote: frontier, Frontier: frontier}
				}, func(refusal world.Answer) {
					if len(refusal.Offers) == 0 {
						return
					}
					offer := pick(c, refusal.Offers...)
					c.after(c.upTo(admit.Typing-1), func() {
						if again := offer.Apply(spec); again.Validate(c.clock()) == nil && (again.Kind != job.Reservation || offer.At != 0 || again.Start > c.clock().Add(unit.Minute)) {
							c.submit(again, true, func(a world.Answer) {
								taken++
								c.witness.require(a.Accepted, "offer %+v is refused: %s", offer, a.Reason)
							})
						}
					})
				})
			})
		}
		c.run()
		c.topUp()
		if c.witness.checkSettled(); taken == 0 && seed == 0 {
			t.Error("no offer was taken")
		}
	})
}
