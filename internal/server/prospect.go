package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

const (
	segmentsInDetail = 100
	mostSpeedNotes   = 3
	outsideCap       = "data transfer, stored files and tax"
)

// prospect is a job's plan, as the engine gives it, with what it expects of that.
type prospect struct {
	plan.Plan
	spec     *job.Spec // nil if the job has finished meanwhile
	expected unit.Time
	cost     unit.Money

	stance   *plan.Stance // nil unless it uses spot machines
	unbacked bool
}

func prospectOf(d engine.Detail) prospect {
	return prospect{d.Plan, d.Job.Spec, d.Expected, d.Cost, d.Stance, d.Job.Unbacked()}
}

// render lists the plan's beginning and sums up the whole, so that a reply is small however large the job.
func (p prospect) render(e *engine.Engine, s *site.Site) api.Prospect {
	rendered := api.Prospect{
		Expected: renderEnd(p.expected), ExpectedCost: dollars(p.cost), MoreSegments: max(0, len(p.Segments)-segmentsInDetail),
	}
	var pools []string   // that it may rent from
	if p.stance != nil { // what the engine expects is of the fallback
		rendered.Spot, rendered.Expected, rendered.ExpectedCost = p.renderSpot(s), time.Time{}, 0
		pools = each(rendered.Spot.Markets, func(m api.Market) string { return m.Pool })
	}
	shares, offerings := shares{}, map[int]*plan.Offering{}
	for _, r := range p.Rentals {
		share := shares.widen(r.Source(), r.Span)
		share.offering, offerings[r.Number] = r.Offering, r.Offering
		share.machines, share.cost = share.machines+1, share.cost+r.Cost()
	}
	for i, segment := range p.Segments {
		var source plan.Source
		if o := offerings[segment.Place[0].Rental]; o != nil {
			source = plan.Source{Pool: o.Pool, Type: o.Name}
			if p.spec != nil {
				rendered.Notes = noteSpeed(rendered.Notes, o, &p.spec.Steps[segment.Step])
			}
		} else {
			source.Pool = e.PoolOf(segment)
		}
		if shares.widen(source, segment.Span).tasks += segment.Finishes(); i < segmentsInDetail {
			rendered.Plan = append(rendered.Plan, renderSegment(segment, source))
		}
	}
	for _, share := range shares.inOrder() {
		if share.offering == nil {
			rendered.Owned = append(rendered.Owned, share.render())
			continue
		}
		rendered.Rentals, pools = append(rendered.Rentals, share.renderRental()), append(pools, share.Pool)
	}
	for _, cloud := range s.Clouds {
		if !slices.Contains(pools, cloud.Name) {
			continue
		}
		if rendered.OutsideCap = outsideCap; cloud.Driver == "" {
			rendered.Notes = append(rendered.Notes, fmt.Sprintf("pool %s has no driver, so its machines can be quoted but not rented", cloud.Name))
		}
	}
	return rendered
}

// noteSpeed adds to notes that a machine type changes a step's time limit, if it does.
func noteSpeed(notes []string, o *plan.Offering, step *job.Step) []string {
	speed := o.Speed(step)
	if speed == unit.Same || len(notes) > mostSpeedNotes {
		return notes
	}
	switch note := fmt.Sprintf("on %s, profile %s scales the time limit by %g", o.Name, step.Profile, speed.Float()); {
	case slices.Contains(notes, note):
		return notes
	case len(notes) == mostSpeedNotes:
		return append(notes, "the speed table scales it on other types or for other profiles too")
	default:
		return append(notes, note)
	}
}

func renderSegment(segment *plan.Segment, source plan.Source) api.Segment {
	rendered := api.Segment{
		Step: segment.Step, Pool: source.Pool, Type: source.Type, Start: renderTime(segment.Span.Start), End: renderEnd(segment.Span.End),
		Width: segment.Width, Rounds: segment.Rounds, Piece: renderPiece(segment.Piece),
	}
	for _, share := range segment.Place {
		rendered.Nodes += share.Nodes
	}
	return rendered
}

// share is the part of a plan that is in one pool of own hosts, or on one type of machine.
type share struct {
	plan.Source
	span  unit.Span
	tasks int

	offering *plan.Offering // nil for own hosts
	machines int
	cost     unit.Money
}

type shares map[plan.Source]*share

// widen returns a source's share, which then covers a span.
func (all shares) widen(source plan.Source, span unit.Span) *share {
	s := cmp.Or(all[source], &share{Source: source, span: span})
	all[source], s.span = s, unit.Span{Start: min(s.span.Start, span.Start), End: max(s.span.End, span.End)}
	return s
}

// inOrder puts the dearest first.
func (all shares) inOrder() []*share {
	return slices.SortedFunc(maps.Values(all), func(a, b *share) int {
		return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone))
	})
}

func (s *share) render() api.Share {
	return api.Share{Pool: s.Pool, Tasks: s.tasks, Start: renderTime(s.span.Start), End: renderEnd(s.span.End)}
}

func (s *share) renderRental() api.Rental {
	return api.Rental{
		Share: s.render(), Type: s.Type, Zone: s.Zone, Machines: s.machines, Size: renderResources(s.offering.Size, s.offering.GPUType),
		Hourly: dollars(s.offering.Tariff.Hourly), Cost: dollars(s.cost),
	}
}

// pretends reports whether the money of a plan, or of any plan if it rents nothing, is that of a rehearsal.
func pretends(s *site.Site, rentals []*plan.Rental) bool {
	if len(rentals) > 0 {
		return !slices.ContainsFunc(rentals, func(r *plan.Rental) bool { return !s.Rehearses(r.Pool) })
	}
	return len(s.Clouds) > 0 && !slices.ContainsFunc(s.Clouds, func(c site.Cloud) bool { return c.Driver != site.LocalDriver })
}
