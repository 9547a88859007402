package place

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Shape says whether a fit may split a task that has yet to start. One that runs goes on until it is blocked.
type Shape bool

// The shapes of a fit.
const (
	Whole  Shape = false
	Pieces Shape = true // if there is no room for it whole
)

// Job drafts a new plan for a lease, and moves nothing else. If there is none, the draft is left as it was.
func Job(d *plan.Draft, l *plan.Lease, shape Shape) bool {
	b := Board{Draft: d}
	e := &Entry{Lease: l, Segments: l.Booked}
	if !b.Fit(e, shape) {
		return false
	}
	e.write(&d.Change)
	return true
}

// fitting is the search for one lease's segments, as it stands at one of its parts.
type fitting struct {
	d     *plan.Draft
	shape Shape
	found []*plan.Segment // which have taken their room in the draft

	*plan.Part
	step  *job.Step
	first int // in found, of this part's
}

// fit takes room for a lease that holds none, step by step, each as early as it fits. If there is too
// little, it takes none.
func fit(d *plan.Draft, l *plan.Lease, shape Shape) ([]*plan.Segment, bool) {
	f := fitting{d: d, shape: shape}
	var ends []unit.Time
	for i := range l.Parts {
		f.Part, f.step, f.first = &l.Parts[i], l.Parts[i].Of(), len(f.found)
		window := unit.Span{Start: max(d.Now, l.Window.Start), End: l.Window.End}
		if own := f.Window; own.End != 0 {
			window = unit.Span{Start: max(window.Start, own.Start), End: min(window.End, own.End)}
		}
		for _, parent := range f.After {
			window.Start = max(window.Start, ends[parent])
		}
		if !f.part(window) {
			for _, s := range f.found {
				d.Give(s, l.PartOf(s).Of().Need)
			}
			return nil, false
		}
		if len(l.Parts) > 1 {
			ends = append(ends, max(plan.End(f.Kept), plan.End(f.found[f.first:])))
		}
	}
	return f.found, true
}

func (f *fitting) take(s *plan.Segment) {
	if s.Grant == 0 { // one that is granted may be the book's own
		s.Job, s.Step = f.Job, f.Step
	}
	f.d.Take(s, f.step.Need)
	f.found = append(f.found, s)
}

func (f *fitting) part(window unit.Span) bool {
	// Tasks that are cut come back for more, but only once they have left.
	back, from, left := 0, f.From, window.Start
	note := func(s *plan.Segment) {
		if s.Grant != 0 && s.Cut != "" && s.State != plan.Over {
			back, from, left = back+1, f.Costs.Saved(s), max(left, s.Span.End)
		}
	}
	for _, s := range f.Kept {
		note(s)
	}
	waiting := max(0, f.Tasks-back)
	back = min(back, f.Tasks)
	for _, running := range f.Running {
		s := Stretch(f.d, f.step, f.Costs, running)
		if s == nil || s.Span.End > window.End {
			return false
		}
		f.take(s)
		note(s)
	}
	switch later := (unit.Span{Start: left, End: window.End}); {
	case f.Queues || waiting+back == 0:
		return true
	case f.step.Tasks() == 1:
		return f.lone(from, later)
	default:
		return (waiting == 0 || f.array(waiting, window)) && (back == 0 || f.array(back, later))
	}
}

// lone gives a task the earliest window in which it can finish, or else splits it.
func (f *fitting) lone(from unit.Duration, window unit.Span) bool {
	c, salt := f.Costs, int(f.Job)+f.Step
	if s := soon(f.d, f.step, c.Length(from), window, salt); s != nil {
		s.From = from
		f.take(s)
		return true
	}
	return f.pieces(from, window, large) || f.pieces(from, window, 1)
}

// large is how many times its overheads a piece gains, if smaller ones can be done without.
const large = 10

// pieces splits a task over the earliest windows in which it gains its overheads so many times over.
func (f *fitting) pieces(from unit.Duration, window unit.Span, times int) bool {
	c := f.Costs
	if f.shape == Whole || f.Spec.Kind != job.Deadline || c.Least(from, times) == c.Length(from) {
		return false
	}
	pieces := make([]*plan.Segment, 0, 8)
	for {
		// A piece is of no use if the rest, even unbroken, would end too late.
		least := c.Least(from, times)
		s := Earliest(f.d, f.step, least, unit.Span{Start: window.Start, End: window.End.Add(least - c.Length(from))})
		if s == nil {
			return false
		}
		s.From = from
		piece := Stretch(f.d, f.step, c, s)
		switch {
		case piece == nil || piece.Span.End > window.End:
			return false
		case piece.Cut != "":
			pieces, from, window.Start = append(pieces, piece), c.Saved(piece), piece.Span.End
		default:
			for _, s := range append(pieces, piece) {
				f.take(s)
			}
			return true
		}
	}
}
