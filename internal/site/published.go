package site

import (
	"slices"

	"charter/internal/price"
)

// Published returns what a cloud tells of its spot markets, if it has any. Unless it is visible, that is only prices.
func (s *Spot) Published() []price.Series {
	if s == nil {
		return nil
	}
	published := slices.Clone(s.Trace)
	for i := 0; i < len(published) && !s.Visible; i++ {
		points := slices.Clone(published[i].Points)
		for n := range points {
			points[n].Up = true
		}
		published[i].Points = slices.CompactFunc(points, func(a, b price.Point) bool { return a.Price == b.Price })
	}
	return published
}
