package chart

import (
	"fmt"
	"math"
	"time"

	"charter/internal/format/history"
	"charter/internal/unit"
)

// tick is a labelled place on an axis, from 0 to 1.
type tick struct {
	place float64
	label string
}

// priceScale runs between two multiples of its step.
type priceScale struct{ low, high, step unit.Money }

// priceScale returns one of at most so many steps. Spikes, which may be a hundred times the usual price, are
// left to run off its top, and so is a bid that is far from every price.
func (p panel) priceScale(steps int) priceScale {
	whole := Summarize(p.Market.Series, p.span, p.Task.Bid)
	usual := Percentile(p.Market.Series, p.span, 95)
	low, high := whole.Low, min(whole.High, 2*usual)
	if bid := p.Task.Bid; low/2 <= bid && bid <= 3*usual {
		low, high = min(low, bid), max(high, bid)
	}
	reach := (high - low) / 4 // for the bands, which a spike also swells
	floor, ceiling := low-reach, high+reach
	bands, _ := Bands(p.Market.Series, p.span)
	for _, band := range bands {
		low, high = max(floor, min(low, band.Low)), min(ceiling, max(high, band.High))
	}
	room := max(high/500, 1)
	low, high = max(0, low-room), high+room
	for power := unit.Money(1); ; power *= 10 {
		for _, step := range []unit.Money{power, 2 * power, 5 * power} {
			if s := (priceScale{low / step * step, (high + step - 1) / step * step, step}); s.high-s.low <= step*unit.Money(steps) {
				return s
			}
		}
	}
}

func (s priceScale) holds(m unit.Money) bool { return s.low <= m && m <= s.high }

// place returns how far up the scale a price is, from 0 to 1.
func (s priceScale) place(m unit.Money) float64 {
	return float64(min(max(m, s.low), s.high)-s.low) / float64(s.high-s.low)
}

func (s priceScale) ticks() (ticks []tick) {
	decimals := max(2, 6-int(math.Log10(float64(s.step)+0.5)))
	for m := s.low; m <= s.high; m += s.step {
		ticks = append(ticks, tick{s.place(m), fmt.Sprintf("$%.*f", decimals, float64(m)/float64(unit.Dollar))})
	}
	return ticks
}

var roundSteps = []unit.Duration{
	unit.Second, 5 * unit.Second, 15 * unit.Second, unit.Minute, 2 * unit.Minute, 5 * unit.Minute, 15 * unit.Minute, 30 * unit.Minute,
	unit.Hour, 2 * unit.Hour, 3 * unit.Hour, 6 * unit.Hour, 12 * unit.Hour, unit.Day, 2 * unit.Day, 4 * unit.Day, 7 * unit.Day, 14 * unit.Day,
}

const month = 30 * unit.Day

// roundStep returns the shortest round length of time that is not below least.
func roundStep(least unit.Duration) unit.Duration {
	for _, step := range roundSteps {
		if step >= least {
			return step
		}
	}
	return least.Ceil(month)
}

// timeTicks returns about so many round times in the panel, or fewer.
func (p panel) timeTicks(most int) (ticks []tick) {
	step := roundStep(max(p.span.Length()/unit.Duration(most), unit.Minute))
	if p.Clock == history.Dates && step >= month {
		year, first, _ := p.span.Start.Std().Date()
		for at := time.Date(year, first+1, 1, 0, 0, 0, 0, time.UTC); unit.FromTime(at) <= p.span.End; at = at.AddDate(0, int(step/month), 0) {
			ticks = append(ticks, tick{p.along(unit.FromTime(at)), at.Format("Jan 2006")})
		}
		return ticks
	}
	for at := p.span.Start / unit.Time(step) * unit.Time(step); at <= p.span.End; at = at.Add(step) {
		label := p.Clock.Format(at)
		if p.Clock == history.Dates {
			if label = at.Std().Format("15:04"); label == "00:00" {
				label = at.Std().Format("2 Jan")
			}
		}
		if at >= p.span.Start {
			ticks = append(ticks, tick{p.along(at), label})
		}
	}
	return ticks
}
