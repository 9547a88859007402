package expect

import (
	"math"

	"charter/internal/plan"
	"charter/internal/policy/checkpoint"
	"charter/internal/price"
	"charter/internal/unit"
)

// habit stands in for a checkpoint policy, which may be too slow to ask in every future. It saves as often as the
// policy did in a trial, but regularly, and makes up for the policy's better or worse timing in what it loses.
type habit struct {
	every unit.Duration // of unsaved work
	loses float64       // the share of unsaved work that a reclaim costs
}

// trialLength is how long the policy is tried for.
const trialLength = 14 * unit.Day

// NextSave implements plan.Checkpoint.
func (h habit) NextSave(r *plan.Run) (unit.Time, any) { return r.Since.Add(h.every), nil }

// varied returns the habit for the nth future. A policy saves more often in some weeks than in others, so futures
// differ in that too, evenly up to a factor either way.
func (h habit) varied(n int) habit {
	const factor = 3
	_, place := math.Modf(float64(n) * math.Phi)
	h.every = unit.Duration(float64(h.every) * math.Pow(factor, 2*place-1))
	return h
}

// habitOf tries a policy in a zone, on the end of a series.
func habitOf(s *plan.Stance, policy plan.Checkpoint, z *plan.Zone, series price.Series, end unit.Time) habit {
	h := habit{every: unit.MaxDuration, loses: 1}
	if s.Save == 0 || s.Stake > 0 {
		return h
	}
	task := checkpoint.Task{Start: end.Add(-trialLength), Bid: z.Bid, Work: trialLength, Save: s.Save, Restore: s.Restore, Notice: z.Notice}
	trial := checkpoint.Walk(series, end, policy, task)
	saves := len(trial.Saves)
	if s.Save <= z.Notice {
		saves -= len(trial.Reclaims) // those were not its choice
	}
	if saves > 0 {
		h.every = max((task.Work-trial.Left+lostIn(trial))/unit.Duration(saves), s.Save)
	}
	if regular := checkpoint.Walk(series, end, h, task); lostIn(regular) > 0 {
		h.loses = max(1+float64(trial.Left-regular.Left)/float64(lostIn(regular)), 0)
	}
	return h
}

func lostIn(c checkpoint.Course) (lost unit.Duration) {
	for _, r := range c.Reclaims {
		lost += r.Lost
	}
	return lost
}
