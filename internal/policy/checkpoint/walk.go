package checkpoint

import (
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// Task is work that runs on spot alone, in one zone, whenever its bid lets it. Machines boot at once.
type Task struct {
	Start                       unit.Time
	Bid                         unit.Money
	Work, Save, Restore, Notice unit.Duration
}

// Course is how a task fared.
type Course struct {
	Saves    []unit.Span // those that were finished
	Reclaims []Reclaim
	Left     unit.Duration // of its work at the end: zero if it was done
	End      unit.Time
}

// Reclaim is the loss of a machine, and of the work that was not saved.
type Reclaim struct {
	At   unit.Time
	Lost unit.Duration
}

// Walk returns how a task would have fared under a policy, up to a time. The policy sees only the past.
func Walk(s price.Series, until unit.Time, policy plan.Checkpoint, task Task) Course {
	w := walker{Course: Course{Left: task.Work, End: until}, series: s, policy: policy, task: task}
	launched := unit.Never
	for stay := range s.Stays(unit.Span{Start: task.Start, End: until}, task.Bid) {
		if launched == unit.Never {
			launched = stay.Start
		}
		if !stay.Lost && stay.End < until {
			continue
		}
		if w.live(unit.Span{Start: launched, End: stay.End}, stay.Lost); w.Left == 0 {
			break
		}
		launched = unit.Never
	}
	return w.Course
}

type walker struct {
	Course
	series price.Series
	policy plan.Checkpoint
	task   Task
	memo   any
}

// live runs the task for the life of one machine.
func (w *walker) live(life unit.Span, reclaimed bool) {
	since := life.Start
	if w.Left < w.task.Work {
		since = since.Add(w.task.Restore)
	}
	warned := unit.Never
	if reclaimed && w.task.Save <= w.task.Notice {
		warned = life.End.Add(-w.task.Save)
	}
	for since < life.End {
		done := since.Add(w.Left)
		stop := w.nextSave(life.Start, since, min(done, life.End))
		if since < warned && life.End < done {
			stop = min(stop, warned)
		}
		if stop == done {
			w.Left, w.End = 0, done
			return
		}
		save := stop.For(w.task.Save)
		if stop == life.End || save.End > life.End {
			w.end(life.End, reclaimed, stop.Sub(since))
			return
		}
		w.Saves, w.Left, since = append(w.Saves, save), w.Left-stop.Sub(since), save.End
	}
	w.end(life.End, reclaimed, 0)
}

func (w *walker) end(at unit.Time, reclaimed bool, unsaved unit.Duration) {
	if reclaimed {
		w.Reclaims = append(w.Reclaims, Reclaim{at, unsaved})
	} else {
		w.Left -= unsaved
	}
}

// nextSave asks the policy as the engine does, and returns when a save starts, or else the limit.
func (w *walker) nextSave(launched, since, limit unit.Time) unit.Time {
	// A save must hold something new, and in all at least as much as it takes to restore.
	earliest := since.Add(max(unit.Millisecond, w.task.Restore-(w.task.Work-w.Left)))
	for now := since; now < limit; {
		known := w.series.Until(now)
		var at unit.Time
		at, w.memo = w.policy.NextSave(&plan.Run{
			Now: now, Launched: launched, Since: since,
			Whole: w.task.Work, Left: w.Left, Save: w.task.Save, Restore: w.task.Restore,
			Zone: plan.Zone{Series: known, Visible: true, Bid: w.task.Bid, Notice: w.task.Notice, Open: true},
			Memo: w.memo,
		})
		if at = max(at, earliest); at <= now {
			return now
		}
		if now = at; len(known.Points) < len(w.series.Points) {
			now = min(at, w.series.Points[len(known.Points)].At)
		}
	}
	return limit
}
