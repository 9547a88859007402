package plan

import (
	"math"
	"slices"
	"strings"

	"charter/internal/calendar"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Suits reports whether a pool, with all its hosts free, could run a task of the step.
func Suits(pool *site.Pool, step *job.Step) bool {
	return pool.Size.Covers(step.Need) && step.Nodes <= pool.Hosts.High-pool.Hosts.Low && Allows(pool, step)
}

// Allows reports whether a pool is of the name and GPU type that the step asks for, and can have its folder.
func Allows(pool *site.Pool, step *job.Step) bool {
	return (step.Pool == "" || step.Pool == pool.Name) &&
		(step.GPUType == "" || strings.EqualFold(step.GPUType, pool.GPUType)) &&
		(!step.Tied || pool.Driver == site.LocalDriver || slices.Contains(step.SeenBy, pool.Name))
}

// NewThrottle returns the calendar that limits how many of a step's tasks run at once.
func NewThrottle(step *job.Step) calendar.Calendar { return calendar.New(Lanes(step.AtOnce())) }

// Lanes is what so many tasks at once take from a throttle.
func Lanes(n int) unit.Resources { return unit.Resources{CPUs: unit.CPUs(n)} }

// Opens returns the first time at which a slot of a job may start. Staging may come before the job's start.
func Opens(s *site.Site, spec *job.Spec) unit.Time {
	if spec.Start == 0 {
		return spec.Start
	}
	stage := unit.Duration(unit.Never)
	for i := range spec.Steps {
		stage = min(stage, StageTime(s, &spec.Steps[i]))
	}
	return spec.Start.Add(-stage)
}

// Terms returns what a job that is submitted now is promised, and when its plan must end.
//
// An immediate job or a reservation is a deadline job with no slack: it is due when it would end on a
// site with room to spare. So it can only be booked to start on time, and nothing can move it later.
func Terms(s *site.Site, spec *job.Spec, now unit.Time) (doneBy, due unit.Time) {
	switch spec.Kind {
	case job.BestEffort:
		return 0, unit.Never
	case job.Deadline:
		return spec.Deadline, s.Margin.Due(now, spec.Deadline)
	}
	opens := max(now, spec.Start)
	if spec.Kind == job.Reservation {
		opens = opens.Add(Opens(s, spec).Sub(spec.Start))
	}
	due = opens.Add(Shortest(s, spec))
	return due, due
}

// Shortest returns how long a job takes on own hosts with room to spare.
func Shortest(s *site.Site, spec *job.Spec) unit.Duration {
	var last unit.Time
	ends := make([]unit.Time, len(spec.Steps))
	for i := range spec.Steps {
		step, start := &spec.Steps[i], unit.Time(0)
		for _, parent := range step.After {
			start = max(start, ends[parent])
		}
		rounds := (step.Tasks() + step.AtOnce() - 1) / step.AtOnce()
		ends[i] = start.Add(SlotLength(s, step).Times(rounds))
		last = max(last, ends[i])
	}
	return last.Sub(0)
}

// Expected returns when the segments of a job would end if its tasks took their estimates, or else their
// limits, and each made way for the next.
func Expected(s *site.Site, spec *job.Spec, segments []*Segment) unit.Time {
	start, likely, booked := unit.Never, 0.0, 0.0
	for _, segment := range segments {
		step := &spec.Steps[segment.Step]
		start = min(start, segment.Span.Start)
		likely += float64(Likely(step).Times(segment.Slots()))
		booked += float64(new(CostsOf(s, step, job.Evidence{})).In(segment).Length(0).Times(segment.Slots()))
	}
	if likely == 0 {
		return 0
	}
	return start.Add(unit.Duration(math.Round(float64(End(segments).Sub(start)) * likely / booked)))
}
