package chart

import (
	"fmt"
	"html"
	"math"
	"strings"

	"charter/internal/unit"
)

// The layout, in pixels. A panel has a column for every two of them, so its size does not grow with its history.
const (
	pageWidth   = 960
	pageMargin  = 24
	plotLeft    = 104
	plotWidth   = 660
	plotRight   = plotLeft + plotWidth
	plotHeight  = 160
	plotColumns = plotWidth / 2
	rowHeight   = 20
	barHeight   = 12
)

const style = `text{font:12px Helvetica,Arial,sans-serif;fill:#57606a}
.title{font-size:17px}.title,.heading{font-weight:bold;fill:#1f2328}.right{text-anchor:end}.middle{text-anchor:middle}
path{fill:none;stroke-linejoin:round}.grid{stroke:#e4e7eb}.tick{stroke:#8c959f}.track{fill:#f0f2f4}.zoom{fill:#1f2328;opacity:.1}
.price{stroke:#1f5fa8;stroke-width:1.2}.range{fill:#b5d0ec}.spike{fill:#1f5fa8}
.band{fill:#fbe7c0}.average{stroke:#d98200;stroke-width:1.5}.bid{stroke:#1f2328;stroke-dasharray:5 4}
.up{fill:#5aa77e}.life{fill:#b5d0ec}.lost{fill:#f2a7a0}.save{fill:#173f6e}.reclaim{fill:#c62f24}.done{fill:#2a7d50}`

// SVG returns a picture of some charts, one below another.
func SVG(charts []*Chart) []byte {
	var c canvas
	var titles []string
	for _, chart := range charts {
		c.chart(chart)
		titles = append(titles, chart.Title)
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]g" viewBox="0 0 %[1]d %[2]g" role="img">
<title>%s</title>
<style>%s</style>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, pageWidth, c.y, html.EscapeString(strings.Join(titles, ", ")), style, &c.body)
}

// canvas is filled from the top down.
type canvas struct {
	body strings.Builder
	y    float64 // how far it is filled
}

func (c *canvas) text(class string, x, y float64, text string) {
	if class != "" {
		class = ` class="` + class + `"`
	}
	fmt.Fprintf(&c.body, "<text%s x=\"%.0f\" y=\"%.0f\">%s</text>\n", class, x, y, html.EscapeString(text))
}

func (c *canvas) draw(class string, p *path) {
	if p.Len() > 0 {
		fmt.Fprintf(&c.body, "<path class=\"%s\" d=\"%s\"/>\n", class, p)
	}
}

func (c *canvas) chart(chart *Chart) {
	c.y += pageMargin + 12
	c.text("title", pageMargin, c.y, chart.Title)
	for _, line := range chart.Summary {
		c.y += 18
		c.text("", pageMargin, c.y, line)
	}
	panels := chart.panels()
	for _, p := range panels {
		if c.y += 20; p.withLanes {
			c.text("heading", pageMargin, c.y+12, chart.TaskText)
			c.y += 30
		}
		top := c.y
		if chart.Market.Priced {
			c.prices(p)
		}
		for _, s := range chart.strips() {
			c.strip(p, s)
		}
		if p.withLanes {
			c.lanes(p)
		} else {
			c.draw("zoom", p.bars([]unit.Span{panels[1].span}, top, c.y-top))
		}
		c.axis(p)
	}
	c.laneKey()
}

func (p panel) x(at unit.Time) float64 { return plotLeft + plotWidth*p.along(at) }

// crowded reports whether the changes in a panel are too many to tell apart, so that it is drawn by columns.
func (p panel) crowded() bool {
	return p.Market.Index(p.span.End)-p.Market.Index(p.span.Start) > plotColumns
}

func columnLeft(i int) float64 { return plotLeft + plotWidth*float64(i)/plotColumns }

// stairs returns the corners of a line that is level across each column.
func stairs(columns []Summary, y func(Summary) float64) (corners []point) {
	for i, column := range columns {
		level := math.Round(y(column))
		corners = append(corners, point{columnLeft(i), level}, point{columnLeft(i + 1), level})
	}
	return corners
}

// row begins a labelled row, and returns the top of its bar.
func (c *canvas) row(label string) (top float64) {
	top, c.y = c.y+rowHeight-barHeight, c.y+rowHeight
	c.text("right", plotLeft-8, c.y-2, label)
	return top
}

func (c *canvas) strip(p panel, s strip) {
	top := c.row(s.label)
	c.draw("track", new(path).box(plotLeft, top, plotWidth, barHeight))
	if !p.crowded() {
		c.draw("up", p.bars(p.open(p.span, s.bid), top, barHeight))
		return
	}
	// Rounding must not hide a short outage, or a short chance.
	level := func(column Summary) float64 {
		if 0 < column.Open && column.Open < 1 {
			return c.y - 1 - (barHeight-2)*column.Open
		}
		return c.y - barHeight*column.Open
	}
	c.draw("up", area(stairs(p.columns(plotColumns, s.bid), level), []point{{plotLeft, c.y}, {plotRight, c.y}}))
}

func (c *canvas) lanes(p panel) {
	figures := func(class string, cells ...string) {
		for i, cell := range cells {
			c.text("right"+class, []float64{plotRight + 80, plotRight + 122, pageWidth - 14}[i], c.y-2, cell)
		}
	}
	figures(" heading", "takes", "saves", "lost")
	for _, lane := range p.Lanes {
		top := c.row(lane.Policy)
		figures("", p.Outcome(lane), fmt.Sprint(len(lane.Saves)), Length(lane.Lost()))
		lane := p.within(lane)
		var lost, reclaims []unit.Span
		for _, r := range lane.Reclaims {
			lost, reclaims = append(lost, r.At.Add(-r.Lost).For(r.Lost)), append(reclaims, r.At.For(0))
		}
		c.draw("life", p.bars(p.lives(lane), top, barHeight))
		c.draw("lost", p.bars(lost, top, barHeight))
		c.draw("save", p.bars(lane.Saves, top, barHeight))
		c.draw("reclaim", p.bars(reclaims, top-2, barHeight+4))
		if lane.Left == 0 {
			c.draw("done", arrow(point{p.x(lane.End), top + barHeight/2}))
		}
	}
}

// bars returns a box for each of some spans in order. None is too thin to see, and those that touch are one.
func (p panel) bars(spans []unit.Span, top, height float64) *path {
	const thinnest = 1.5
	var bars path
	for i := 0; i < len(spans); {
		left := p.x(spans[i].Start)
		right := left + thinnest
		for ; i < len(spans) && p.x(spans[i].Start) <= right; i++ {
			right = max(right, p.x(spans[i].End))
		}
		bars.box(left, top, right-left, height)
	}
	return &bars
}

func (c *canvas) axis(p panel) {
	var marks path
	for _, tick := range p.timeTicks(10) {
		x := math.Round(plotLeft+plotWidth*tick.place) + 0.5
		marks.line(point{x, c.y + 3}, point{x, c.y + 8})
		c.text("middle", x, c.y+21, tick.label)
	}
	c.draw("tick", &marks)
	c.y += 21
}

// entry explains a mark.
type entry struct {
	class, meaning string
	shape          func(middleLeft point) *path
}

func stroke(at point) *path { return new(path).line(at, point{at.x + 14, at.y}) }
func swatch(at point) *path { return new(path).box(at.x, at.y-barHeight/2, 14, barHeight) }
func post(at point) *path   { return new(path).box(at.x+10, at.y-barHeight/2, 2, barHeight) }

func peak(at point) *path {
	return new(path).line(point{at.x + 4, at.y + 3}, point{at.x + 7, at.y - 3}, point{at.x + 10, at.y + 3})
}

func arrow(at point) *path {
	return new(path).line(point{at.x, at.y - barHeight/2}, point{at.x + 8, at.y}, point{at.x, at.y + barHeight/2})
}

func (c *canvas) explain(e entry, at point) {
	c.draw(e.class, e.shape(at))
	c.text("", at.x+20, at.y+4, e.meaning)
}

func (c *canvas) laneKey() {
	c.y += 24
	key := []entry{{"life", "has a machine", swatch}, {"save", "saves", post}, {"lost", "work that is lost", swatch},
		{"reclaim", "loses the machine", post}, {"done", "done", arrow}}
	x := float64(plotLeft)
	for _, e := range key {
		c.explain(e, point{x, c.y})
		x += 48 + 5.6*float64(len(e.meaning))
	}
	c.y += pageMargin
}
