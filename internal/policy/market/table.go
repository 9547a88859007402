package market

import (
	"math"

	"charter/internal/plan"
	"charter/internal/unit"
)

// A table has about usualSteps each way. It gets more when steps would be too long to show a short spell.
// A job that needs more than mostSteps is looked up as a scale model of itself.
const (
	usualSteps, mostSteps = 100, 300
	longestStep           = 15 * unit.Minute
)

// table holds the moves that make a job cheapest on average, by the work that it has left (its row), its room
// (its column) and the market's state. Column 0 is for a job with no room, which can only finish on demand.
type table struct {
	workStep, roomStep unit.Duration
	rows, columns      int
	cells              [][states]moves
}

// moves says what a job does that holds no machines, and what one does that holds on-demand machines.
// With no move, it goes on as it is.
type moves uint8

const (
	launchOnDemand moves = 1 << iota
	launchSpot

	release
	moveToSpot
)

// wants returns the machines that a job should hold after its move, if it holds no spot machines now.
func (m moves) wants(held plan.Holding) (onDemand, spot bool) {
	if held == plan.None {
		return m&launchOnDemand != 0, m&launchSpot != 0
	}
	return m&release == 0 || held == plan.Booting, m&moveToSpot != 0
}

// room returns how much time a job can lose before the guard allows it no more work on spot machines.
func room(s *plan.Stance) unit.Duration {
	return s.Slack() - changeover(s) - max(unit.Minute, s.Save, min(s.Stake, s.Left)) - s.Save
}

func newTable(s *plan.Stance) *table {
	t := &table{
		workStep: max(min(s.Left/usualSteps, longestStep), s.Boot, unit.Second),
		roomStep: max(min(room(s)/usualSteps, longestStep), unit.Second),
	}
	// Room is spent a changeover at a time, so a whole number of steps to each keeps the thresholds sharp.
	if d := changeover(s); 3*d > 2*t.roomStep {
		t.roomStep = d / max(d/t.roomStep, 1)
	}
	t.rows = int(min(s.Left/t.workStep, mostSteps)) + 1
	t.columns = int(min(max(room(s), 0)/t.roomStep, mostSteps)) + 2
	t.cells = make([][states]moves, t.rows*t.columns)
	return t
}

// at returns the moves for a job as it stands.
func (t *table) at(s *plan.Stance, m state) moves {
	row, column := float64(s.Left)/float64(t.workStep), float64(room(s))/float64(t.roomStep)
	scale := max(1, row/float64(t.rows), column/float64(t.columns-1))
	i := min(int(row/scale), t.rows-1)
	j := min(max(int(math.Floor(column/scale))+1, 0), t.columns-1)
	return t.cells[i*t.columns+j][m]
}
