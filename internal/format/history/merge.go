package history

import (
	"fmt"
	"slices"

	"charter/internal/price"
	"charter/internal/unit"
)

// merge joins the tracks of one market. It begins once all that they tell of is known.
func merge(tracks []*track) (Market, error) {
	m := Market{Series: price.Series{Type: tracks[0].machine, Zone: tracks[0].zone}, File: tracks[0].path}
	up, err := join(tracks, "availability", func(t *track) samples { return t.up })
	if err != nil {
		return m, err
	}
	prices, err := join(tracks, "prices", func(t *track) samples { return t.prices })
	if err != nil {
		return m, err
	}
	m.Probed, m.Priced = len(up) > 0, len(prices) > 0
	if m.Probed && m.Priced && up[len(up)-1].at < prices[0].at {
		return m, fmt.Errorf("%s: the availability of %s ends before its prices begin; give both for one period", m.File, m.Name())
	}
	m.Points = make([]price.Point, 0, max(len(up), len(prices)))
	point := price.Point{Up: true}
	knowsUp, knowsPrice := !m.Probed, !m.Priced
	for len(up)+len(prices) > 0 {
		point.At = min(up.next(), prices.next())
		for ; up.next() == point.At; up = up[1:] {
			point.Up, knowsUp = up[0].value > 0, true
		}
		for ; prices.next() == point.At; prices = prices[1:] {
			point.Price, knowsPrice = unit.Money(prices[0].value), true
		}
		if n := len(m.Points); knowsUp && knowsPrice && (n == 0 || m.Points[n-1].Up != point.Up || m.Points[n-1].Price != point.Price) {
			m.Points = append(m.Points, point)
		}
	}
	m.End = point.At
	return m, nil
}

func (s samples) next() unit.Time {
	if len(s) == 0 {
		return unit.Never
	}
	return s[0].at
}

// join returns one kind of sample from all the tracks. Exports that name their market may overlap. Others
// that do are more likely to be of two markets.
func join(tracks []*track, kind string, of func(*track) samples) (samples, error) {
	tracks = slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool { return of(t) == nil })
	if len(tracks) == 1 {
		return of(tracks[0]), nil
	}
	span := func(t *track) unit.Span { return unit.Span{Start: of(t)[0].at, End: of(t)[len(of(t))-1].at} }
	var all samples
	for i, t := range tracks {
		for _, other := range tracks[:i] {
			if (!t.named || !other.named) && span(t).Overlaps(span(other)) {
				return nil, fmt.Errorf("%s: this file and %s give %s for the same time; leave one out, or give each a type and a zone column",
					t.path, other.path, kind)
			}
		}
		all = append(all, of(t)...)
	}
	slices.SortStableFunc(all, byTime)
	return all, nil
}
