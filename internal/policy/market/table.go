package market

import (
	"math"

	"charter/internal/plan"
	"charter/internal/unit"
)

// A table has about so many steps each way. It gets more when steps would be too long to show a short spell,
// up to the most. A job that is larger still is looked up as a scale model of itself.
var (
	usualSteps, mostSteps = unit.Duration(100), unit.Duration(300)
	longestStep           = 15 * unit.Minute
)

// table holds the moves that make a job cheapest on average, by the work and the room that it has left and the
// market's state. Column 0 is for a job with no room, which can only finish on demand.
type table struct {
	work, room    unit.Duration // the steps
	rows, columns int
	moves         [][states]moves
}

// moves says what to do for each kind of machine that a job may hold. With no bit set, it changes nothing.
type moves uint8

const (
	launchOnDemand moves = 1 << iota // holding none
	launchSpot
	release // holding on-demand machines
	moveToSpot
	moveToOnDemand // holding spot machines
)

// room returns how much time a job can lose before spot machines are of no more use to it.
func room(s *plan.Stance) unit.Duration {
	return s.Slack() - changeover(s) - max(unit.Minute, s.Save, min(s.Stake, s.Left)) - s.Save
}

func newTable(s *plan.Stance) *table {
	t := &table{
		work: max(min(s.Left/usualSteps, longestStep), s.Boot, unit.Second),
		room: max(min(room(s)/usualSteps, longestStep), unit.Second),
	}
	// Room is spent a changeover at a time, so whole steps to each keep the thresholds sharp.
	if d := changeover(s); 3*d > 2*t.room {
		t.room = d / max(d/t.room, 1)
	}
	t.rows = int(min(s.Left/t.work, mostSteps)) + 1
	t.columns = int(min(max(room(s), 0)/t.room, mostSteps)) + 2
	t.moves = make([][states]moves, t.rows*t.columns)
	return t
}

// at returns the moves for a job as it stands.
func (t *table) at(s *plan.Stance, m state) moves {
	row, column := float64(s.Left)/float64(t.work), float64(room(s))/float64(t.room)
	scale := max(1, row/float64(t.rows), column/float64(t.columns-1))
	i, j := min(int(row/scale), t.rows-1), min(max(int(math.Floor(column/scale))+1, 0), t.columns-1)
	return t.moves[i*t.columns+j][m]
}

// costs is one row of expected costs, in milliseconds of the on-demand price.
type costs []values

// before returns the costs some columns before j, between which it interpolates.
func (c costs) before(j int, columns float32) (v values) {
	at := max(float32(j)-columns, 0)
	low := int(at)
	part := at - float32(low)
	if v = c[low]; part > 0 {
		for m, high := range &c[low+1] {
			v[m] += part * (high - v[m])
		}
	}
	return v
}

// row is the expected cost of the rest of a job with some work left.
type row struct {
	none, onDemand, spot     costs // by what it holds, if it makes the best move
	wait, onDemandOn, spotOn costs // if it goes on as it is for a step
}

func newRow(n int) *row {
	return &row{make(costs, n), make(costs, n), make(costs, n), make(costs, n), make(costs, n), make(costs, n)}
}

var Hop = true

// solve fills in a table, from the end of the work backward.
func solve(s *plan.Stance, c *chain, notice unit.Duration) *table {
	t := newTable(s)
	var (
		working, waiting, booting, changing = c.over(t.work), c.over(t.room), c.over(s.Boot), c.over(changeover(s))
		price, step, width                  = float32(c.share), float32(t.work), float32(t.room)
		boot, restore, leave                = float32(s.Boot), float32(s.Restore), float32(s.Save + s.Stake/2)
		drag                                = t.drag(s, c, notice)
		last, r                             = newRow(t.columns), newRow(t.columns)
		ahead, spotAhead                    = make(costs, t.columns), make(costs, t.columns)
	)
	for i := range t.rows {
		for j := range t.columns {
			r.onDemandOn[j] = working.expect(&last.onDemand[j], &last.onDemand[j])
			ahead[j] = working.expect(&last.spot[j], &last.none[j])
			for m := range state(states) {
				r.onDemandOn[j][m] += step
				if m < firstUp {
					continue
				}
				if j == 0 {
					r.spotOn[j][m] = r.onDemandOn[j][m] + boot + restore
				} else {
					lost := step * drag[j][m]
					at := max(float32(j)-lost/width, 0)
					low := int(at)
					v := ahead[low][m]
					if part := at - float32(low); part > 0 {
						v += part * (ahead[low+1][m] - v)
					}
					r.spotOn[j][m] = v + price*(step+lost)
				}
			}
			part := min(boot/step, 1)
			var stays values
			for m := range state(states) {
				spotAhead[j][m] = r.spotOn[j][m] + part*(last.spotOn[j][m]-r.spotOn[j][m]) + leave*(1+price) + restore*price
				stays[m] = r.onDemandOn[j][m] + part*(last.onDemandOn[j][m]-r.onDemandOn[j][m])
			}
			if j > 0 {
				r.wait[j] = waiting.expect(&r.none[j-1], &r.none[j-1])
			}
			d := boot + restore
			toOnDemand := r.onDemandOn.before(j, d/width)
			if j == 0 {
				for m := range states {
					r.wait[0][m] = toOnDemand[m] + d + 1
				}
			}
			lasts, dies := r.spotOn.before(j, d/width), r.none.before(j, max(d/width, 1))
			toSpot := changing.expect(&lasts, &dies)
			lasts = spotAhead.before(j, (leave+restore)/width)
			moved := booting.expect(&lasts, &stays)
			released := r.wait.before(j, leave/width)
			back := r.onDemandOn.before(j, (leave+restore)/width)
			for m := range state(states) {
				var best moves
				up := m >= firstUp && j > 0
				none, onDemand, spot := r.wait[j][m], r.onDemandOn[j][m], r.spotOn[j][m]
				if v := toOnDemand[m] + d; v < none {
					none, best = v, launchOnDemand
				}
				if v := toSpot[m] + price*d; up && v < none {
					none, best = v, launchSpot
				}
				if v := released[m] + leave; v < onDemand {
					onDemand, best = v, best|release
				}
				if v := moved[m] + part*step + boot*price; up && v < onDemand {
					onDemand, best = v, best&^release|moveToSpot
				}
				if v := back[m] + d + leave*(1+price); Hop && up && v < spot {
					spot, best = v, best|moveToOnDemand
				}
				r.none[j][m], r.onDemand[j][m], r.spot[j][m] = none, onDemand, spot
				t.moves[i*t.columns+j][m] = best
			}
		}
		last, r = r, last
	}
	return t
}

// drag returns, by column, the time that saves and lost work add to each unit of work on spot machines.
func (t *table) drag(s *plan.Stance, c *chain, notice unit.Duration) costs {
	drag, save := make(costs, t.columns), float64(s.Save)
	for m := firstUp; m < states; m++ {
		hazard, risk := c.hazard(m), c.risk(m, s.Stake)
		for j := range drag {
			// The guard forces a save before the unsaved work outgrows the room.
			between := (float64(j)-0.5)*float64(t.room) + save
			switch {
			case s.Stake > 0:
				drag[j][m] = float32(min(math.Expm1(risk)/risk-1, 100))
			case s.Save == 0 || j == 0:
			case s.Save <= notice:
				drag[j][m] = float32(save/between + hazard*save)
			default:
				between = min(between, math.Sqrt(2*save/hazard))
				drag[j][m] = float32(save/between + hazard*(between+save)/2)
			}
		}
	}
	return drag
}
