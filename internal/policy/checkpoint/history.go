package checkpoint

import (
	"slices"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// knownStays returns a zone's stays within a span. Unless it is visible, those are only what sightings vouch for.
func knownStays(z *plan.Zone, within unit.Span) []price.Stay {
	if z.Visible {
		return slices.Collect(z.Stays(within, z.Bid))
	}
	var stays []price.Stay
	seen := price.Series{Points: z.Sightings}
	for i := max(0, seen.Index(within.Start)); i < len(seen.Points); i++ {
		p := seen.Points[i]
		if !p.Up {
			continue
		}
		up := unit.Span{Start: max(p.At, within.Start), End: min(p.At.Add(plan.SightingHolds(p)), within.End)}
		if i+1 < len(seen.Points) {
			up.End = min(up.End, seen.Points[i+1].At)
		}
		for stay := range z.Stays(up, z.Bid) {
			stay.Lost = stay.Lost || !seen.At(stay.End).Up
			stays = append(stays, stay)
		}
	}
	return stays
}

// recentStays returns the known stays of each estimated interval for a run's task, newest first. A history
// that is too short for an interval stands in for one.
func recentStays(r *plan.Run) (each [][]price.Stay) {
	intervals := r.Zone.Intervals(r.Now, r.Zone.Bid, r.Whole)
	if len(intervals) == 0 {
		intervals = []unit.Span{{Start: -unit.Never, End: r.Now}}
	}
	for _, interval := range intervals {
		if stays := knownStays(&r.Zone, interval); len(stays) > 0 {
			each = append(each, stays)
		}
	}
	return each
}

func upTime(stays []price.Stay) (sum unit.Duration) {
	for _, stay := range stays {
		sum += stay.Length()
	}
	return sum
}
