package engine

import (
	"cmp"

	"charter/internal/guard"
	"charter/internal/unit"
	"charter/internal/world"
)

// alarmDelay is how long a risk must last before anyone is told. A report that is a moment late raises one.
const alarmDelay = 3 * unit.Second

// assess marks a job as at risk for as long as its plan ends after its promise, its budget falls short,
// or a host of its is cut off.
func (e *Engine) assess(r *record, cause string) {
	risk := ""
	if r.Spec.Promised() && guard.Late(e.book, r.Job) || r.Fleet != nil && e.book.Needs(r.ID) > 0 {
		risk = cmp.Or(r.Risk, cause, "its plan no longer fits")
	}
	for i := 0; i < len(r.grants) && risk == ""; i++ {
		if host := e.cutOff(r.grants[i]); host != "" {
			risk = unreachable(host)
		}
	}
	e.setRisk(r, risk)
}

func (e *Engine) setRisk(r *record, risk string) {
	if risk == r.Risk {
		return
	}
	if r.Risk == "" && r.Spec.Notify != "" {
		e.alarms.Push(e.now.Add(alarmDelay), r)
		r.alarm = e.now.Add(alarmDelay)
	}
	r.Risk = risk
	e.touch(r)
}

// raiseAlarms tells the owners of the jobs that are still at risk, or that ended late.
func (e *Engine) raiseAlarms() {
	for e.alarms.Next() <= e.now {
		if at, r := e.alarms.Next(), e.alarms.Pop(); r.Risk != "" && r.alarm == at {
			e.out.Effects = append(e.out.Effects, world.Notify{Job: r.ID, Spec: r.Spec, Risk: r.Risk + e.shortfall(r, "; ")})
		}
	}
}
