package fleet

import (
	"cmp"
	"slices"

	"charter/internal/plan"
	"charter/internal/unit"
)

// totals is what a board comes to.
type totals struct {
	plan.Outlook
	held unit.Money
}

func (b *board) totals() totals {
	t := totals{Outlook: plan.Outlook{Finish: max(b.Now, slices.Max(b.ends))}}
	add := func(sum *unit.Money, more unit.Money) { *sum = min(*sum+more, unit.Money(unit.Never)) }
	for i := range b.machines {
		m := &b.machines[i]
		cost := m.Tariff.Bill(m.span.Length())
		add(&t.Cost, cost)
		if i < len(b.Live) && b.Live[i].Funded > m.span.Length() {
			cost = m.Tariff.Bill(b.Live[i].Funded)
		}
		add(&t.held, cost)
	}
	return t
}

// plan returns the sketch as a plan. New rentals are numbered in order of launch.
func (b *board) plan() plan.Plan {
	out := plan.Plan{Rentals: make([]*plan.Rental, len(b.machines)), Segments: make([]*plan.Segment, len(b.blocks))}
	for i := range b.machines {
		m := &b.machines[i]
		if i < len(b.Live) {
			out.Rentals[i] = new(*b.Live[i])
		} else {
			out.Rentals[i] = m.Rent(b.Job, 0, m.span.Start)
		}
		out.Rentals[i].Span.End = m.span.End
	}
	byIndex, fresh := slices.Clone(out.Rentals), out.Rentals[len(b.Live):]
	slices.SortStableFunc(fresh, func(x, y *plan.Rental) int { return cmp.Compare(x.Span.Start, y.Span.Start) })
	for i, r := range fresh {
		r.Number = b.NextNumber + i
	}
	for i := range b.blocks {
		out.Segments[i] = b.segment(&b.blocks[i], byIndex)
	}
	return out
}

func (b *board) segment(k *block, rentals []*plan.Rental) *plan.Segment {
	s := &plan.Segment{Job: b.Job, Step: k.step, Place: make(plan.Place, len(k.place)), Span: k.span(), Width: k.width, Rounds: k.rounds}
	s.From = b.Work[k.step].From
	for i, n := range k.place {
		if k.rented() {
			s.Place[i] = plan.Share{Rental: rentals[n.index].Number, Nodes: 1}
		} else {
			s.Place[i] = plan.Share{Group: b.Room.Groups[n.index].Name, Nodes: n.hosts}
		}
	}
	return s
}
