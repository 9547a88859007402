package fleet

import (
	"cmp"
	"slices"

	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// tick is how often a baseline may resize its fleet. Tasks start as soon as there is room.
const tick = 10 * unit.Second

// memo is what a baseline carries from one turn to the next.
type memo struct {
	*outset
	acts unit.Time             // the next tick at which a rule may apply
	lost map[int]unit.Duration // by rental, for CapacityAware
}

// turn is one call of a baseline: the fleet as it stands, and the moves so far.
type turn struct {
	*plan.Demand
	memo
	moves  plan.Moves
	ripens unit.Time // no rule about time or money comes to apply before then

	first    bool       // the job is at its outset
	machines []*machine // oldest first; those that are being launched are in, and those given back are out
	numbered map[int]*machine
	begun    []int      // tasks that hold a slot, by step
	ready    []ready    // by longest path to the end
	money    unit.Money // that has not been charged
	quotas   []unit.Resources
}

// machine is a rental, and what no task holds of it.
type machine struct {
	*plan.Rental
	free unit.Resources
}

func (m *machine) up() bool   { return m.State == ledger.Up }
func (m *machine) busy() bool { return m.free != m.Offering.Size }

// ready is some of a step's tasks that lack only room to start.
type ready struct{ step, tasks int }

func newTurn(d *plan.Demand) *turn {
	t := &turn{Demand: d, ripens: unit.Never, money: d.Money, begun: make([]int, len(d.Work))}
	t.muster()
	t.memo, _ = d.Memo.(memo)
	if t.first = t.outset == nil || t.spec != d.Spec; t.first {
		t.memo = memo{outset: t.survey(), acts: d.Now}
		t.work = t.workLeft()
	}
	unfinished := func(step int) bool { return d.Work[step].Tasks+t.begun[step] > 0 }
	for _, i := range t.order {
		step, work := &d.Spec.Steps[i], &d.Work[i]
		if work.Tasks > 0 && max(d.Opens, work.Opens) <= d.Now && t.begun[i] < step.AtOnce() && !slices.ContainsFunc(step.After, unfinished) {
			t.ready = append(t.ready, ready{i, min(work.Tasks, step.AtOnce()-t.begun[i])})
		}
	}
	return t
}

// muster takes stock of the machines, and of the money and the quota that they leave.
func (t *turn) muster() {
	for c := range t.Room.Quotas {
		t.quotas = append(t.quotas, t.Room.Quotas[c].Free(t.Now.For(tick)))
	}
	t.numbered = make(map[int]*machine, len(t.Live))
	for _, r := range t.Live {
		t.numbered[r.Number] = t.add(r)
	}
	slices.SortStableFunc(t.machines, func(a, b *machine) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	for _, s := range t.Fixed {
		t.begun[s.Step]++
		for _, share := range s.Place {
			if m := t.numbered[share.Rental]; m != nil {
				m.free = m.free.Minus(t.Spec.Steps[s.Step].Need)
			}
		}
	}
}

func (t *turn) add(r *plan.Rental) *machine {
	m, o := &machine{r, r.Offering.Size}, r.Offering
	t.machines, t.money = append(t.machines, m), t.money-o.Tariff.Bill(max(t.Now.Sub(r.Span.Start), 1))
	t.quotas[o.Cloud] = t.quotas[o.Cloud].Minus(site.QuotaFor(o.Size))
	return m
}

// workLeft returns the work that has yet to be done, if every task takes its limit.
func (t *turn) workLeft() (work float64) {
	for _, i := range t.order {
		work += workOf(&t.Spec.Steps[i], t.Work[i].Tasks)
	}
	for _, s := range t.Fixed {
		if s.Place.Rented() {
			work += workOf(&t.Spec.Steps[s.Step], 1) * float64(max(0, s.Span.End.Sub(t.Now))) / float64(s.Span.Length())
		}
	}
	return work
}

// resize ends a turn with a baseline's rules for its fleet, which are given the type on which the whole job
// costs least. Between ticks they are only tried, to tell whether the next tick is worth a call.
func (t *turn) resize(rules func(cheapest *plan.Offering)) plan.Moves {
	before := t.moves
	t.shedUseless()
	if cheapest := t.cheapest(); cheapest != nil {
		rules(cheapest)
	}
	t.coverReady()
	due := t.Now >= t.acts
	t.acts = t.nextChance()
	if !due {
		t.moves = before
	}
	t.moves.Next, t.moves.Memo = t.acts, t.memo
	return t.moves
}

// cheapest returns the best of the job's types that can be launched and still has a use, or nil.
func (t *turn) cheapest() *plan.Offering {
	for _, i := range t.types {
		if o := t.Offerings[i]; !t.rests(o) && t.hasUseFor(o) {
			return o
		}
	}
	return nil
}

// nextChance returns the first tick at which a rule may apply if nothing happens to the job: the next if one
// applies now or a type rests, or else when one ripens or an idle machine reaches a billing boundary.
func (t *turn) nextChance() unit.Time {
	next, chance := t.tickBy(t.Now).Add(tick), t.tickBy(t.ripens)
	if len(t.moves.Launch)+len(t.moves.GiveBack) > 0 || slices.ContainsFunc(t.Offerings, t.rests) {
		return next
	}
	for _, m := range t.machines {
		if m.up() && !m.busy() {
			chance = min(chance, t.lastPaidTick(m))
		}
	}
	return max(next, chance)
}

// tickBy returns the last tick that is not after a time.
func (t *turn) tickBy(at unit.Time) unit.Time { return at.Add(-at.Sub(t.window.Start) % tick) }
