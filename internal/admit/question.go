// Package admit works out the answer to a request for a job: a plan, or a reason and offers.
// It changes nothing, so it runs as well on a snapshot, off the engine's loop, as on the books.
package admit

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Question is a job that asks to be accepted, and the room that there is for it.
type Question struct {
	Room   *plan.Room
	Policy plan.Admission
	Now    unit.Time
	Job    job.ID // what it is called in the draft
	Spec   *job.Spec
	Ready  unit.Time // when the jobs that it waits for are booked to end
}

// Plan asks the policy for a plan. The draft is returned either way, since it tells whether the policy
// ran out of effort.
func (q Question) Plan(effort int) (*plan.Draft, bool) {
	_, due := plan.Terms(q.Room.Site, q.Spec, q.Now)
	d := plan.NewDraft(q.Room, q.Now, effort)
	return d, q.Policy.Admit(d, q.request(due))
}

func (q Question) request(due unit.Time) *plan.Request {
	r := &plan.Request{
		Job:    q.Job,
		Spec:   q.Spec,
		Window: unit.Span{Start: max(q.Now, q.Spec.Start, q.Ready), End: due},
		Steps:  make([]plan.Lack, len(q.Spec.Steps)),
	}
	for i := range r.Steps {
		r.Steps[i].Slots = q.Spec.Steps[i].Tasks()
	}
	return r
}
