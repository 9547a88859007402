package guard

import (
	"slices"
	"sort"

	"charter/internal/book"
	"charter/internal/fleet"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// thorough is the most effort that the guard spends on a search, which it makes on the engine's loop.
const thorough = 20

// restate adds suggested rentals to a change. It takes only their numbers, types and times from the
// suggestion: prices, boot times and what has been launched are the book's to say.
func restate(b *book.Book, id job.ID, suggested []*plan.Rental, change *plan.Change) error {
	for _, r := range suggested {
		if r == nil {
			return book.ErrUnknown
		}
		switch m, offered := b.Machine(id, r.Number), b.Restate(id, r); {
		case m != nil && m.Machine != 0 && m.Open():
			change.DropRentals, change.AddRentals = append(change.DropRentals, m.Rental), append(change.AddRentals, m.Until(r.Span.End))
		case r.Machine != 0: // it has been given back since
		case offered == nil || r.Zone != "":
			return book.ErrRental
		default:
			change.AddRentals = append(change.AddRentals, offered)
		}
	}
	return nil
}

// Replace books a suggested plan in the place of a job's own, if the checker passes it.
func Replace(b *book.Book, now unit.Time, id job.ID, suggested plan.Plan) error {
	_, err := replace(b, now, id, suggested, plan.Change{})
	return err
}

// replace is Replace along with another change to the job.
func replace(b *book.Book, now unit.Time, id job.ID, suggested plan.Plan, along plan.Change) (plan.Change, error) {
	if slices.ContainsFunc(suggested.Segments, func(s *plan.Segment) bool { return s == nil || s.Job != id || s.Grant != 0 }) {
		return plan.Change{}, book.ErrUnknown
	}
	old := b.Plan(id)
	slices.Reverse(old.Segments) // the book lets go of the latest most cheaply
	return Allow(b, now, plan.Change{
		Drop: append(old.Segments, along.Drop...), Add: slices.Concat(along.Add, suggested.Segments),
		DropRentals: slices.DeleteFunc(old.Rentals, func(r *plan.Rental) bool { return r.Machine != 0 }), AddRentals: suggested.Rentals,
	}, id, id)
}

// Demand returns what is left of a job that may rent. One that is past its target is to be done as soon as
// its budget allows.
func Demand(b *book.Book, now unit.Time, j *job.Job) *plan.Demand {
	d := b.Demand(now, j.ID)
	if d.Due > j.Target() {
		d.Goal = job.Soonest
	}
	return d
}

// Adopt books a policy's plan for a job that is under way, and reports whether it could. If the job has moved
// on since the plan was sought, the plan is brought up to date first.
func Adopt(b *book.Book, now unit.Time, j *job.Job, suggested plan.Plan) bool {
	if Replace(b, now, j.ID, suggested) == nil {
		return true
	}
	d := Demand(b, now, j)
	d.Old = plan.Plan{
		Segments: slices.DeleteFunc(slices.Clone(suggested.Segments), func(s *plan.Segment) bool { return s == nil || s.Step < 0 || s.Step >= len(d.Work) }),
		Rentals:  slices.DeleteFunc(slices.Clone(suggested.Rentals), func(r *plan.Rental) bool { return r == nil }),
	}
	shifted, found := fleet.Shift(d)
	return found && Replace(b, now, j.ID, shifted.Plan) == nil
}

// Fleet is the guard's own way to plan a fleet.
type Fleet struct{}

// Plan implements plan.Fleet.
func (Fleet) Plan(d *plan.Demand) (plan.Solution, bool) { return solve(*d, thorough) }

// solve finds a plan with the least work, and with up to so much effort.
func solve(d plan.Demand, effort int) (plan.Solution, bool) {
	var solution plan.Solution
	found := false
	if d.Effort = 0; len(d.Old.Segments) > 0 {
		solution, found = fleet.Shift(&d)
	}
	if !found {
		solution, found = fleet.Search(&d)
	}
	if d.Effort = effort; !found && effort > 0 {
		solution, found = fleet.Search(&d)
	}
	return solution, found
}

func rent(b *book.Book, now unit.Time, j *job.Job, old plan.Plan) bool {
	d := Demand(b, now, j)
	d.Old = old
	solution, found := solve(*d, thorough)
	return found && Replace(b, now, j.ID, solution.Plan) == nil
}

// Lengthen plans a job that may rent on the new terms that the book has for it, which its running tasks get
// too. If it cannot, it returns the demand that it could not meet.
func Lengthen(b *book.Book, now unit.Time, j *job.Job) (plan.Change, *plan.Demand) {
	d := Demand(b, now, j)
	running := recall(b, d)
	for i, s := range d.Fixed {
		longer, need := *s, j.Spec.Steps[s.Step].Need
		longer.Span.End = s.Span.Start.Add(b.CostsIn(s).Length(s.From))
		if longer.Span.End > s.Span.End && s.Cut == "" && len(s.Pauses) == 0 && s.State != plan.Over {
			d.Fixed[i], running.Drop, running.Add = &longer, append(running.Drop, s), append(running.Add, &longer)
			d.Room.Edit(s, need, plan.Give)
			d.Room.Edit(&longer, need, plan.Take)
		}
	}
	if solution, found := solve(*d, thorough); found {
		change, err := replace(b, now, j.ID, solution.Plan, running)
		if err == nil && b.Sound(j.ID) {
			b.Ration(j.ID, 0)
			return change, nil
		} else if err == nil {
			b.Revert(change)
		}
	}
	return plan.Change{}, d
}

// Salvage plans a job that cannot be in time: to be done late or, if its budget does not cover that, to do
// as many tasks as it does cover. Tasks mostly beat their limits, so those may yet leave enough for the rest.
func Salvage(b *book.Book, now unit.Time, j *job.Job, old plan.Plan) {
	if Mend(b, now, j, unit.Never, old) || j.Fleet == nil {
		return
	}
	b.SetDue(j.ID, unit.Never)
	d := *b.Demand(now, j.ID)
	money, latest := d.Money, d.Due
	d.Goal, d.Money, d.Old = job.Cheapest, unit.MaxMoney, plan.Plan{}
	// With no bound on time, the cheapest plan would be one machine for ages.
	whole, found := plan.Solution{}, false
	for span := max(j.Target().Sub(j.Submitted), unit.Minute); !found && span < 4*job.Horizon; span *= 4 {
		d.Due = min(latest, max(now, d.Opens).Add(span))
		whole, found = solve(d, 0)
	}
	if !found {
		return
	}
	b.Ration(j.ID, max(j.Spec.Budget-money+whole.Held(), j.Spec.Budget+1))
	d.Money = money
	var most plan.Plan
	sort.Search(d.Tasks(), func(n int) bool {
		part, found := solve(firstTasks(d, n+1), 0)
		if found {
			most = part.Plan
		}
		return !found
	})
	if Replace(b, now, j.ID, most) != nil {
		b.Unbook(j.ID)
	}
}

// firstTasks returns a demand for only so many tasks. A step waits only for those before it, so none of them
// waits for one that is left out.
func firstTasks(d plan.Demand, n int) plan.Demand {
	d.Work = slices.Clone(d.Work)
	for i := range d.Work {
		d.Work[i].Tasks = min(d.Work[i].Tasks, n)
		n -= d.Work[i].Tasks
	}
	return d
}
