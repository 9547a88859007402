package market

import (
	"cmp"
	"math"
	"slices"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

const (
	// Zones count as equally cheap when their prices are this close, as shares of Par.
	samePrice = 0.1
	// Where availability is not published, a zone that had no machine is tried again after this long.
	retry = 3 * unit.Minute
)

// seek returns a choice of spot machines if a zone is worth trying, and otherwise the one that it is given.
func seek(s *plan.Stance, otherwise plan.Choice) plan.Choice {
	if i, found := bestZone(s); found {
		return plan.Choice{Spot: true, Zone: i, Next: otherwise.Next}
	}
	return untilRetry(s, otherwise)
}

// untilRetry returns a choice that lasts no longer than until a zone is to be tried again.
func untilRetry(s *plan.Stance, c plan.Choice) plan.Choice {
	for i := range s.Zones {
		if at := retryAt(&s.Zones[i]); at > s.Now {
			c.Next = min(cmp.Or(c.Next, at), at)
		}
	}
	return c
}

// retryAt returns the time before which a zone is not worth trying.
func retryAt(z *plan.Zone) unit.Time {
	if n := len(z.Sightings); n > 0 && !z.Sightings[n-1].Up {
		return z.Sightings[n-1].At.Add(retry)
	}
	return -unit.Never
}

// bestZone returns the zone in which to launch now.
func bestZone(s *plan.Stance) (int, bool) {
	var offers []offer
	for i := range s.Zones {
		if z := &s.Zones[i]; z.Open && retryAt(z) <= s.Now {
			offers = append(offers, offer{i, share(z, s.Now), upSince(z, s.Now)})
		}
	}
	best, found := bestOffer(offers)
	return best.zone, found
}

// offer is a zone that is open.
type offer struct {
	zone  int
	share float64
	since unit.Time
}

// bestOffer returns, of the cheapest offers, the one that has been up longest.
func bestOffer(offers []offer) (best offer, found bool) {
	least := math.Inf(1)
	for _, o := range offers {
		least = min(least, o.share)
	}
	for _, o := range offers {
		if o.share <= least+samePrice && (!found || o.since < best.since) {
			best, found = o, true
		}
	}
	return best, found
}

// share returns what work costs in a zone at a time, as a share of its cost on demand.
func share(z *plan.Zone, at unit.Time) float64 {
	return float64(z.At(at).Price) / float64(max(z.Par, 1))
}

// limit returns the price below which a zone is of use.
func limit(z *plan.Zone) unit.Money { return min(z.Bid, cmp.Or(z.Par, z.Bid)) }

// pricedOut reports whether no zone has ever had a price that is of use, so that there is nothing to wait for.
func pricedOut(s *plan.Stance) bool {
	return !slices.ContainsFunc(s.Zones, func(z plan.Zone) bool {
		return len(z.Points) == 0 || slices.ContainsFunc(z.Points, func(p price.Point) bool { return p.Price < limit(&z) })
	})
}

// upSince returns from when a zone that is open now is known to have been so.
func upSince(z *plan.Zone, now unit.Time) unit.Time {
	points, since := z.Until(now).Points, now
	if !z.Visible {
		points = z.Sightings
	}
	for i := len(points) - 1; i >= 0 && points[i].Open(limit(z)); i-- {
		since = points[i].At
	}
	return since
}
