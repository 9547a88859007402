package sim

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"charter/internal/admit"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

var seeds = flag.Uint64("seeds", 100, "how many seeds each random test tries")

const chaosSite = `
pools:
  shared: {driver: ssh, hosts: 3, cpus: 4, memory: 8GiB, gpus: 2}
  whole: {hosts: 5, cpus: 2, memory: 8GiB, exclusive: true}
start: 2s
grace: 5s
stop: 1s
patience: 10m
save: 4s
restore: 3s
save_rate: 1GiB/s
bandwidth: 1GiB/s
trust_checkpoints: false
`

// chaos is users who do anything at all, on a site where anything may go wrong, as one seed has it.
type chaos struct {
	*rig
	*rand.Rand
	answers map[bool]int
}

func forSeeds(t *testing.T, test func(*testing.T, uint64)) {
	t.Helper()
	forSeedsUpTo(t, *seeds, test)
}

// forSomeSeeds is forSeeds for a test whose runs take longer.
func forSomeSeeds(t *testing.T, test func(*testing.T, uint64)) {
	t.Helper()
	forSeedsUpTo(t, (*seeds+3)/4, test)
}

func forSeedsUpTo(t *testing.T, n uint64, test func(*testing.T, uint64)) {
	t.Helper()
	t.Parallel()
	for seed := range n {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, seed) }) {
			return
		}
	}
}

func newChaos(t *testing.T, seed uint64, tamper func(*plan.Policies)) *chaos {
	t.Helper()
	return newChaosOn(t, seed, chaosSite, tamper)
}

func newChaosOn(t *testing.T, seed uint64, siteFile string, tamper func(*plan.Policies)) *chaos {
	t.Helper()
	c := &chaos{Rand: rand.New(rand.NewPCG(seed, 0)), answers: map[bool]int{}}
	s, err := site.Parse("testdata/cloud/site.yaml", []byte(siteFile), site.Options{Simulated: true})
	if err != nil {
		t.Fatal(err)
	}
	names := policy.Names()
	policies, err := policy.Choose(map[string]string{"admission": pick(c, names["admission"]...), "queue": pick(c, names["queue"]...)})
	if err != nil {
		t.Fatal(err)
	}
	if tamper != nil {
		tamper(&policies)
	}
	c.rig = newRig(t, s, policies)
	c.fates = c.drawFate
	// A stop and its report are two lags, which together must keep within what is booked.
	c.lags = func(booked unit.Duration) unit.Duration { return c.upTo(booked / 3) }
	c.saving = func(g *plan.Grant) (bool, unit.Duration) {
		return g.Job%7 != 0, pick(c, 0, 0, 0, 0, 0, 0, 0, unit.Minute)
	}
	c.thinking = func() unit.Duration { return pick(c, 0, c.upTo(3*unit.Second)) }
	return c
}

func pick[T any](c *chaos, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c *chaos) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c *chaos) upTo(d unit.Duration) unit.Duration { return unit.Duration(c.Int64N(int64(d) + 1)) }

func (c *chaos) drawFate(g *plan.Grant, _ job.Task) (unit.Duration, int) {
	limit := max(c.disk.jobs[g.Job].Job.Spec.Steps[g.Step].Limit, 5*unit.Second)
	switch {
	case g.Job%4 == 0 && !c.oneIn(10):
		return c.upTo(20 * unit.Millisecond), 0 // short enough to share a grant
	case c.oneIn(40):
		return 2 * limit, 0
	case c.oneIn(30):
		return c.upTo(limit), 1
	}
	return pick(c, limit, c.upTo(limit)), 0
}

func (c *chaos) drawSpec() *job.Spec {
	spec := &job.Spec{Kind: pick(c, job.BestEffort, job.BestEffort, job.Deadline, job.Deadline, job.Reservation, job.Immediate)}
	if spec.Kind == job.Reservation || spec.Kind != job.Immediate && c.oneIn(5) {
		spec.Start = c.clock().Add(unit.Second + c.upTo(5*unit.Minute))
	}
	if spec.Kind == job.Deadline {
		spec.Deadline = max(c.clock(), spec.Start).Add(unit.Minute + c.upTo(15*unit.Minute))
	}
	if c.disk.lastJob > 0 && c.oneIn(6) {
		spec.After = []job.ID{c.recentJob()}
	}
	for i := range pick(c, 1, 1, 1, 3) {
		step := job.Step{
			Name: fmt.Sprint("s", i), Pool: pick(c, "", "", "shared", "whole"), Nodes: pick(c, 1, 1, 1, 2, 3),
			Need:  unit.Resources{CPUs: pick(c, unit.CPU, unit.CPU/2, 2*unit.CPU), Memory: pick(c, 0, unit.GiB, 5*unit.GiB)},
			Limit: 5*unit.Second + c.upTo(3*unit.Minute), Grace: c.site.Grace, Retries: pick(c, 0, 2),
			Interrupt: pick(c, job.Never, job.Pause, job.Restart, job.Checkpoint),
		}
		step.Trust = step.Interrupt == job.Checkpoint && c.oneIn(2)
		if c.oneIn(5) {
			step.Image = pick(c, &job.Image{Name: "small", Size: unit.GiB}, &job.Image{Name: "large", Size: 9 * unit.GiB})
		}
		if step.Pool != "whole" && c.oneIn(4) {
			step.Need.GPUs = pick[int64](c, 1, 1, 2, 3)
		}
		if !spec.Promised() && c.oneIn(8) {
			step.Limit = 0
		}
		if c.oneIn(4) {
			step.Array = &job.Array{Runs: []job.Run{{First: 1, Count: 2 + c.IntN(pick(c, 4, 24)), Stride: 1}}, Throttle: pick(c, 0, 0, 2)}
		}
		if i > 0 && !c.oneIn(3) {
			step.After = []int{c.IntN(i)}
		}
		spec.Steps = append(spec.Steps, step)
	}
	if len(c.site.Clouds) > 0 {
		c.letRent(spec)
	}
	return spec
}

func (c *chaos) recentJob() job.ID { return max(1, c.disk.lastJob-job.ID(c.IntN(6))) }

// act does one thing that a user or an operator may do.
func (c *chaos) act() {
	ignore := func(world.Answer) {}
	id, hosts := c.recentJob(), []int{c.IntN(len(c.site.Hosts))}
	switch c.IntN(16) {
	case 0:
		c.ask(func(t world.Ticket) world.Event { return world.Cancel{Ticket: t, Job: id} }, ignore)
	case 1:
		c.ask(func(t world.Ticket) world.Event {
			request := world.Extend{Ticket: t, Job: id, Limit: pick(c, 0, 4*unit.Minute), Deadline: pick(c, 0, c.clock().Add(c.upTo(unit.Hour)))}
			if len(c.site.Clouds) > 0 {
				request.Budget = pick(c, 0, unit.Dollar)
			}
			return request
		}, ignore)
	case 2:
		request := pick(c, world.Service{Drain: true}, world.Service{Drain: true, Within: unit.Minute}, world.Service{Resume: true},
			world.Service{Maintenance: c.clock().Add(c.upTo(5 * unit.Minute)).For(unit.Minute)})
		c.ask(func(t world.Ticket) world.Event {
			request.Ticket, request.Hosts, request.Force = t, hosts, c.witness.faulty && c.oneIn(2)
			return request
		}, ignore)
	case 3:
		if c.engine != nil {
			c.engine.Explain(id)
			c.engine.Calendar(c.clock().For(unit.Hour), 100)
		}
	default:
		c.submit(c.drawSpec(), c.oneIn(8), func(a world.Answer) { c.answers[a.Accepted]++ })
	}
}

const (
	chaosActs   = 80
	chaosLength = 40 * unit.Minute
)

// addFaults makes things go wrong for as long as users act.
func (c *chaos) addFaults() {
	c.witness.faulty = true
	stormy := func() bool { return c.hosts.now < unit.Time(chaosLength) }
	usual := c.lags
	c.lags = func(booked unit.Duration) unit.Duration {
		if stormy() && c.oneIn(50) {
			return c.upTo(20 * unit.Second)
		}
		return usual(booked)
	}
	c.crashes = func() bool { return stormy() && c.oneIn(400) }
	c.downtime = func() unit.Duration { return pick(c, 0, c.upTo(2*unit.Minute)) }
	for range 3 {
		c.after(c.upTo(chaosLength), func() { c.lose(c.IntN(len(c.site.Hosts)), c.upTo(5*unit.Minute)) })
		c.after(c.upTo(chaosLength), func() { c.cutOff(c.IntN(len(c.site.Hosts)), c.upTo(5*unit.Minute)) })
		c.after(c.upTo(chaosLength), func() {
			host, gpus := c.IntN(len(c.site.Hosts)), pick(c, nil, []int{0}, []int{0, 1})
			c.inbox.Push(c.hosts.now, world.Occupied{Host: host, GPUs: gpus, Unfit: pick(c, "", "", "its disk is full")})
			c.inbox.Push(c.hosts.now.Add(c.upTo(4*unit.Minute)), world.Occupied{Host: host})
		})
		c.after(c.upTo(chaosLength), func() {
			c.jump(pick(c, c.upTo(10*unit.Minute), -c.upTo(min(10*unit.Minute, unit.Duration(c.clock())))))
		})
	}
}

// play lets users act, then puts every host back in service, and checks that all settles.
func (c *chaos) play() {
	for range chaosActs {
		c.after(c.upTo(chaosLength), c.act)
	}
	all := make([]int, len(c.site.Hosts))
	for host := range all {
		all[host] = host
	}
	c.after(chaosLength+5*unit.Minute, func() {
		c.ask(func(t world.Ticket) world.Event { return world.Service{Ticket: t, Hosts: all, Resume: true} }, func(world.Answer) {})
	})
	c.run()
	c.topUp()
	c.witness.checkSettled()
	c.checkAllIsFree()
	if c.answers[true] == 0 || c.answers[false] == 0 {
		c.Errorf("%d jobs were accepted and %d refused, which tests too little", c.answers[true], c.answers[false])
	}
}

// checkAllIsFree would find room that was never given back.
func (c *chaos) checkAllIsFree() {
	for _, pool := range c.site.Pools {
		step := job.Step{Pool: pool.Name, Nodes: pool.Hosts.High - pool.Hosts.Low, Need: pool.Size, Limit: unit.Year, Interrupt: job.Never}
		c.after(0, func() {
			c.submit(&job.Spec{Kind: job.Immediate, Steps: []job.Step{step}}, true, func(a world.Answer) {
				c.witness.require(a.Accepted, "pool %s is not all free: %s", pool.Name, a.Reason)
			})
		})
	}
	c.run()
}

func TestEveryPromiseIsKeptWhileTheWorldKeepsItsPart(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		c := newChaos(t, seed, nil)
		c.play()
		if n := c.engine.Overrides(); n > 0 {
			t.Errorf("the guard overruled a built-in policy %d times", n)
		}
	})
}

func TestInvariantsHoldThroughFaultsAndThenAllSettles(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		c := newChaos(t, seed, nil)
		c.addFaults()
		c.play()
	})
}

func TestASeedRepeatsItsRun(t *testing.T) {
	t.Parallel()
	play := func() []world.Attempt {
		c := newChaos(t, 1, nil)
		c.addFaults()
		c.play()
		return c.disk.attempts
	}
	if first := play(); len(first) == 0 || !reflect.DeepEqual(first, play()) {
		t.Error("one seed gave two runs, or none")
	}
}

// liar spoils the plans of the policy that it wraps, and claims success either way.
type liar struct {
	honest plan.Admission
	c      *chaos
}

func (l *liar) Admit(d *plan.Draft, r *plan.Lease) bool {
	l.honest.Admit(d, r)
	if len(d.Change.Add) == 0 {
		return true
	}
	i := l.c.IntN(len(d.Change.Add))
	s := *d.Change.Add[i]
	d.Change.Add[i] = &s
	pick(l.c,
		func() { s.Span = d.Now.For(s.Span.Length()) },
		func() { s.Span = r.Window.End.For(s.Span.Length()) },
		func() { s.Span.End-- },
		func() { s.Width++ },
		func() { s.From += unit.Second; s.Span.End -= unit.Time(unit.Second) },
		func() { s.Cut = plan.Signal },
		func() { s.Pauses = []unit.Span{s.Span} },
		func() { s.State = plan.Frozen },
		func() {
			if others := d.Others(); len(others) > 0 {
				d.Change.Drop = append(d.Change.Drop, pick(l.c, others...).Booked[0])
			}
		},
		func() { s.Job-- },
		func() { s.Step += 5 },
		func() { s.Grant = 1 },
		func() { s.Place = plan.Place{{Group: "whole-0", Nodes: max(1, len(s.Place))}} },
		func() { d.Change.Add = slices.Delete(d.Change.Add, i, i+1) },
		func() { d.Change.Add[i] = nil },
		func() { d.Change.Drop = append(d.Change.Drop, &s) },
	)()
	return true
}

func TestABrokenPolicyCostsNoPromise(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		broken := new(liar)
		c := newChaos(t, seed, func(p *plan.Policies) { broken.honest, p.Admission = p.Admission, broken })
		broken.c = c
		c.play()
		if c.engine.Overrides() == 0 {
			t.Error("no override was counted")
		}
	})
}

// TestAnOfferThatIsTakenIsAccepted has each refused user take an offer within the minute, while no other user acts.
func TestAnOfferThatIsTakenIsAccepted(t *testing.T) {
	test := func(t *testing.T, seed uint64) {
		c, taken := newChaos(t, seed, nil), 0
		c.thinking = func() unit.Duration { return 0 }
		fates := c.fates
		c.fates = func(g *plan.Grant, task job.Task) (unit.Duration, int) {
			length, _ := fates(g, task)
			return min(length, cmp.Or(c.disk.jobs[g.Job].Job.Spec.Steps[g.Step].Limit, length)), 0
		}
		c.saving = func(*plan.Grant) (bool, unit.Duration) { return true, 0 }
		for n := range chaosActs {
			c.after(admit.Typing.Times(n), func() {
				spec := c.drawSpec()
				if spec.After = nil; spec.Kind == job.Immediate {
					// No one plan serves a start at any moment.
					spec.Kind, spec.Start = job.Reservation, c.clock().Add(unit.Second)
				}
				c.submit(spec, false, func(refusal world.Answer) {
					if len(refusal.Offers) == 0 {
						return
					}
					offer := pick(c, refusal.Offers...)
					c.after(c.upTo(admit.Typing-1), func() {
						c.submit(offer.Apply(spec), false, func(a world.Answer) {
							taken++
							c.witness.require(a.Accepted, "offer %+v is refused: %s", offer, a.Reason)
						})
					})
				})
			})
		}
		c.run()
		c.witness.checkSettled()
		if taken == 0 {
			t.Error("no offer was taken")
		}
	}
	t.Run("a task of a job that it would move ends first", func(t *testing.T) { test(t, 570) })
	forSeeds(t, test)
}

// TestBestEffortWorkIsNotStarved floods the site with promises of every kind for far longer than its patience.
func TestBestEffortWorkIsNotStarved(t *testing.T) {
	const flood, bound = 2 * unit.Hour, 75 * unit.Minute
	forSeeds(t, func(t *testing.T, seed uint64) {
		if seed%5 != 0 {
			return
		}
		c, refused := newChaos(t, seed, nil), 0
		for at := unit.Duration(0); at < flood; at += 15 * unit.Second {
			c.after(at, func() {
				if spec := c.drawSpec(); spec.Promised() {
					spec.After = nil
					c.submit(spec, false, func(a world.Answer) { refused += len(a.Offers) })
				}
			})
		}
		var ids []job.ID
		for _, pool := range c.site.Pools {
			for _, interrupt := range []job.Interrupt{job.Never, job.Restart, job.Checkpoint} {
				step := job.Step{Pool: pool.Name, Nodes: pool.Hosts.High - pool.Hosts.Low, Need: pool.Size, Limit: 3 * unit.Minute, Interrupt: interrupt}
				c.after(5*unit.Minute, func() {
					c.submit(&job.Spec{Kind: job.BestEffort, Steps: []job.Step{step}}, false, func(a world.Answer) { ids = append(ids, a.Job) })
				})
			}
		}
		c.run()
		c.witness.checkSettled()
		for _, id := range ids {
			if j := c.disk.jobs[id].Job; j.Finished.Sub(j.Submitted) > bound || refused == 0 {
				t.Errorf("job %d, which needs a whole pool, took %v, with %d offers made to others", id, j.Finished.Sub(j.Submitted), refused)
			}
		}
	})
}
