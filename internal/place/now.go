// Package place holds the fitting routines that policies, the guard and the queue share.
package place

import (
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Now returns a slot of a length in which one task of the step could start at once, or nil.
// It tries the pools in order, leaving out those for which skip is true.
func Now(d *plan.Draft, step *job.Step, length unit.Duration, skip []bool) *plan.Segment {
	span := d.Now.For(length)
	for p := range d.Pools {
		if (skip == nil || !skip[p]) && plan.Suits(&d.Site.Pools[p], step) {
			if place := nowIn(d, p, step, span); place != nil {
				return newSlot(place, span)
			}
		}
	}
	return nil
}

// NowWarm is Now for a slot that has no stage, on one of some hosts that have been staged.
func NowWarm(d *plan.Draft, step *job.Step, length unit.Duration, staged []string) *plan.Segment {
	for _, host := range staged {
		if g, found := d.Named(host); found && d.Groups[g].Count == 1 && d.Open.Has(g) && d.Idle[g].Covers(d.Groups[g].Takes(step.Need, 1)) &&
			nodesFree(d, g, step, d.Now.For(length)) > 0 {
			s := newSlot(plan.Place{{Group: host, Nodes: 1}}, d.Now.For(length))
			s.Warm = true
			return s
		}
	}
	return nil
}

func nowIn(d *plan.Draft, pool int, step *job.Step, span unit.Span) plan.Place {
	var place plan.Place
	lacking, groups := step.Nodes, d.Pools[pool]
	for open := range d.Open.Within(groups) {
		for g := open.Low; g < open.High; g++ {
			group := &d.Groups[g]
			least := 1
			if g == groups.High-1 {
				least = lacking
			}
			if least > group.Count || !d.Idle[g].Covers(group.Takes(step.Need, least)) {
				continue
			}
			nodes := lacking
			if least < lacking {
				nodes = min(lacking, nodesFree(d, g, step, span))
			} else if d.Calendar(g).Until(group.Takes(step.Need, least), span) < span.End {
				continue
			}
			if nodes >= least {
				place = append(place, plan.Share{Group: group.Name, Nodes: nodes})
				if lacking -= nodes; lacking == 0 {
					return place
				}
			}
		}
	}
	return nil
}

// nodesFree returns how many nodes of one task a group has room for throughout a span.
func nodesFree(d *plan.Draft, g int, step *job.Step, span unit.Span) int {
	group := &d.Groups[g]
	return min(group.Count, d.Calendar(g).Free(span).Holds(group.Takes(step.Need, 1)))
}
