package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"charter/internal/engine"
	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// rig is a server, its disk and its hosts in virtual time, with a witness that checks every step.
// A test makes things go wrong by setting its hooks, and by calling its methods from actions.
type rig struct {
	testing.TB
	site     *site.Site
	policies plan.Policies
	engine   *engine.Engine // nil while the server is down
	hosts    *hosts
	disk     disk
	witness  *witness

	actions    heap.Heap[func()]
	inbox      heap.Heap[world.Event]
	lastHeard  map[plan.GrantID]unit.Time     // keeps each grant's reports in order
	lastTold   map[ledger.MachineID]unit.Time // and each machine's
	journalled map[ledger.MachineID]int
	unknown    map[plan.GrantID]bool // to a new server, which hears nothing of them until it has asked for all their reports
	backUp     map[int]unit.Time     // when each lost host can be reached again
	askers     map[world.Ticket]func(world.Answer)
	tickets    world.Ticket
	overrides  int // by engines that have crashed

	fates     func(*plan.Grant, job.Task) (unit.Duration, int)
	lags      func(booked unit.Duration) unit.Duration
	thinking  func() unit.Duration // how long a search takes
	crashes   func() bool          // asked before and after each commit, and between effects
	downtime  func() unit.Duration
	saving    func(*plan.Grant) (bool, unit.Duration)
	launching func(m *Machine, boot unit.Duration) launchFate
	notified  func(world.Notify)
	told      func(*Machine, world.Event) // the first time
	narrate   func(x *execution, news string)
}

func newRig(tb testing.TB, s *site.Site, policies plan.Policies) *rig {
	r := &rig{
		TB: tb, site: s, policies: policies, disk: newDisk(),
		lastHeard: map[plan.GrantID]unit.Time{}, backUp: map[int]unit.Time{}, askers: map[world.Ticket]func(world.Answer){},
		told:       func(*Machine, world.Event) {},
		journalled: map[ledger.MachineID]int{}, lastTold: map[ledger.MachineID]unit.Time{},
		launching: func(_ *Machine, boot unit.Duration) launchFate { return launchFate{boot: boot} },
		lags:      func(unit.Duration) unit.Duration { return 0 },
		thinking:  func() unit.Duration { return 0 },
		crashes:   func() bool { return false },
		notified:  func(world.Notify) {},
		narrate:   func(*execution, string) {},
		saving:    func(*plan.Grant) (bool, unit.Duration) { return true, 0 },
	}
	r.hosts, r.witness = newHosts(s, r), newWitness(r)
	r.boot()
	return r
}

// clock is the time as the server reads it.
func (r *rig) clock() unit.Time { return r.hosts.now.Add(r.hosts.skew) }

func (r *rig) after(d unit.Duration, action func()) { r.actions.Push(r.hosts.now.Add(d), action) }

// run lets time pass until nothing more can happen.
func (r *rig) run() {
	const mostSteps = 1_000_000
	for range mostSteps {
		now := min(r.actions.Next(), r.hosts.next(), r.inbox.Next())
		if r.engine != nil && r.engine.Wake() != unit.Never {
			now = min(now, max(r.hosts.now, r.engine.Wake().Add(-r.hosts.skew)))
		}
		if r.engine != nil && !r.engine.Idle() {
			now = min(now, r.hosts.clouds.nextNews())
		}
		if now == unit.Never {
			return
		}
		r.hosts.advance(now)
		r.hosts.clouds.publish(func(news world.Event) { r.inbox.Push(now, news) })
		for r.inbox.Next() <= now {
			if event := r.inbox.Pop(); r.engine != nil {
				r.engine.Step(r.clock(), event)
			}
		}
		if r.actions.Next() <= now {
			r.actions.Pop()()
		}
		if r.engine != nil {
			r.engine.Advance(r.clock())
			r.commit()
		}
	}
	r.Fatalf("still busy at %v after %d steps", r.hosts.now, mostSteps)
}

func (r *rig) commit() {
	out := r.engine.Take()
	if r.crashed() {
		return
	}
	r.witness.checkRecords(&out.Records)
	r.disk.write(&out.Records)
	r.witness.checkGraphs(&out.Records)
	r.witness.checkPlans()
	for _, effect := range out.Effects {
		if r.crashed() {
			return
		}
		r.send(effect)
	}
	for _, search := range out.Searches {
		r.inbox.Push(r.hosts.now.Add(r.thinking()), search())
	}
	for _, answer := range out.Answers {
		r.witness.checkAnswer(answer)
		hear := r.askers[answer.Ticket]
		delete(r.askers, answer.Ticket)
		hear(answer)
	}
}

// send carries out an effect, once the hosts that it is for can be reached. A grant that cannot be sent is
// handed back.
func (r *rig) send(effect world.Effect) {
	var id plan.GrantID
	var hosts ranges.Set
	switch e := effect.(type) {
	case world.Order:
		r.hosts.do(effect)
		r.witness.checkOrdered(e.For())
		return
	case world.Notify:
		r.notified(e)
	case world.Start:
		id, hosts = e.Grant.ID, e.Grant.Hosts
	case world.Stop:
		id = e.Grant
	case world.Interrupt:
		id = e.Grant
	case world.Freeze:
		id = e.Grant
	case world.Thaw:
		id = e.Grant
	case world.Forget:
		id = e.Grant
	}
	if x := r.hosts.executions[id]; x != nil {
		hosts = x.Hosts
	}
	switch back := r.reachableAt(hosts); {
	case back <= r.hosts.now:
		if _, starts := effect.(world.Start); starts {
			delete(r.unknown, id)
		}
		r.hosts.do(effect)
	case r.hosts.executions[id] == nil:
		r.inbox.Push(r.hosts.now, world.Released{Grant: id})
	default:
		r.actions.Push(back, func() {
			if r.hosts.executions[id] != nil {
				r.send(effect)
			}
		})
	}
}

func (r *rig) reachableAt(hosts ranges.Set) (at unit.Time) {
	for host := range hosts.All() {
		at = max(at, r.backUp[host])
	}
	return at
}

func (r *rig) crashed() bool {
	if r.crashes() {
		r.crash(r.downtime())
	}
	return r.engine == nil
}

// crash kills the server. All that it had not stored is gone, and so is all that was on its way to it.
func (r *rig) crash(downtime unit.Duration) {
	if r.engine != nil {
		r.overrides += r.engine.Overrides()
		r.engine = nil
		clear(r.askers)
		r.after(downtime, r.boot)
	}
}

func (r *rig) boot() {
	r.inbox, r.hosts.clouds.news = heap.Heap[world.Event]{}, r.site.Feeds(0)
	r.engine = engine.New(r.site, r.policies, r.disk.read(), r.clock())
	r.unknown = map[plan.GrantID]bool{}
	for _, x := range inOrder(r.hosts.executions) {
		if r.unknown[x.ID] = true; r.disk.grants[x.ID] == nil {
			r.send(world.Forget{Grant: x.ID})
		}
	}
	for _, host := range slices.Sorted(maps.Keys(r.backUp)) {
		r.engine.Step(r.clock(), world.Reachable{Host: host})
	}
}

// ask makes a request. Its answer is never heard if the server is down, or goes down. hear must not ask.
func (r *rig) ask(request func(world.Ticket) world.Event, hear func(world.Answer)) {
	if r.engine != nil {
		r.tickets++
		r.askers[r.tickets] = hear
		r.engine.Step(r.clock(), request(r.tickets))
	}
}

func (r *rig) submit(spec *job.Spec, quote bool, hear func(world.Answer)) {
	if err := spec.Validate(r.clock()); err != nil {
		r.Fatal(err)
	}
	settled := map[job.ID]job.State{}
	for _, id := range spec.After {
		if row := r.disk.jobs[id]; row != nil && row.Job.State.Final() {
			settled[id] = row.Job.State
		}
	}
	r.ask(func(t world.Ticket) world.Event {
		return world.Submit{Ticket: t, Spec: spec, Settled: settled, Quote: quote, Offers: true}
	}, hear)
}

// jump sets the server's clock, if the server is there to notice.
func (r *rig) jump(by unit.Duration) {
	if r.engine == nil {
		return
	}
	if r.hosts.skew += by; by > 0 {
		r.engine.Step(r.clock(), world.Jumped{By: by})
	}
}

// lose takes a host away for a while, with its tasks.
func (r *rig) lose(host int, outage unit.Duration) {
	r.cutOff(host, outage)
	r.hosts.fail(host)
}

// cutOff makes a host unreachable for a while. Nothing is heard of its tasks until it is back.
func (r *rig) cutOff(host int, outage unit.Duration) {
	if _, lost := r.backUp[host]; lost {
		return
	}
	r.backUp[host] = r.hosts.now.Add(outage)
	r.inbox.Push(r.hosts.now, world.Reachable{Host: host})
	r.after(outage, func() {
		delete(r.backUp, host)
		r.inbox.Push(r.hosts.now, world.Reachable{Host: host, Up: true})
	})
}

func (r *rig) fate(g *plan.Grant, task job.Task) (unit.Duration, int) {
	return r.fates(g, task)
}

func (r *rig) lag(booked unit.Duration) unit.Duration { return r.lags(booked) }

func (r *rig) report(x *execution, event world.Event) {
	if r.unknown[x.ID] {
		return
	}
	at := max(r.hosts.now.Add(r.lags(r.site.Stop)), r.lastHeard[x.ID], r.reachableAt(x.Hosts))
	r.lastHeard[x.ID] = at
	r.inbox.Push(at, event)
}

func (r *rig) tell(m *Machine, event world.Event) {
	if r.journalled[m.ID] < len(m.journal) {
		r.journalled[m.ID] = len(m.journal)
		r.told(m, event)
	}
	at := max(r.hosts.now.Add(r.lags(r.site.Stop)), r.lastTold[m.ID])
	for id := range m.executions {
		at = max(at, r.lastHeard[id])
	}
	r.lastTold[m.ID] = at
	r.inbox.Push(at, event)
}

func (r *rig) launches(m *Machine, boot unit.Duration) launchFate { return r.launching(m, boot) }

func (r *rig) saved(x *execution, saved world.Saved) {
	r.witness.kept(x, saved.Ran)
	r.narrate(x, "has saved")
}

func (r *rig) saves(g *plan.Grant) (bool, unit.Duration) { return r.saving(g) }

func (r *rig) enters(x *execution, phase Phase) {
	r.witness.enters(x, phase)
	if phase != "" && (phase != Running || x.phase == Paused || x.phase == Restoring) {
		r.narrate(x, "goes on to "+string(phase))
	}
}

func (r *rig) began(x *execution) {
	r.witness.began(x)
	news := "starts on " + x.Hosts.String()
	if x.Machines != nil {
		news = fmt.Sprint("starts on machine ", strings.Trim(fmt.Sprint(x.Machines), "[]"))
	}
	if x.GPUs != nil {
		news += fmt.Sprint(" with GPUs ", x.GPUs)
	}
	r.narrate(x, news)
}

func (r *rig) ended(x *execution, result job.Result) {
	r.witness.ended(x, result)
	r.narrate(x, "ends: "+string(result.Outcome))
}
