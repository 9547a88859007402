package plan

import (
	"cmp"

	"charter/internal/job"
	"charter/internal/unit"
)

// Demand is what is left of one job, and all that it may use to get that done. It is a snapshot: nothing in
// it changes, and nothing in it may be changed, so searches can share it.
type Demand struct {
	Job  job.ID
	Spec *job.Spec // its Goal and Budget are as submitted; a plan goes by the fields below
	Goal job.Goal

	Now   unit.Time  // no new rental or slot starts before it
	Opens unit.Time  // no new slot starts before it either
	Due   unit.Time  // every slot ends by then; it may be Never
	Money unit.Money // the most that all the plan's rentals may hold, the live ones included

	Work  []Work     // by step
	Fixed []*Segment // slots that have begun. They stay as they are, and some may be on machines that are not in Live
	Live  []*Rental  // launched on demand, and open to more work

	Offerings  []*Offering // that may be launched, all on demand
	NextNumber int         // that of the first new rental
	Room       *Room       // own hosts and quotas; of this job's bookings, it holds only Fixed

	Old    Plan // an earlier plan, as a hint. It may be late, too dear, or have too many or too few slots
	Memo   any  // what the policy returned last time, unless the server has restarted since
	Effort int  // how hard to search, in hundredths of what a quote takes. At zero, one or two passes must do
}

// Work is what one step has left.
type Work struct {
	Tasks int           // that need a slot
	From  unit.Duration // the work that each of them has behind it
	Opens unit.Time     // none of its new slots starts before it, since a task has yet to leave the one that it has
	Costs *Costs        // on own hosts; see Costs.Rented

	// What is expected, which may steer a plan and never backs one.
	Pace    float64            // the share of its limit that a task takes
	Learned map[string]float64 // by type: how much longer it takes there than the speed table says; 1 if absent
}

// NewDemand returns the demand of a job as if it held nothing and had no deadline. room must be a snapshot.
func NewDemand(room *Room, now unit.Time, j *job.Job, offerings []*Offering, costs func(step int) *Costs) *Demand {
	d := &Demand{
		Job: j.ID, Spec: j.Spec, Goal: cmp.Or(j.Spec.Goal, job.Cheapest), Now: now, Opens: j.Spec.Start, Due: unit.Never,
		Money: j.Spec.Budget - j.Fleet.Spent, Work: make([]Work, len(j.Spec.Steps)), NextNumber: 1, Room: room,
	}
	for _, o := range offerings {
		if o.Bid == 0 {
			d.Offerings = append(d.Offerings, room.Experience.rested(o, now))
		}
	}
	pace := j.Fleet.Pace()
	learned := map[string]map[string]float64{"": nil}
	for i := range d.Work {
		step := &j.Spec.Steps[i]
		if _, known := learned[step.Profile]; !known {
			learned[step.Profile] = d.learned(step.Profile)
		}
		d.Work[i] = Work{
			Tasks: j.Unplaced(i), From: j.Worked(i), Costs: costs(i),
			Pace: min(1, pace*float64(Likely(step))/float64(step.Limit)), Learned: learned[step.Profile],
		}
	}
	return d
}

// Tasks returns how many tasks need a slot.
func (d *Demand) Tasks() (n int) {
	for i := range d.Work {
		n += d.Work[i].Tasks
	}
	return n
}

func (d *Demand) learned(profile string) map[string]float64 {
	factors := map[string]float64{}
	for _, o := range d.Offerings {
		if factor := d.Room.Experience.Learned(profile, o); factor != 1 {
			factors[o.Name] = factor
		}
	}
	return factors
}

// Solution is a plan for a demand.
type Solution struct {
	Plan    // a slot for each task in Work; each rental in Live, with its new end; and the new rentals
	Outlook // of the plan's rentals
	Memo    any
}

// Outlook is how a plan is expected to turn out, as tasks take their Pace and each makes way for the next.
type Outlook struct {
	Finish unit.Time
	Cost   unit.Money
}
