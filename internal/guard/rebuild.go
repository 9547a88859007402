package guard

import (
	"cmp"
	"slices"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Facts are what a book is made from. Rebuild changes none of them.
type Facts struct {
	Now      unit.Time
	Layout   *plan.Layout
	Jobs     []*job.Job // in order of id
	Running  []*plan.Segment
	Rented   []*plan.Rental       // that have been launched
	Stopping []*plan.Rental       // that hold quota, and are in no plan
	Plans    map[job.ID]plan.Plan // as they were, in order of start

	Experience *plan.Experience
}

// Rebuild makes a new book. It is the one answer to everything that can make plans untrue: a restart, a
// host that comes or goes, a task that overstays, a jump of the clock.
//
// Plans that still hold are kept, earlier promises first, and the others are fitted around them. If that
// leaves a job late that was not, everything shifts instead, in its old order: a short delay is then
// absorbed by each job's margin, rather than sending one job to the back.
func Rebuild(f Facts) *book.Book {
	b := f.open()
	var broken []*job.Job
	for _, j := range f.Jobs {
		if j.Booked() && (Replace(b, f.Now, j.ID, f.translated(j)) != nil || Late(b, j)) {
			broken = append(broken, j)
		}
	}
	f.refit(b, broken)
	if slices.ContainsFunc(broken, func(j *job.Job) bool { return j.Spec.Promised() && j.Risk == "" && Late(b, j) }) {
		if shifted := f.shift(); f.better(shifted, b) {
			b = shifted
		}
	}
	for _, j := range f.Jobs {
		if j.Booked() {
			Tighten(b, j)
		}
	}
	return b
}

// open returns a book with every job's account, and only what runs in it.
func (f Facts) open() *book.Book {
	b := book.New(f.Layout, f.Experience)
	for _, j := range f.Jobs {
		b.Open(j, j.Target())
	}
	for _, r := range f.Stopping {
		b.HoldQuota(r, plan.Take)
	}
	for _, r := range f.Rented {
		b.Note(r)
	}
	for _, s := range f.Running {
		b.Impose(s)
	}
	return b
}

func (f Facts) translated(j *job.Job) plan.Plan {
	segments := slices.Clone(f.Plans[j.ID].Segments)
	for i, s := range segments {
		if place := f.Layout.Translate(s.Place); !s.Place.Rented() && !slices.Equal(place, s.Place) {
			moved := *s
			moved.Place = place
			segments[i] = &moved
		}
	}
	return plan.Plan{Segments: segments, Rentals: f.Plans[j.ID].Rentals}
}

// refit plans jobs anew: first those that can still be in time, so that a lost cause loses no other.
func (f Facts) refit(b *book.Book, jobs []*job.Job) {
	var late []*job.Job
	for _, j := range jobs {
		b.Unbook(j.ID)
	}
	for _, j := range jobs {
		if !Mend(b, f.Now, j, j.Target(), f.Plans[j.ID]) {
			late = append(late, j)
		}
	}
	slices.SortFunc(late, func(x, y *job.Job) int { return cmp.Compare(x.ID, y.ID) })
	for _, j := range late {
		Salvage(b, f.Now, j, f.Plans[j.ID])
	}
}

func (f Facts) shift() *book.Book {
	jobs := slices.DeleteFunc(slices.Clone(f.Jobs), func(j *job.Job) bool { return !j.Booked() })
	start := func(j *job.Job) unit.Time {
		if old := f.Plans[j.ID].Segments; len(old) > 0 {
			return old[0].Span.Start
		}
		return f.Now
	}
	slices.SortStableFunc(jobs, func(x, y *job.Job) int { return cmp.Compare(start(x), start(y)) })
	b := f.open()
	f.refit(b, jobs)
	return b
}

// better reports whether one book keeps every promise that another does, and more.
func (f Facts) better(one, other *book.Book) bool {
	more := false
	for _, j := range f.Jobs {
		late, otherwiseLate := Late(one, j), Late(other, j)
		if !j.Spec.Promised() {
			continue
		}
		if late && !otherwiseLate {
			return false
		}
		more = more || otherwiseLate && !late
	}
	return more
}
