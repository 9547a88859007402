// Package chart draws the history of a spot market, and how a task would have fared on it, as text and as SVG.
package chart

import (
	"slices"

	"charter/internal/format/history"
	"charter/internal/policy/checkpoint"
	"charter/internal/unit"
)

// Chart is what is drawn of one market. Its texts must be printable.
type Chart struct {
	Title   string
	Summary []string // lines below the title
	Market  history.Market
	Clock   history.Clock
	Window  unit.Span // within the history, and not empty

	Task     checkpoint.Task
	TaskText string
	Lanes    []Lane
}

// Lane is the task under one policy.
type Lane struct {
	Policy string
	checkpoint.Course
}

// panel is a stretch of the history, on scales of its own.
type panel struct {
	*Chart
	span      unit.Span
	withLanes bool
}

// panels returns the window, and the task's part of it enlarged unless that is most of it. A policy that never
// finishes would crowd out the others, so it has no say.
func (c *Chart) panels() []panel {
	task := unit.Span{Start: c.Task.Start, End: c.Task.Start}
	for _, lane := range c.Lanes {
		if lane.Left == 0 {
			task.End = max(task.End, lane.End)
		}
	}
	if 2*task.Length() > c.Window.Length() || task.Length() == 0 {
		return []panel{{c, c.Window, true}}
	}
	margin := task.Length() / 20
	task = unit.Span{Start: max(c.Window.Start, task.Start.Add(-margin)), End: min(c.Window.End, task.End.Add(margin))}
	return []panel{{c, c.Window, false}, {c, task, true}}
}

// along returns how far through the panel a time is, from 0 to 1.
func (p panel) along(at unit.Time) float64 {
	return min(max(float64(at.Sub(p.span.Start))/float64(p.span.Length()), 0), 1)
}

// part returns the ith of n equal parts of the panel, which is at least a millisecond long.
func (p panel) part(i, n int) unit.Span {
	edge := func(i int) unit.Time { return p.span.Start.Add(p.span.Length() * unit.Duration(i) / unit.Duration(n)) }
	return unit.Span{Start: edge(i), End: max(edge(i+1), edge(i)+1)}
}

// columns sums up each of n parts of the panel.
func (p panel) columns(n int, bid unit.Money) []Summary {
	columns := make([]Summary, n)
	for i := range columns {
		columns[i] = Summarize(p.Market.Series, p.part(i, n), bid)
	}
	return columns
}

// within returns the part of a lane that is in the panel.
func (p panel) within(lane Lane) Lane {
	lane.End = min(lane.End, p.span.End)
	lane.Saves = slices.DeleteFunc(slices.Clone(lane.Saves), func(save unit.Span) bool { return save.Start > lane.End })
	lane.Reclaims = slices.DeleteFunc(slices.Clone(lane.Reclaims), func(r checkpoint.Reclaim) bool { return r.At > lane.End })
	return lane
}

// strip is a row that shows when a machine was to be had at a bid.
type strip struct {
	label string
	bid   unit.Money
}

func (c *Chart) strips() (strips []strip) {
	if c.Market.Probed {
		strips = append(strips, strip{"available", unit.MaxMoney})
	}
	if c.Market.Priced {
		strips = append(strips, strip{"at the bid", c.Task.Bid})
	}
	return strips
}

// open returns when in a span a machine with a bid could live.
func (c *Chart) open(span unit.Span, bid unit.Money) (spans []unit.Span) {
	for stay := range c.Market.Stays(span, bid) {
		spans = append(spans, stay.Span)
	}
	return spans
}

// lives returns when a lane's task had a machine.
func (c *Chart) lives(lane Lane) []unit.Span {
	return c.open(unit.Span{Start: c.Task.Start, End: lane.End}, c.Task.Bid)
}

// Lost returns all the work that the task had to do again.
func (l Lane) Lost() (lost unit.Duration) {
	for _, reclaim := range l.Reclaims {
		lost += reclaim.Lost
	}
	return lost
}

// Outcome gives how long the task took, or what was left of it when the window ended.
func (c *Chart) Outcome(lane Lane) string {
	if lane.Left > 0 {
		return Length(lane.Left) + " left"
	}
	return Length(lane.End.Sub(c.Task.Start))
}

// Length gives a duration to the minute, or to the second if it is shorter.
func Length(d unit.Duration) string {
	if d < unit.Minute {
		return d.Ceil(unit.Second).String()
	}
	return ((d + unit.Minute/2) / unit.Minute * unit.Minute).String()
}
