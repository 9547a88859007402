package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

type point struct{ x, y float64 }

// path is the data of an SVG path, to a tenth of a pixel.
type path struct{ strings.Builder }

func tenths(v float64) float64 { return math.Round(v*10) / 10 }

// line adds a line through some corners, leaving out those in the midst of a level stretch.
func (p *path) line(corners ...point) *path {
	for i, at := range corners {
		switch {
		case i == 0:
			fmt.Fprintf(p, "M%g %g", tenths(at.x), tenths(at.y))
		case at.y == corners[i-1].y && i+1 < len(corners) && at.y == corners[i+1].y:
		case at.y == corners[i-1].y:
			fmt.Fprintf(p, "H%g", tenths(at.x))
		case at.x == corners[i-1].x:
			fmt.Fprintf(p, "V%g", tenths(at.y))
		default:
			fmt.Fprintf(p, "L%g %g", tenths(at.x), tenths(at.y))
		}
	}
	return p
}

func (p *path) box(left, top, width, height float64) *path {
	fmt.Fprintf(p, "M%g %gh%gv%gh-%[3]gz", tenths(left), tenths(top), tenths(width), tenths(height))
	return p
}

// area returns the outline of what is between two lines that run from left to right.
func area(upper, lower []point) *path {
	lower = slices.Clone(lower)
	slices.Reverse(lower)
	return new(path).line(slices.Concat(upper, lower)...)
}
