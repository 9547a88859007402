package plan

import (
	"cmp"
	"slices"
	"sort"

	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Lease is work as a policy sees it: what it needs, when it may have it, and what it holds now. It is a
// whole job, a family of jobs that wait for each other, or one running task of a best-effort job.
// It never changes, so searches share it.
type Lease struct {
	Job    job.ID // of a family, the last
	Spec   *job.Spec
	Window unit.Span  // every new slot must lie within it
	Parts  []Part     // in order of job and step
	Booked []*Segment // what a policy may replace: each Part's Running, and its waiting segments
}

// Part is what one step of a lease needs.
type Part struct {
	Job     job.ID
	Spec    *job.Spec
	Step    int
	Costs   *Costs
	After   []int         // the parts that it waits for
	Window  unit.Span     // its own job's, in a family; otherwise zero
	Tasks   int           // that need a slot, besides those in Running
	From    unit.Duration // the work that a lone task has behind it
	Running []*Segment    // granted, and open to change
	Staged  []string      // the hosts on which its slots may be warm from the start
	Queues  bool          // its tasks wait in the queue, and get no slots
	Kept    []*Segment    // that stay as they are
}

// NewLease returns the lease of a job that holds nothing yet.
func NewLease(s *site.Site, id job.ID, spec *job.Spec, window unit.Span) *Lease {
	l := &Lease{Job: id, Spec: spec, Window: window, Parts: make([]Part, len(spec.Steps))}
	for i := range l.Parts {
		step := &spec.Steps[i]
		l.Parts[i] = Part{Job: id, Spec: spec, Step: i, Costs: new(CostsOf(s, step, job.Evidence{})), After: step.After, Tasks: step.Tasks()}
	}
	return l
}

// Family returns one lease for several, which come in order of job. Each one's window must leave out
// the waits among them.
func Family(members ...*Lease) *Lease {
	f := &Lease{Window: members[0].Window}
	for _, m := range members {
		first := len(f.Parts)
		for _, part := range m.Parts {
			after := make([]int, 0, len(part.After))
			for _, i := range part.After {
				after = append(after, first+i)
			}
			for i := 0; i < first && len(part.After) == 0; i++ {
				if slices.Contains(part.Spec.After, f.Parts[i].Job) {
					after = append(after, i)
				}
			}
			part.After, part.Window = after, cmp.Or(part.Window, m.Window)
			f.Parts = append(f.Parts, part)
		}
		f.Job, f.Spec, f.Booked = m.Job, m.Spec, append(f.Booked, m.Booked...)
		f.Window = unit.Span{Start: min(f.Window.Start, m.Window.Start), End: max(f.Window.End, m.Window.End)}
	}
	return f
}

// Of returns the step that a part is for.
func (p *Part) Of() *job.Step { return &p.Spec.Steps[p.Step] }

// Runs reports whether a change to the lease could interrupt a task.
func (l *Lease) Runs() bool {
	for i := range l.Parts {
		if len(l.Parts[i].Running) > 0 {
			return true
		}
	}
	return false
}

// PartOf returns the part that one of the lease's segments is for.
func (l *Lease) PartOf(s *Segment) *Part {
	i := sort.Search(len(l.Parts)-1, func(i int) bool {
		return l.Parts[i].Job > s.Job || l.Parts[i].Job == s.Job && l.Parts[i].Step >= s.Step
	})
	return &l.Parts[i]
}
