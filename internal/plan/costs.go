package plan

import (
	"cmp"

	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Unlimited is what is booked for a task with no time limit. It is long, but not for ever, so that of
// two such tasks the later one also ends later. That keeps a stream of them from overtaking a wider job.
const Unlimited = 100 * unit.Year

// Costs is the time that is booked for a step's tasks, each part at its worst. The checker, the policies
// and the engine all do their sums with it.
type Costs struct {
	Start   unit.Duration // to start or to thaw it
	Stage   unit.Duration // to bring its cargo and image
	Move    unit.Duration // to bring its checkpoint from other hosts
	Restore unit.Duration
	Limit   unit.Duration // zero for none
	Grace   unit.Duration // after the limit
	Notice  unit.Duration // after the signal that interrupts it
	Collect unit.Duration // to bring back what it leaves
	Stop    unit.Duration // to confirm its end, or its freezing

	Speed     unit.Factor // scales the time for its work, which is always counted at a factor of one
	Interrupt job.Interrupt
	Keeps     bool // its work is counted on to survive a signal
}

// CostsOf returns a step's costs, given what its tasks have shown.
func CostsOf(s *site.Site, step *job.Step, shown job.Evidence) Costs {
	c := Costs{
		Start: s.Start, Stage: StageTime(s, step), Limit: step.Limit, Grace: step.Grace, Notice: step.Grace, Stop: s.Stop,
		Collect: step.Collect, Interrupt: step.Interrupt,
	}
	if step.Interrupt == job.Checkpoint {
		disk := s.SaveRate.Time(memoryInTurn(s, step))
		c.Move, c.Restore, c.Notice = s.Bandwidth.Time(step.Need.Memory), cmp.Or(shown.Restore, s.Restore+disk), max(step.Grace, cmp.Or(shown.Save, s.Save+disk))
		c.Keeps = shown.Proved || step.Trust || s.Trust
	}
	return c
}

// In returns the costs in a slot.
func (c *Costs) In(s *Segment) *Costs {
	if !s.Warm {
		return c
	}
	warm := *c
	warm.Stage = 0
	return &warm
}

// Rented returns the costs on rented machines, of which the slowest has a speed. Such a machine is staged
// for its job before it is ready.
func (c Costs) Rented(speed unit.Factor) Costs {
	c.Stage, c.Speed = 0, speed
	return c
}

// StageTime returns how long a step's cargo and image take to reach its hosts.
func StageTime(s *site.Site, step *job.Step) unit.Duration {
	if step.Image == nil {
		return step.Stage
	}
	return step.Stage + s.Bandwidth.Time(step.Image.Size)
}

// memoryInTurn returns the most memory that a host may have to save or restore before it is through with
// a task's: where tasks take turns, that of all its neighbours too.
func memoryInTurn(s *site.Site, step *job.Step) unit.Bytes {
	most := step.Need.Memory
	for p := 0; p < len(s.Pools) && s.SaveRate > 0 && most > 0; p++ {
		if pool := &s.Pools[p]; pool.TakesTurns() && Suits(pool, step) {
			most = max(most, pool.Size.Memory)
		}
	}
	return most
}

// SlotLength returns how long one task of the step holds its place if it runs in one piece.
func SlotLength(s *site.Site, step *job.Step) unit.Duration {
	c := CostsOf(s, step, job.Evidence{})
	return c.Length(0)
}

// Lead returns the time from the start of a slot until its task works, given the work done before.
func (c *Costs) Lead(from unit.Duration) unit.Duration {
	switch {
	case from == 0:
		return c.Start + c.Stage
	case c.Interrupt == job.Pause:
		return c.Start
	}
	return c.Start + c.Stage + c.Move + c.Restore
}

// Length returns how long a slot must be for its task to finish, given the work done before.
func (c *Costs) Length(from unit.Duration) unit.Duration {
	if c.Limit == 0 {
		return Unlimited
	}
	return c.Lead(from) + c.Speed.Scale(max(c.Limit-from, unit.Millisecond)) + c.Grace + c.Collect + c.Stop
}

// Least returns the length of the shortest piece that is worth its overheads: one that gains as much as
// they come to, so many times over. It is the whole Length for a task that cannot run in pieces.
func (c *Costs) Least(from unit.Duration, times int) unit.Duration {
	if !c.Keeps && c.Interrupt != job.Pause {
		return c.Length(from)
	}
	gain := max(c.Notice, c.Move+c.Restore, c.Start+c.Stop, unit.Second).Times(times)
	return min(c.Length(from), c.Lead(from)+gain+c.Tail(Signal))
}

// Tail returns the time from a cut until the task is confirmed gone.
func (c *Costs) Tail(cut Cut) unit.Duration {
	if cut == Signal {
		return c.Notice + c.Collect + c.Stop
	}
	return c.Collect + c.Stop
}

// LastCall returns how long before the end of an exposed slot its task must begin to save, for that to be known in time.
func (c *Costs) LastCall() unit.Duration { return c.Tail(Signal) + c.Start + 1 }

// Stretch returns the least work on spot machines that is worth a save.
func (c *Costs) Stretch() unit.Duration { return max(unit.Minute, c.Notice) }

// NextOrder returns when a granted slot's task must next be interrupted, frozen or thawed, or Never.
func (c *Costs) NextOrder(s *Segment) unit.Time {
	switch {
	case s.Paused():
		return s.Pauses[0].End
	case s.State != Going:
		return unit.Never
	case len(s.Pauses) > 0:
		return s.Pauses[0].Start.Add(-c.Stop)
	case s.Exposed:
		return s.Span.End.Add(-c.LastCall())
	case s.Cut != "":
		return s.Span.End.Add(-c.Tail(s.Cut))
	}
	return unit.Never
}

// WorkedBy returns the least work that a slot's task has done by a time, if it has not been paused.
func (c *Costs) WorkedBy(s *Segment, t unit.Time) unit.Duration {
	return s.From + c.Speed.Unscale(max(0, t.Sub(s.Span.Start)-c.Lead(s.From)))
}

// Saved returns the work that is counted on after a slot that is cut.
func (c *Costs) Saved(s *Segment) unit.Duration {
	if s.Cut != Signal || s.Exposed {
		return s.From
	}
	return max(s.From, c.Worth(c.WorkedBy(s, s.Span.End.Add(-c.Tail(Signal)))))
}

// Futile reports whether a slot's task has surely done nothing worth saving by a time, however soon it began.
func (c *Costs) Futile(s *Segment, t unit.Time) bool {
	return c.Keeps && c.Worth(c.WorkedBy(s, t.Add(c.Start+c.Stage))) <= s.From
}

// Worth returns what a checkpoint of so much work counts for. One that takes longer to resume than to
// do again counts for nothing. So a task never needs more time for having more work behind it.
func (c *Costs) Worth(work unit.Duration) unit.Duration {
	if !c.Keeps || work <= c.Move+c.Restore {
		return 0
	}
	return work
}
