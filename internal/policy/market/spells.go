package market

import (
	"sort"

	"charter/internal/plan"
	"charter/internal/unit"
)

// memory is how far back a forecast looks.
const memory = 60 * unit.Day

// spell is a time for which a zone stayed open or closed.
type spell struct {
	unit.Span
	up bool
}

// spellsOf returns what is known of a zone's past, in order. There are gaps where nothing is.
func spellsOf(z *plan.Zone, now unit.Time) []spell {
	series := z.Series
	if !z.Visible {
		series.Points = z.Sightings
	}
	points := series.Until(now).Points[max(series.Index(now.Add(-memory)), 0):]
	var spells []spell
	for i, p := range points {
		next := spell{unit.Span{Start: p.At, End: now}, p.Open(limit(z))}
		if i+1 < len(points) {
			next.End = points[i+1].At
		}
		if !z.Visible {
			next.End = min(next.End, p.At.Add(plan.SightingHolds(p)))
		}
		spells = extend(spells, next)
	}
	return spells
}

// extend appends a spell, or joins it to the last if it only continues that.
func extend(spells []spell, next spell) []spell {
	if n := len(spells); n > 0 && spells[n-1].up == next.up && spells[n-1].End == next.Start {
		spells[n-1].End = next.End
		return spells
	}
	return append(spells, next)
}

// stay is a time that a job would have spent in one zone, or with none open.
type stay struct {
	spell
	since unit.Time // when the zone opened or the last closed
	share float64   // of the on-demand price
}

// follow returns the past as a job would have lived it that always took the best zone and kept it to the end.
func follow(zones []plan.Zone, now unit.Time) []stay {
	past := make([][]spell, len(zones))
	for i := range zones {
		past[i] = spellsOf(&zones[i], now)
	}
	var stays []stay
	var offers []offer
	for at := -unit.Never; at < now; {
		known, change := false, now
		offers = offers[:0]
		for i := range past {
			past[i] = past[i][sort.Search(len(past[i]), func(k int) bool { return past[i][k].End > at }):]
			if len(past[i]) == 0 {
				continue
			}
			if first := past[i][0]; first.Start > at {
				change = min(change, first.Start)
			} else if known, change = true, min(change, first.End); first.up {
				offers = append(offers, offer{i, share(&zones[i], at), first.Start})
			}
		}
		n := len(stays)
		switch best, found := bestOffer(offers); {
		case found:
			change = past[best.zone][0].End
			span := unit.Span{Start: at, End: change}
			stays = append(stays, stay{spell{span, true}, best.since, meanShare(&zones[best.zone], span)})
		case known && n > 0 && !stays[n-1].up && stays[n-1].End == at:
			stays[n-1].End = change
		case known:
			stays = append(stays, stay{spell: spell{Span: unit.Span{Start: at, End: change}}, since: at})
		}
		at = change
	}
	return stays
}

// meanShare returns the mean of share over a span. Sightings may be older than prices, of which the first then serves.
func meanShare(z *plan.Zone, span unit.Span) float64 {
	var sum float64
	for i, at := max(z.Index(span.Start), 0), span.Start; i < len(z.Points) && at < span.End; i++ {
		end := span.End
		if i+1 < len(z.Points) {
			end = min(end, z.Points[i+1].At)
		}
		sum, at = sum+float64(z.Points[i].Price)*float64(end.Sub(at)), end
	}
	return sum / float64(span.Length()) / float64(max(z.Par, 1))
}
