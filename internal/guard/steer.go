package guard

import (
	"slices"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Steer books a policy's moves for a demand, along with a fallback that leaves the job to the policy until
// moves.Next at least. If there is none, it tries fewer launches. It reports whether it booked anything,
// and whether that was all that the policy asked for. A fallback that is not put off takes over by itself.
func Steer(b *book.Book, j *job.Job, d *plan.Demand, moves plan.Moves) (booked, whole bool) {
	c, sound := newCourse(b, d, moves)
	if !sound {
		return false, false
	}
	if len(moves.Launch) == 0 && c.fallbackWaits() && c.besideFallback() {
		return true, true
	}
	for n := len(moves.Launch); ; n /= 2 {
		if c.withNewFallback(j, moves.Launch[:n]) {
			return true, n == len(moves.Launch)
		}
		if n == 0 {
			return false, false
		}
	}
}

// course is moves, as segments and rentals.
type course struct {
	*plan.Demand
	book *book.Book

	next, keep unit.Time // when the policy is next asked, and when its next moves are in force
	starts     []*plan.Segment
	kept       []*plan.Rental // each to its end at the least
	givenBack  []*plan.Rental
}

// newCourse reports whether the moves name only what there is.
func newCourse(b *book.Book, d *plan.Demand, moves plan.Moves) (*course, bool) {
	c := &course{Demand: d, book: b, next: moves.Next, keep: moves.Next.Add(b.Room.Site.Start + 1)}
	busy := map[int]unit.Time{}
	unusable := func(share plan.Share) bool {
		m := b.Machine(d.Job, share.Rental)
		return m == nil || m.State != ledger.Up
	}
	for _, start := range moves.Start {
		if start.Step < 0 || start.Step >= len(d.Work) || len(start.Place) == 0 || slices.ContainsFunc(start.Place, unusable) {
			return nil, false
		}
		s := &plan.Segment{Job: d.Job, Step: start.Step, Place: slices.Clone(start.Place), Width: 1, Rounds: 1}
		s.From = d.Work[s.Step].From
		s.Span = d.Now.For(b.CostsIn(d.Job, s.Step, s.Place).Length(s.From))
		for _, share := range s.Place {
			busy[share.Rental] = max(busy[share.Rental], s.Span.End)
		}
		c.starts = append(c.starts, s)
	}
	for _, r := range d.Live {
		if busy[r.Number] == 0 && len(b.Machine(d.Job, r.Number).Granted) == 0 && slices.Contains(moves.GiveBack, r.Number) {
			c.givenBack = append(c.givenBack, r.Until(d.Now.Add(r.Offering.Stop)))
		} else {
			c.kept = append(c.kept, c.keeping(r, busy[r.Number]))
		}
	}
	return c, !slices.ContainsFunc(moves.Launch, func(o *plan.Offering) bool { return !slices.Contains(d.Offerings, o) })
}

// keeping returns a rental that lasts while it is busy, and until the policy has had its next say.
func (c *course) keeping(r *plan.Rental, busy unit.Time) *plan.Rental {
	keep := max(c.keep, busy).Add(r.Offering.Stop)
	r = r.Until(max(r.Span.End, keep))
	r.Keep = keep
	return r
}

// fallbackWaits reports whether the booked plan does nothing on rented machines before the policy's next say.
func (c *course) fallbackWaits() bool {
	return !slices.ContainsFunc(c.Old.Segments, func(s *plan.Segment) bool { return s.Span.Start <= c.next && s.Place.Rented() }) &&
		!slices.ContainsFunc(c.Old.Rentals, func(r *plan.Rental) bool { return r.Span.Start <= c.next && r.Machine == 0 })
}

// besideFallback books the moves and leaves the plan as it is, less a slot for each task that starts.
func (c *course) besideFallback() bool {
	var changed []*plan.Rental
	for _, r := range slices.Concat(c.kept, c.givenBack) {
		if r.Span != c.book.Machine(c.Job, r.Number).Span {
			changed = append(changed, r)
		}
	}
	first, err := Allow(c.book, c.Now, plan.Change{AddRentals: changed}, c.Job, c.Job)
	if err != nil {
		return false
	}
	done := []plan.Change{first}
	for _, s := range c.starts {
		waiting := c.book.Waiting(c.Job, s.Step)
		if i := slices.IndexFunc(waiting, func(s *plan.Segment) bool { return s.Span.Start > c.Now }); i >= 0 {
			change := plan.Change{Drop: []*plan.Segment{waiting[i]}, Add: append(waiting[i].WithoutFirst(), s)}
			if c.book.Commit(c.Now, change) == nil {
				done = append(done, change)
				continue
			}
		}
		for _, change := range slices.Backward(done) {
			c.book.Revert(change)
		}
		return false
	}
	return true
}

// withNewFallback books the moves with some launches, and the cheapest plan for all that is left after them.
func (c *course) withNewFallback(j *job.Job, launches []*plan.Offering) bool {
	rest := *c.Demand
	rest.Goal, rest.Now, rest.Memo = job.Cheapest, c.next.Add(1), nil
	rest.Fixed, rest.Work, rest.Live = slices.Concat(c.Fixed, c.starts), slices.Clone(c.Work), slices.Clone(c.kept)
	rest.Money -= plan.Plan{Rentals: c.givenBack}.Held()
	for _, s := range c.starts {
		if rest.Work[s.Step].Tasks--; rest.Work[s.Step].Tasks < 0 {
			return false
		}
	}
	for _, r := range c.Old.Rentals {
		rest.NextNumber = max(rest.NextNumber, r.Number+1)
	}
	for _, o := range launches {
		if o.From <= c.Now {
			rest.Live = append(rest.Live, c.keeping(o.Rent(c.Job, rest.NextNumber, c.Now), 0))
			rest.NextNumber++
		}
	}
	book := func(fallback plan.Solution, found bool) bool {
		return found && Replace(c.book, c.Now, j.ID, plan.Plan{
			Segments: slices.Concat(c.starts, fallback.Segments), Rentals: slices.Concat(c.givenBack, fallback.Rentals),
		}) == nil
	}
	soon, found := solve(rest, thorough/4)
	if !found {
		return false
	}
	// The further a fallback is put off, the less often it has to be planned again.
	for _, part := range []unit.Duration{8, 32} {
		if rest.Now = c.Now.Add(c.Due.Sub(c.Now) / part); c.Due != unit.Never && rest.Now > c.next && book(solve(rest, 0)) {
			return true
		}
	}
	return book(soon, true)
}
