package site

import (
	"iter"
	"slices"

	"charter/internal/price"
	"charter/internal/unit"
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

// Feed is what is published of one market, and how much of that has been told.
type Feed struct {
	pool string
	price.Series
	told int
}

// Feeds hands out what a site's clouds publish, as its time comes.
type Feeds []Feed

// Feeds returns those of all the site's markets, for an engine that starts at a time. In a pool that can only be
// quoted, a history that is over is moved up to that time, so that the gap does not pass for a long calm.
func (s *Site) Feeds(now unit.Time) (feeds Feeds) {
	for _, cloud := range s.Clouds {
		published, age := cloud.Spot.Published(), unit.Duration(unit.Never)
		for i := range published {
			points := cloud.Spot.Trace[i].Points
			age = min(age, now.Sub(points[len(points)-1].At))
		}
		for _, series := range published {
			if cloud.Driver == "" && age > 0 {
				series.Points = slices.Clone(series.Points)
				for i := range series.Points {
					series.Points[i].At = series.Points[i].At.Add(age)
				}
			}
			feeds = append(feeds, Feed{pool: cloud.Name, Series: series})
		}
	}
	return feeds
}

// Next returns the time of the first point that has not been told, or Never.
func (feeds Feeds) Next() unit.Time {
	next := unit.Never
	for _, f := range feeds {
		if f.told < len(f.Points) {
			next = min(next, f.Points[f.told].At)
		}
	}
	return next
}

// Tell yields each market's points that have come to pass and have not been told, with its pool.
func (feeds Feeds) Tell(now unit.Time) iter.Seq2[string, price.Series] {
	return func(yield func(string, price.Series) bool) {
		for i := range feeds {
			if f := &feeds[i]; f.told < len(f.Points) && f.Points[f.told].At <= now {
				news := f.Until(now)
				if news.Points, f.told = news.Points[f.told:], len(news.Points); !yield(f.pool, news) {
					return
				}
			}
		}
	}
}
