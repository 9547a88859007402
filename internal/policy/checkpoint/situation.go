package checkpoint

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"charter/internal/price"
	"charter/internal/unit"
)

// The traits of a moment that bear on the chance of a reclaim.
const (
	zone   = iota // the same at every moment
	age           // how long the zone has been up, in octaves
	quiet         // how long the price has stood, in quarter octaves
	rank          // whether the price is in the top half of those paid, the top quarter, and so on
	unrest        // how often the zone came up in the day before it last did, in octaves
	watch         // the time of day
	traits
)

// levels holds the level of each trait.
type levels [traits]uint8

const (
	maxLevels   = 64
	ranks       = 6
	watchLength = 4 * unit.Hour
)

var (
	ages   = newScale(5*unit.Minute, 1)
	quiets = newScale(unit.Minute, 4)
)

// scale is the lengths of time at which each of a trait's levels ends.
type scale []unit.Duration

func newScale(first unit.Duration, perOctave float64) scale {
	var s scale
	for d := float64(first); d < float64(8*unit.Day); d *= math.Exp2(1 / perOctave) {
		s = append(s, unit.Duration(d))
	}
	return append(s, unit.Duration(unit.Never))
}

// level returns that of the time from since to at, and when the next begins.
func (s scale) level(since, at unit.Time) (uint8, unit.Time) {
	i, _ := slices.BinarySearch(s, at.Sub(since)+1)
	return uint8(i), since.Add(s[i])
}

// situation follows a zone from one stay to the next.
type situation struct {
	tops     []unit.Money // the dearest price of each rank
	stay     price.Stay   // the last
	changed  unit.Time    // its price
	openings []unit.Time  // when the zone last came up, after the other times within a day of that
}

// topsOf ranks prices by the time for which they were paid.
func topsOf(stays []price.Stay) (tops []unit.Money) {
	whole := upTime(stays)
	above := whole
	for _, stay := range slices.SortedFunc(slices.Values(stays), func(a, b price.Stay) int { return cmp.Compare(a.Price, b.Price) }) {
		for above -= stay.Length(); len(tops) < ranks && above <= whole>>(len(tops)+1); {
			tops = append(tops, stay.Price)
		}
	}
	return tops
}

func (s *situation) enter(stay price.Stay, prices price.Series) {
	first := len(s.openings) == 0
	if first || stay.Price != s.stay.Price {
		s.changed = stay.Start
	}
	if first || stay.Start > s.stay.End || s.stay.Lost {
		old, _ := slices.BinarySearch(s.openings, stay.Start.Add(-unit.Day))
		s.openings = append(s.openings[old:], stay.Start)
		if prices.At(stay.Start-1).Price != stay.Price {
			s.changed = stay.Start // it came back from above the bid
		}
	}
	s.stay = stay
}

// levelsAt returns those of a moment, were the last stay to go on, and the time until which they hold.
func (s *situation) levelsAt(at unit.Time) (l levels, until unit.Time) {
	var older, quieter unit.Time
	l[age], older = ages.level(s.openings[len(s.openings)-1], at)
	l[quiet], quieter = quiets.level(s.changed, at)
	cheaper, _ := slices.BinarySearch(s.tops, s.stay.Price)
	l[rank] = uint8(cheaper)
	l[unrest] = uint8(bits.Len(uint(len(s.openings))))
	clock := (unit.Duration(at)%unit.Day + unit.Day) % unit.Day
	l[watch] = uint8(clock / watchLength)
	return l, min(older, quieter, at.Add(watchLength-clock%watchLength))
}
