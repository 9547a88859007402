package sim

import (
	"maps"
	"slices"

	"charter/internal/heap"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
	"charter/internal/world"
)

// scene is what the hosts cannot know for themselves, and where their news goes.
type scene interface {
	// fate returns how long a task would run if it were left alone, and the code that it would exit with.
	fate(g *plan.Grant, task job.Task) (unit.Duration, int)
	// lag returns how long a start or a stop takes, of the time that is booked for it.
	lag(booked unit.Duration) unit.Duration
	report(*execution, world.Event)
	// began and ended bracket the time for which a task really holds its hosts.
	began(x *execution)
	ended(x *execution, outcome job.Outcome)
}

// hosts does in virtual time what a driver and its runners do.
type hosts struct {
	scene       scene
	start, stop unit.Duration
	now         unit.Time
	skew        unit.Duration // of the clock that the engine reads

	executions map[plan.GrantID]*execution
	agenda     heap.Heap[*execution]
}

// execution is one grant on its hosts.
type execution struct {
	plan.Grant // Tasks[0] is the one that runs, or is next
	limit      unit.Duration
	journal    []world.Event

	state  executionState
	wake   unit.Time // entries in the agenda for any other time are void
	closed bool      // no other task will start
	since  unit.Time // of the task that runs
	exit   unit.Time // when it would end by itself
	code   int
	cut    job.Outcome // why it is to end before that, if it is
	cutAt  unit.Time
	run    int // for the scene's use
}

type executionState int

const (
	starting executionState = iota
	running
	releasing
	released
)

func newHosts(s scene, start, stop unit.Duration) *hosts {
	return &hosts{scene: s, start: start, stop: stop, executions: map[plan.GrantID]*execution{}}
}

// do carries out an effect at the present time.
func (h *hosts) do(effect world.Effect) {
	switch e := effect.(type) {
	case world.Start:
		h.order(e)
	case world.Stop:
		if x := h.executions[e.Grant]; x != nil {
			h.cutShort(x, job.Stopped, h.now.Add(h.scene.lag(h.stop)))
		}
	case world.Forget:
		delete(h.executions, e.Grant)
	}
}

func (h *hosts) order(e world.Start) {
	limit := e.Spec.Steps[e.Grant.Step].Limit
	x := h.executions[e.Grant.ID]
	if x == nil {
		x = &execution{Grant: e.Grant, limit: limit, journal: make([]world.Event, 0, 3), cutAt: unit.Never}
		h.executions[x.ID] = x
		h.wakeAt(x, h.now.Add(h.scene.lag(h.start)))
		return
	}
	for _, event := range x.journal {
		h.scene.report(x, event)
	}
	if x.limit = limit; x.state == running {
		h.wakeAt(x, h.now)
	}
}

// fail ends, unseen, every task on a host.
func (h *hosts) fail(host int) {
	for _, id := range slices.Sorted(maps.Keys(h.executions)) {
		if x := h.executions[id]; x.Hosts.Has(host) {
			h.cutShort(x, job.Lost, h.now)
		}
	}
}

func (h *hosts) cutShort(x *execution, why job.Outcome, at unit.Time) {
	if x.closed = true; x.state == running && at < x.cutAt {
		x.cut, x.cutAt = why, at
		h.wakeAt(x, h.now)
	}
}

func (h *hosts) wakeAt(x *execution, at unit.Time) {
	x.wake = at
	h.agenda.Push(at, x)
}

// next returns a time before which nothing will happen.
func (h *hosts) next() unit.Time { return h.agenda.Next() }

// advance lets time pass, up to and including a moment.
func (h *hosts) advance(until unit.Time) {
	for h.next() <= until {
		h.now = h.next()
		if x := h.agenda.Pop(); x.wake == h.now {
			x.wake = unit.Never
			h.step(x)
		}
	}
	h.now = until
}

func (h *hosts) step(x *execution) {
	switch x.state {
	case starting:
		h.beginNext(x)
	case running:
		h.watch(x)
	case releasing:
		x.state = released
		h.report(x, world.Released{Grant: x.ID})
	case released:
	}
}

func (h *hosts) beginNext(x *execution) {
	if len(x.Tasks) == 0 || x.closed || h.now.Add(h.skew) > x.StartBy {
		x.state = releasing
		h.wakeAt(x, h.now.Add(h.scene.lag(h.stop)))
		return
	}
	length, code := h.scene.fate(&x.Grant, x.Tasks[0])
	x.state, x.since, x.exit, x.code = running, h.now, h.now.Add(length), code
	h.scene.began(x)
	h.report(x, world.Began{Grant: x.ID, Task: x.Tasks[0].Index, At: h.now.Add(h.skew)})
	h.watch(x)
}

// watch ends the task that runs, or waits for the next thing that can happen to it.
func (h *hosts) watch(x *execution) {
	end, result := x.exit, job.Result{Outcome: job.Succeeded, ExitCode: x.code}
	if x.code != 0 {
		result.Outcome = job.Errored
	}
	if limit := x.since.Add(x.limit); x.limit > 0 && limit < end {
		end, result = limit, job.Result{Outcome: job.OutOfTime, ExitCode: -1}
	}
	if x.cutAt < end {
		end, result = x.cutAt, job.Result{Outcome: x.cut, ExitCode: -1}
	}
	task := x.Tasks[0].Index
	if end <= h.now {
		result.Span = unit.Span{Start: x.since.Add(h.skew), End: h.now.Add(h.skew)}
		h.scene.ended(x, result.Outcome)
		h.report(x, world.Ended{Grant: x.ID, Task: task, Result: result})
		x.Tasks = x.Tasks[1:]
		h.beginNext(x)
		return
	}
	if closing := x.StartBy.Add(-h.skew); len(x.Tasks) > 1 && closing > h.now {
		end = min(end, closing)
	} else if len(x.Tasks) > 1 {
		x.Tasks = x.Tasks[:1]
		h.report(x, world.Closed{Grant: x.ID, Last: task})
	}
	h.wakeAt(x, end)
}

func (h *hosts) report(x *execution, event world.Event) {
	x.journal = append(x.journal, event)
	h.scene.report(x, event)
}
