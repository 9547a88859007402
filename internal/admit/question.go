// Package admit works out the answer to a request for a job: a plan, or a reason and offers.
// It changes nothing, so it runs as well on a snapshot, off the engine's loop, as on the books.
package admit

import (
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Question is a job that asks to be accepted, and the room that there is for it.
type Question struct {
	Room   *plan.Room
	Others func() []*plan.Lease // that may be moved for it
	Kin    *Kin                 // nil unless it waits for jobs that may be moved
	Policy plan.Admission
	Now    unit.Time
	Job    job.ID // what it is called in the draft
	Spec   *job.Spec
	Ready  unit.Time // when the jobs that it waits for are booked to end

	Fleet     plan.Fleet
	Offerings []*plan.Offering // that may be rented for it
	SpotCost  unit.Money       // about what it would cost on spot machines alone; zero if it cannot run so

	delay unit.Duration // by which Now is ahead, for a question about an offer
}

// Kin is the family that a job would join.
type Kin struct {
	*plan.Lease
	Ready unit.Time // when the other jobs that it waits for are booked to end
}

// Proposal is what a policy came up with.
type Proposal struct {
	Found  bool
	Change plan.Change
	Leeway unit.Duration // how long an immediate job was allowed to wait for its victims, or its machines
	Spent  bool          // the effort ran out, so that a failure proves nothing

	// Of a plan that the fleet policy made:
	Aim     unit.Time // see job.Fleet
	Outlook plan.Outlook
	Memo    any
}

// Plan asks the admission policy for a plan on own hosts, on a draft that it may use as it likes.
func (q Question) Plan(d *plan.Draft, effort int) Proposal {
	due := q.due()
	d.Renew(q.Room, q.Now, effort).Others = q.Others
	if q.Policy.Admit(d, q.lease(due)) {
		return Proposal{Found: true, Change: d.Change}
	}
	if q.Kin != nil {
		joining := q
		joining.Ready = q.Kin.Ready
		if d.Reset(); q.Policy.Admit(d, plan.Family(q.Kin.Lease, joining.lease(due))) {
			return Proposal{Found: true, Change: d.Change}
		}
	}
	for _, leeway := range q.leeways() {
		if d.Reset(); q.Policy.Admit(d, q.lease(due.Add(leeway))) {
			return Proposal{Found: true, Change: d.Change, Leeway: leeway}
		}
	}
	return Proposal{Spent: d.Spent()}
}

func (q Question) due() unit.Time {
	asked := q.Now
	if q.Spec.Kind == job.Deadline {
		// The margin shrinks as time passes, and an offer's plan must serve whenever it is taken.
		asked = asked.Add(-q.delay)
	}
	_, due := plan.Terms(q.Room.Site, q.Spec, asked)
	return due
}

func (q Question) lease(due unit.Time) *plan.Lease {
	window := unit.Span{Start: max(q.Now, plan.Opens(q.Room.Site, q.Spec), q.Ready), End: due}
	return plan.NewLease(q.Room.Site, q.Job, q.Spec, window)
}

// leeways returns, from the shortest, some of the times that running tasks take to make way for an
// immediate job.
func (q Question) leeways() []unit.Duration {
	if q.Spec.Kind != job.Immediate {
		return nil
	}
	var all []unit.Duration
	for _, l := range q.Others() {
		for _, part := range l.Parts {
			if c := part.Costs; len(part.Running) > 0 && c.Interrupt == job.Pause {
				all = append(all, c.Lead(0)+1+c.Stop)
			} else if len(part.Running) > 0 {
				all = append(all, c.Tail(plan.Signal))
			}
		}
	}
	if slices.Sort(all); len(all) == 0 {
		return nil
	}
	return slices.Compact([]unit.Duration{all[0], all[len(all)/2], all[len(all)-1]})
}
