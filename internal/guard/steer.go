package guard

import (
	"slices"
	"sort"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// Verdict is how much of a policy's moves the guard has booked.
type Verdict int

// The verdicts.
const (
	Allowed   Verdict = iota
	Curbed            // all but some of the launches
	Overruled         // nothing: the fallback has taken over
)

// Steer books a policy's moves for a demand, along with a fallback that leaves the job to the policy for a
// while. It returns when that while ends: the fallback takes over unless it has been put off again by then.
func Steer(b *book.Book, j *job.Job, d *plan.Demand, moves plan.Moves) (Verdict, unit.Time) {
	if c, sound := newCourse(b, j, d, moves); sound {
		if c.fallbackWaits() && c.besideFallback() || c.withNewFallback(len(c.launches), thorough/4) {
			return Allowed, c.next
		}
		// With no machine at all, to wait would only use up the job's time.
		n := sort.Search(len(c.launches), func(n int) bool { return !c.leavesFallback(n) }) - 1
		if n >= 0 && n+len(c.kept) > 0 && c.withNewFallback(n, 0) {
			return Curbed, c.next
		}
	}
	// The fallback may have been put off, and there is nothing left to wait for.
	now := *d
	now.Goal, now.Memo = job.Cheapest, nil
	if fallback, found := solve(now, 0); found {
		_ = Replace(b, d.Now, d.Job, fallback.Plan) // or else it stands as it is
	}
	return Overruled, d.Now
}

// course is moves, as segments and rentals.
type course struct {
	*plan.Demand
	book *book.Book

	next      unit.Time // when the policy is next asked
	starts    []*plan.Segment
	launches  []*plan.Rental
	kept      []*plan.Rental // each for no longer than the policy needs it
	givenBack []*plan.Rental
}

// newCourse reports whether the moves name only what there is.
func newCourse(b *book.Book, j *job.Job, d *plan.Demand, moves plan.Moves) (*course, bool) {
	c := &course{Demand: d, book: b}
	if !c.addStarts(j, moves.Start) {
		return nil, false
	}
	number := d.NextNumber
	for _, r := range d.Old.Rentals {
		number = max(number, r.Number+1)
	}
	for _, o := range moves.Launch {
		if !slices.Contains(d.Offerings, o) || o.From > d.Now {
			return nil, false
		}
		c.launches = append(c.launches, o.Rent(d.Job, number+len(c.launches), d.Now))
	}
	c.next = max(min(moves.Next, c.firstNews()), d.Now.Add(1))
	busy := map[int]unit.Time{}
	for _, s := range slices.Concat(d.Fixed, c.starts) {
		for _, share := range s.Place {
			busy[share.Rental] = max(busy[share.Rental], s.Span.End)
		}
	}
	for _, r := range d.Live {
		if busy[r.Number] == 0 && slices.Contains(moves.GiveBack, r.Number) {
			c.givenBack = append(c.givenBack, r.Until(d.Now.Add(r.Offering.Stop)))
		} else {
			c.kept = append(c.kept, c.keeping(r, busy[r.Number]))
		}
	}
	for i, r := range c.launches {
		c.launches[i] = c.keeping(r, 0)
	}
	return c, true
}

// addStarts makes a slot for each start, and reports whether all are on machines that are up.
func (c *course) addStarts(j *job.Job, starts []plan.Start) bool {
	unusable := func(share plan.Share) bool {
		m := c.book.Machine(c.Job, share.Rental)
		return m == nil || m.State != ledger.Up || share.Group != ""
	}
	started := map[int]int{}
	for _, start := range starts {
		if start.Step < 0 || start.Step >= len(c.Work) || len(start.Place) == 0 || slices.ContainsFunc(start.Place, unusable) {
			return false
		}
		// A policy cannot tell which of the tasks that need a slot are in a grant's batch.
		if started[start.Step]++; started[start.Step] > j.Waiting(start.Step) {
			continue
		}
		s := &plan.Segment{Job: c.Job, Step: start.Step, Place: slices.Clone(start.Place), Width: 1, Rounds: 1}
		s.From = c.Work[s.Step].From
		s.Span = c.Now.For(c.book.CostsIn(s).Length(s.From))
		c.starts = append(c.starts, s)
	}
	return true
}

// firstNews returns when a task must have ended or a machine come up, so that the policy is asked in any case.
func (c *course) firstNews() unit.Time {
	first := unit.Never
	for _, s := range slices.Concat(c.Fixed, c.starts) {
		first = min(first, s.Span.End)
	}
	for _, r := range slices.Concat(c.Live, c.launches) {
		if r.State != ledger.Up {
			first = min(first, r.Ready)
		}
	}
	return first
}

// keeping returns a rental that lasts while it boots or is busy, and until the policy's next moves are in force.
func (c *course) keeping(r *plan.Rental, busy unit.Time) *plan.Rental {
	r = r.Until(max(c.next.Add(c.Room.Site.Start+1), r.Ready, busy).Add(r.Offering.Stop))
	r.Keep = r.Span.End
	return r
}

// fallbackWaits reports whether the booked plan does nothing on rented machines before the policy's next say.
func (c *course) fallbackWaits() bool {
	return !slices.ContainsFunc(c.Old.Segments, func(s *plan.Segment) bool { return s.Span.Start <= c.next && s.Place.Rented() }) &&
		!slices.ContainsFunc(c.Old.Rentals, func(r *plan.Rental) bool { return r.Span.Start <= c.next && r.Machine == 0 })
}

// besideFallback books the moves and leaves the plan as it is, less a slot for each task that starts.
func (c *course) besideFallback() bool {
	changed := slices.Concat(c.givenBack, c.launches)
	for _, r := range c.kept {
		m := c.book.Machine(c.Job, r.Number)
		if end := max(r.Span.End, plan.End(m.Waiting).Add(r.Offering.Stop)); end != m.Span.End {
			changed = append(changed, r.Until(end))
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

// rest returns what is left to do after the moves, with only the first so many launches.
func (c *course) rest(launches int) plan.Demand {
	rest := besides(*c.Demand, c.givenBack)
	rest.Goal, rest.Now, rest.Memo = job.Cheapest, c.next.Add(1), nil
	rest.Fixed, rest.Work, rest.Live = slices.Concat(c.Fixed, c.starts), slices.Clone(c.Work), slices.Concat(c.kept, c.launches[:launches])
	for _, s := range c.starts {
		rest.Work[s.Step].Tasks--
	}
	for _, r := range rest.Live {
		rest.NextNumber = max(rest.NextNumber, r.Number+1)
	}
	return rest
}

// besides returns a demand that lacks the money and the quota of some rentals.
func besides(d plan.Demand, rentals []*plan.Rental) plan.Demand {
	d.Money, d.Room = d.Money-plan.Plan{Rentals: rentals}.Held(), d.Room.Snapshot()
	for _, r := range rentals {
		d.Room.Quotas[r.Offering.Cloud].Take(r.Span, site.QuotaFor(r.Offering.Size))
	}
	return d
}

func (c *course) leavesFallback(launches int) bool {
	_, found := solve(c.rest(launches), 0)
	return found
}

// withNewFallback books the moves, with the first so many launches, and a cheap plan for all that is left.
func (c *course) withNewFallback(launches, effort int) bool {
	rest := c.rest(launches)
	book := func(fallback plan.Plan, found bool) bool {
		return found && Replace(c.book, c.Now, c.Job, plan.Plan{
			Segments: slices.Concat(c.starts, fallback.Segments), Rentals: slices.Concat(c.givenBack, fallback.Rentals),
		}) == nil
	}
	near, found := solve(rest, effort)
	return found && (book(aloof(rest, near.Plan)) || book(near.Plan, true))
}

// aloof returns a fallback that starts late and on machines of its own, given one that starts at once. It is
// dearer, but out of the policy's way, so that most moves need no new one.
func aloof(rest plan.Demand, near plan.Plan) (plan.Plan, bool) {
	const share = 8 // of the time that is left
	live, spare := rest.Live, rest.Money-near.Held()
	for _, r := range live {
		spare -= r.Offering.Tariff.Bill(r.Offering.Boot)
	}
	if spare < 0 || rest.Due == unit.Never {
		return plan.Plan{}, false
	}
	rest = besides(rest, live)
	rest.Now, rest.Live, rest.Old = rest.Now.Add(rest.Due.Sub(rest.Now)/share), nil, near
	far, found := solve(rest, 0)
	return plan.Plan{Segments: far.Segments, Rentals: slices.Concat(live, far.Rentals)}, found
}
