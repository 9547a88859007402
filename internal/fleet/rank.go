package fleet

import (
	"cmp"
	"math"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// verdict is what a plan comes to: at the limits, as expected, and for comparing it with others.
type verdict struct {
	totals
	expected plan.Outlook
	rank     rank
}

// rank is an outlook that allows for tasks not keeping to one pace. Without that, a plan would count as just
// as good with every path critical, or with every machine due to end a second before its paid hour does.
type rank struct {
	wait float64 // from now until the end
	cost float64
}

func (r rank) beats(o rank, goal job.Goal) bool {
	cost, wait := cmp.Compare(r.cost, o.cost), cmp.Compare(r.wait, o.wait)
	if goal == job.Soonest {
		return cmp.Or(wait, cost) < 0
	}
	return cmp.Or(cost, wait) < 0
}

// Limits are mostly generous. Until a task shows how generous, a plan is charged a share of its fragility, and a
// share of a billing unit for each machine, which would then end with its unit part used.
const (
	fragilityHedge = 0.3
	unitHedge      = 0.3
)

// verdict judges the plan on the board. The knobs are for any task that a forecast has to place anew.
func (s *search) verdict(k *knobs) verdict {
	b := s.passer.board
	v := verdict{totals: b.totals()}
	v.expected, v.rank = v.Outlook, rank{float64(v.Finish.Sub(s.Now)), float64(v.Cost)}
	switch {
	case !s.exact && s.forecast.replay(&b.sketch, whenNeeded, k):
		f := s.forecast.totals()
		v.expected = plan.Outlook{Finish: min(f.Finish, v.Finish), Cost: min(f.Cost, v.Cost)}
		v.rank = rank{float64(f.Finish.Sub(s.Now)) + s.forecast.fragility(f.Finish), s.forecast.blurredCost()}
	case s.untried:
		v.rank.wait += fragilityHedge * b.fragility(v.Finish)
		for i := range b.machines {
			v.rank.cost += unitHedge * b.machines[i].rate * float64(b.machines[i].Tariff.Unit)
		}
	}
	return v
}

// fragility returns by how much a soft maximum of the paths through the board's slots passes the finish. It
// grows with the number of them that are nearly critical.
func (b *board) fragility(finish unit.Time) float64 {
	const softness = 0.15
	if b.survey == nil {
		return 0 // a shift alone compares nothing
	}
	blur, sum := softness*float64(finish.Sub(b.Now)+1), 1.0
	for i := range b.blocks {
		k := &b.blocks[i]
		end := k.span().End.Add(scale(b.paths[k.step].tail, b.pace(k.step)))
		sum += float64(k.width) * math.Exp(float64(min(0, end.Sub(finish)))/blur)
	}
	return blur * math.Log(sum)
}

// blurredCost returns the mean bill of a forecast if each machine ends a little sooner or somewhat later, by
// shares of the time that it is expected to save.
func (r *replayer) blurredCost() float64 {
	const samples, early, late = 8, 0.1, 0.3
	var cost float64
	for i := range r.machines {
		cost += r.machines[i].rate * float64(r.machines[i].paid)
	}
	for i, t := range r.twins {
		if t.index < 0 {
			continue
		}
		m := &r.machines[t.index]
		life := m.span.Length()
		saved := max(0, r.old.machines[i].span.Length()-life)
		low, high := max(life-scale(saved, early), r.Now.Sub(m.span.Start)), life+scale(saved, late)
		for j := range unit.Duration(samples) {
			cost += m.rate * float64(m.Tariff.Paid(low+(high-low)/(samples-1)*j)-m.paid) / samples
		}
	}
	return cost
}
