package checkpoint

import (
	"math"
	"slices"

	"charter/internal/plan"
	"charter/internal/unit"
)

// Adaptive learns when a zone's machines are reclaimed, and times its saves so that a machine is expected to
// keep the most work. It looks ahead as if the price would stay, and is asked again when it does not.
type Adaptive struct{}

// Saves are planned this far ahead, or until the machine's chance of living has fallen to this.
const (
	horizon  = 2 * unit.Day
	unlikely = 0.002
)

// Where a notice is to be expected, saves are this many times as far apart as they are long, and at least this long.
const (
	seldom  = 500
	atLeast = 8 * unit.Hour
)

// NextSave implements plan.Checkpoint.
func (Adaptive) NextSave(r *plan.Run) (unit.Time, any) {
	if r.Save <= r.Zone.Notice {
		// The task saves when the notice comes. Only a machine that dies gives none.
		return r.Since.Add(max(r.Save*seldom, atLeast)), r.Memo
	}
	h, m := recall[hazard](r, 0)
	h.follow(r)
	return firstSave(r, h.rate), m
}

// haven is a moment at which work could become safe, because a save or the task ends.
type haven struct {
	at    unit.Time
	save  unit.Duration // zero at the task's end
	alive float64       // the chance that the machine gets there
	after float64       // the most work that it is expected to keep from there on
}

// firstSave returns the start of the first of the saves that keep the most work, given the reclaims an hour
// at each time.
func firstSave(r *plan.Run, rate func(unit.Time) float64) unit.Time {
	havens := havensOf(r, rate)
	for i := range slices.Backward(havens) {
		_, havens[i].after = best(havens[i+1:], havens[i].at)
	}
	if next, _ := best(havens, r.Since); next.save > 0 {
		return next.at.Add(-next.save)
	}
	return unit.Never
}

// havensOf lists those that are worth trying. The far ones are sparse, since only the first save is acted on.
func havensOf(r *plan.Run, rate func(unit.Time) float64) []haven {
	first, done := max(r.Now, r.Since).Add(r.Save), r.Since.Add(r.Left)
	var havens []haven
	at, alive := first, 1.0
	for at < done {
		havens = append(havens, haven{at: at, save: r.Save, alive: alive})
		if alive < unlikely || at.Sub(first) > horizon {
			return havens
		}
		step := min(max(r.Save/2, at.Sub(first)/10, unit.Second), done.Sub(at))
		alive *= math.Exp(-rate(at.Add(step/2)) * hours(step))
		at = at.Add(step)
	}
	return append(havens, haven{at: done, alive: alive})
}

// best returns the haven to make for with work that began at a time, and how much is then expected to be kept.
func best(havens []haven, since unit.Time) (next haven, kept float64) {
	for _, h := range havens {
		if k := h.alive*float64(h.at.Sub(since)-h.save) + h.after; k >= kept {
			next, kept = h, k
		}
	}
	return next, kept
}

func hours(d unit.Duration) float64 { return float64(d) / float64(unit.Hour) }
