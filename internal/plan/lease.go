package plan

import (
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Lease is work as a policy sees it: what it needs, when it may have it, and what it holds now. It is a
// whole job, or one running task of a best-effort job. It never changes, so searches share it.
type Lease struct {
	Job    job.ID
	Spec   *job.Spec
	Window unit.Span  // every new slot must lie within it
	Parts  []Part     // in order of step
	Booked []*Segment // what a policy may replace: each Part's Running, and its waiting segments
}

// Part is what one step of a lease needs.
type Part struct {
	Step    int
	Costs   *Costs
	Tasks   int           // that need a slot, besides those in Running
	From    unit.Duration // the work that a lone task has behind it
	Running []*Segment    // granted, and open to change
	Kept    []*Segment    // that stay as they are
}

// NewLease returns the lease of a job that holds nothing yet.
func NewLease(s *site.Site, id job.ID, spec *job.Spec, window unit.Span) *Lease {
	l := &Lease{Job: id, Spec: spec, Window: window, Parts: make([]Part, len(spec.Steps))}
	for i := range l.Parts {
		l.Parts[i] = Part{Step: i, Costs: new(CostsOf(s, &spec.Steps[i], false)), Tasks: spec.Steps[i].Tasks()}
	}
	return l
}

// Runs reports whether a change to the lease could interrupt a task.
func (l *Lease) Runs() bool {
	for i := range l.Parts {
		if len(l.Parts[i].Running) > 0 {
			return true
		}
	}
	return false
}

// Costs returns those of one of the lease's steps.
func (l *Lease) Costs(step int) *Costs { return l.Parts[step-l.Parts[0].Step].Costs }
