package price

import (
	"sort"

	"charter/internal/unit"
)

// Series is the spot market for one machine type in one zone. Each point holds until the next.
// Points are only ever appended, so a copy of a Series stays as it is.
type Series struct {
	Type, Zone string
	Points     []Point // by time, which may be negative
}

// Point is the state of a market from a time on.
type Point struct {
	At    unit.Time  `json:"at"`
	Up    bool       `json:"up"`    // there are machines to be had, at a high enough bid
	Price unit.Money `json:"price"` // an hour; zero if it is not known
}

// Open reports whether a machine with a bid can live.
func (p Point) Open(bid unit.Money) bool { return p.Up && p.Price < bid }

// Index returns that of the point in force at a time, or -1 if the series begins later.
func (s Series) Index(at unit.Time) int {
	return sort.Search(len(s.Points), func(i int) bool { return s.Points[i].At > at }) - 1
}

// At returns the point in force at a time. Before its first, a market is down.
func (s Series) At(at unit.Time) Point {
	if i := s.Index(at); i >= 0 {
		return s.Points[i]
	}
	return Point{At: at}
}

// Until returns what was known of the series at a time.
func (s Series) Until(at unit.Time) Series {
	n := s.Index(at) + 1
	s.Points = s.Points[:n:n]
	return s
}

// Bill returns what a spot machine costs that is launched at a time and is charged for so many units. Each
// unit is charged at the price in force when it begins, or at the bid if that is less, plus an hourly extra.
func (s Series) Bill(launch unit.Time, units int64, each unit.Duration, bid, extra unit.Money) unit.Money {
	var total int64 // in thousandths, so that rounding does not add up
	for i, charged := s.Index(launch), int64(0); charged < units; i++ {
		until := units
		if i+1 < len(s.Points) {
			until = min(units, int64(s.Points[i+1].At.Sub(launch).Ceil(each)/each))
		}
		total += unit.MulDivUp(int64(min(s.Points[i].Price, bid)+extra), (until-charged)*int64(each), int64(unit.Hour)/1000)
		charged = until
	}
	return unit.Money((total + 999) / 1000)
}
