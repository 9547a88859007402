package admission

import (
	"charter/internal/place"
	"charter/internal/plan"
)

// choice keeps the least rigid of the plans that are worked out on a board.
type choice struct {
	*place.Board
	found    bool
	best     plan.Change
	rigidity float64
}

// weigh considers the board, if a search has reported success on it, and resets it for the next.
func (c *choice) weigh(success bool) bool {
	if success = success && c.Write(); success {
		if r := rigidity(c.Board); !c.found || r < c.rigidity {
			c.found, c.best, c.rigidity = true, c.Change, r
		}
	}
	c.Reset()
	return success
}

// settle makes the best plan the draft's, and reports whether there was one.
func (c *choice) settle() bool {
	c.Change = c.best
	return c.found
}

// wanted is the slack that a lease should keep for making way, as a share of the time that it has to run.
const wanted = 0.3

// rigidity measures the CPU time on a board that could not make way for later arrivals. A lease with no
// slack counts in full, and one with all that is wanted by half.
func rigidity(b *place.Board) float64 {
	sum := 0.0
	for _, e := range b.All {
		want, slack := float64(wanted*float64(e.Left)), float64(e.Window.End.Sub(plan.End(e.Segments)))
		sum += float64(e.Width) * want * want / (want + max(0, slack) + 1)
	}
	return sum
}
