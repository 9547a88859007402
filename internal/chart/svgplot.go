package chart

import (
	"math"

	"charter/internal/unit"
)

// plot is the part of a panel that shows prices. Each of its layers adds its own entries to the key.
type plot struct {
	*canvas
	panel
	scale priceScale
	top   float64
	key   []entry
}

func (c *canvas) prices(p panel) {
	layers := plot{canvas: c, panel: p, scale: p.priceScale(6), top: c.y}
	c.y += plotHeight + 6
	average := layers.bands()
	layers.grid()
	layers.price()
	c.draw("average", average)
	layers.bid()
	for i, e := range layers.key {
		c.explain(e, point{plotRight + 16, layers.top + 6 + rowHeight*float64(i)})
	}
}

func (p *plot) level(m unit.Money) float64 { return p.top + plotHeight*(1-p.scale.place(m)) }

// bands returns the line of the average, which goes above the price.
func (p *plot) bands() (average *path) {
	bands, step := Bands(p.Market.Series, p.span)
	var low, mean, high []point
	for _, band := range bands {
		at := func(m unit.Money) point { return point{p.x(band.At), p.level(m)} }
		low, mean, high = append(low, at(band.Low)), append(mean, at(band.Mean)), append(high, at(band.High))
	}
	p.draw("band", area(high, low))
	p.key = append(p.key, entry{"average", "average of " + Length(bandPrices*step), stroke}, entry{"band", "Bollinger bands", swatch})
	return new(path).line(mean...)
}

func (p *plot) grid() {
	var grid path
	for _, tick := range p.scale.ticks() {
		level := math.Round(p.top+plotHeight*(1-tick.place)) + 0.5
		grid.line(point{plotLeft, level}, point{plotRight, level})
		p.text("right", plotLeft-8, level+4, tick.label)
	}
	p.draw("grid", &grid)
}

func (p *plot) price() {
	columns := p.columns(plotColumns, p.Task.Bid)
	p.key = append(p.key, entry{"price", "price an hour", stroke})
	if p.crowded() {
		p.draw("range", area(
			stairs(columns, func(s Summary) float64 { return p.level(s.High) }),
			stairs(columns, func(s Summary) float64 { return p.level(s.Low) })))
		p.draw("price", new(path).line(stairs(columns, func(s Summary) float64 { return p.level(s.Mean) })...))
		p.key = append(p.key, entry{"range", "its range", swatch})
	} else {
		var corners []point
		for state, length := range held(p.Market.Series, p.span) {
			start, level := max(state.At, p.span.Start), p.level(state.Price)
			corners = append(corners, point{p.x(start), level}, point{p.x(start.Add(length)), level})
		}
		p.draw("price", new(path).line(corners...))
	}
	p.spikes(columns)
}

// spikes marks the columns whose price runs off the scale.
func (p *plot) spikes(columns []Summary) {
	var marks path
	var highest unit.Money
	for i, column := range columns {
		if column.High > p.scale.high {
			marks.WriteString(peak(point{columnLeft(i) - 6, p.top - 4}).String())
			highest = max(highest, column.High)
		}
	}
	if p.draw("spike", &marks); highest > 0 {
		p.key = append(p.key, entry{"spike", "up to " + highest.String(), peak})
	}
}

func (p *plot) bid() {
	meaning := "bid, " + p.Task.Bid.String()
	if level := p.level(p.Task.Bid); p.scale.holds(p.Task.Bid) {
		p.draw("bid", new(path).line(point{plotLeft, level}, point{plotRight, level}))
	} else {
		meaning += ", off the scale"
	}
	p.key = append(p.key, entry{"bid", meaning, stroke})
}
