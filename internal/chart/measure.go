package chart

import (
	"iter"
	"maps"
	"math"
	"slices"

	"charter/internal/price"
	"charter/internal/unit"
)

// Summary is what a market did in a span. Each mean and share is by time.
type Summary struct {
	Low, Mean, High unit.Money
	Up, Open        float64 // the shares in which it was available, and was so below the bid
	Reclaims        int     // of a machine with the bid
}

// held returns each point that is in force in a span, and for how much of it. One at its very end is among them, since a
// history ends with a sample.
func held(s price.Series, span unit.Span) iter.Seq2[price.Point, unit.Duration] {
	return func(yield func(price.Point, unit.Duration) bool) {
		span.End = max(span.End, span.Start+1) // so that a mean is never of nothing
		for i := max(0, s.Index(span.Start)); i < len(s.Points) && s.Points[i].At <= span.End; i++ {
			end := span.End
			if i+1 < len(s.Points) {
				end = min(end, s.Points[i+1].At)
			}
			if !yield(s.Points[i], end.Sub(max(s.Points[i].At, span.Start))) {
				return
			}
		}
	}
}

// Summarize sums up a span that begins no earlier than the series.
func Summarize(s price.Series, span unit.Span, bid unit.Money) Summary {
	sum := Summary{Low: math.MaxInt64}
	var whole, paid float64
	wasOpen := false
	for p, length := range held(s, span) {
		sum.Low, sum.High = min(sum.Low, p.Price), max(sum.High, p.Price)
		whole, paid = whole+float64(length), paid+float64(length)*float64(p.Price)
		if p.Up {
			sum.Up += float64(length)
		}
		if p.Open(bid) {
			sum.Open += float64(length)
		} else if wasOpen {
			sum.Reclaims++
		}
		wasOpen = p.Open(bid)
	}
	sum.Mean, sum.Up, sum.Open = unit.Money(math.Round(paid/whole)), sum.Up/whole, sum.Open/whole
	return sum
}

// Percentile returns the least price that the market did not exceed for so many percent of a span.
func Percentile(s price.Series, span unit.Span, percent int) unit.Money {
	lengths := map[unit.Money]unit.Duration{}
	var whole, sum unit.Duration
	for p, length := range held(s, span) {
		lengths[p.Price] += length
		whole += length
	}
	var least unit.Money
	for _, least = range slices.Sorted(maps.Keys(lengths)) {
		if sum += lengths[least]; 100*sum >= unit.Duration(percent)*whole {
			break
		}
	}
	return least
}

// bandPrices is how many prices a moving average is of, as Bollinger chose.
const bandPrices = 20

// Band is the moving average of the price at a time, and two standard deviations to either side.
type Band struct {
	At              unit.Time
	Low, Mean, High unit.Money
}

// Bands returns up to some 250 bands across a span, and the time between them. Each is of the price at its own time
// and those at each step before it, with the newest weighted most.
func Bands(s price.Series, span unit.Span) (bands []Band, step unit.Duration) {
	step = roundStep(max(span.Length()/250, min(span.Length()/bandPrices, unit.Hour))) // prices seldom change faster
	for at := span.Start; at < span.End.Add(step); at = at.Add(step) {
		at := min(at, span.End)
		prices := make([]unit.Money, 0, bandPrices)
		for then := at; len(prices) < bandPrices && then >= s.Points[0].At; then = then.Add(-step) {
			prices = append(prices, s.At(then).Price)
		}
		mean, deviation := price.Weighted(prices)
		bands = append(bands, Band{at, max(0, mean-2*deviation), mean, mean + 2*deviation})
	}
	return bands, step
}
