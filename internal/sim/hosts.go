package sim

import (
	"maps"
	"slices"

	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// scene is what the hosts cannot know for themselves, and where their news goes.
type scene interface {
	// fate returns how long a task would run from its beginning, and the code that it would exit with.
	fate(g *plan.Grant, task job.Task) (unit.Duration, int)
	// saves reports whether a task that claims to checkpoint does, this time, and how much longer than
	// the site says that takes.
	saves(g *plan.Grant) (bool, unit.Duration)
	// lag returns how long a start or a stop takes, of the time that is booked for it.
	lag(booked unit.Duration) unit.Duration
	report(*execution, world.Event)
	// enters says that a task is in a new phase, or in none.
	enters(*execution, Phase)
	// began and ended bracket an attempt.
	began(*execution)
	ended(*execution, job.Result)
	// saved says that a save which a task goes on from is complete.
	saved(*execution, world.Saved)
	// launches returns how the launch of a machine will go, given the time that is booked for its boot.
	launches(*Machine, unit.Duration) launchFate
	// tell is report for a machine.
	tell(*Machine, world.Event)
}

// hosts does in virtual time what a driver and its runners do.
type hosts struct {
	scene scene
	site  *site.Site
	now   unit.Time
	skew  unit.Duration // of the clock that the engine reads

	executions map[plan.GrantID]*execution
	agenda     heap.Heap[*execution]
	spare      []*execution // forgotten, for use again
	clouds     clouds

	images      map[string]ranges.Set // the hosts that have each
	checkpoints map[taskID]ranges.Set
	diskFree    map[int]unit.Time // when each host is through with the saves and restores that it has begun
}

type taskID struct {
	job         job.ID
	step, index int
}

func newHosts(s *site.Site, scene scene) *hosts {
	h := &hosts{
		scene: scene, site: s, executions: map[plan.GrantID]*execution{},
		images: map[string]ranges.Set{}, checkpoints: map[taskID]ranges.Set{}, diskFree: map[int]unit.Time{},
	}
	h.clouds = clouds{hosts: h, machines: map[ledger.MachineID]*Machine{}, inUse: map[string]unit.Resources{}, news: s.Feeds(0)}
	return h
}

// do carries out an effect at the present time.
func (h *hosts) do(effect world.Effect) {
	with := func(id plan.GrantID, act func(*execution)) {
		if x := h.executions[id]; x != nil {
			act(x)
		}
	}
	switch e := effect.(type) {
	case world.Order:
		h.clouds.do(e)
	case world.Start:
		h.order(e)
	case world.Stop:
		with(e.Grant, func(x *execution) { x.cutShort(job.Stopped, h.now.Add(h.scene.lag(h.site.Stop))) })
	case world.Interrupt:
		with(e.Grant, func(x *execution) { x.interrupt(e) })
	case world.Save:
		with(e.Grant, func(x *execution) { x.save(e) })
	case world.Freeze:
		with(e.Grant, func(x *execution) { x.freeze(e.Pause) })
	case world.Thaw:
		with(e.Grant, (*execution).thaw)
	case world.Forget:
		with(e.Grant, func(x *execution) {
			if x.alive {
				x.closed = true
				x.finish(job.Result{Outcome: job.Lost})
			}
			for _, id := range x.Machines {
				delete(h.clouds.machines[id].executions, x.ID)
			}
			x.wake, h.spare = unit.Never, append(h.spare, x)
		})
		delete(h.executions, e.Grant)
	}
}

func (h *hosts) order(e world.Start) {
	x := h.executions[e.Grant.ID]
	if x == nil {
		if n := len(h.spare); n > 0 {
			x, h.spare = h.spare[n-1], h.spare[:n-1]
		} else {
			x = new(execution)
		}
		*x = execution{Grant: e.Grant, hosts: h, spec: e.Spec, skew: h.skew, cutAt: unit.Never}
		x.journal, h.executions[x.ID] = x.fewEvents[:0], x
		x.then(h.now.Add(h.scene.lag(h.site.Start)), (*execution).stage)
		for _, id := range x.Machines {
			m := h.clouds.machines[id]
			m.executions[x.ID], x.closed = x, x.closed || m.State != ledger.Up
		}
		return
	}
	for _, event := range x.journal {
		h.scene.report(x, event)
	}
	x.spec, x.Span, x.skew = e.Spec, e.Grant.Span, h.skew
	x.review()
}

// fail ends, unseen, every task on a host.
func (h *hosts) fail(host int) {
	for _, id := range slices.Sorted(maps.Keys(h.executions)) {
		if x := h.executions[id]; x.Hosts.Has(host) {
			x.cutShort(job.Lost, h.now)
		}
	}
}

// next returns a time before which nothing will happen.
func (h *hosts) next() unit.Time { return min(h.agenda.Next(), h.clouds.agenda.Next()) }

// advance lets time pass, up to and including a moment.
func (h *hosts) advance(until unit.Time) {
	for h.next() <= until {
		// A task that ends just as its machine does has made it.
		if h.now = h.next(); h.agenda.Next() > h.now {
			h.clouds.step()
		} else if x := h.agenda.Pop(); x.wake == h.now {
			x.wake = unit.Never
			x.next(x)
		}
	}
	h.now = until
}

// fetch returns how long it takes to bring a task's image and checkpoint to those of its hosts that lack them.
func (h *hosts) fetch(x *execution) unit.Duration {
	var took unit.Duration
	if h.site.Bandwidth == 0 || x.Machines != nil {
		return 0
	}
	lack := func(have ranges.Set) bool { return have.First(x.Hosts.Len(), x.Hosts).Len() < x.Hosts.Len() }
	if image := x.step().Image; image != nil && lack(h.images[image.Name]) {
		took, h.images[image.Name] = h.site.Bandwidth.Time(image.Size), h.images[image.Name].Union(x.Hosts)
	}
	if x.Tasks[0].Worked > 0 && lack(h.checkpoints[x.task()]) {
		took += h.site.Bandwidth.Time(x.step().Need.Memory)
	}
	return took
}

// useDisks returns how long a task takes to save or restore its memory, with the wait for its turn.
func (h *hosts) useDisks(x *execution) unit.Duration {
	took := h.site.SaveRate.Time(x.step().Need.Memory)
	if took == 0 || x.Machines != nil || !h.site.Pools[h.site.Hosts[x.Hosts[0].Low].Pool].TakesTurns() {
		return took
	}
	last := h.now
	for host := range x.Hosts.All() {
		h.diskFree[host] = max(h.diskFree[host], h.now).Add(took)
		last = max(last, h.diskFree[host])
	}
	return last.Sub(h.now)
}
