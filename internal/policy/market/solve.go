package market

import (
	"math"

	"charter/internal/plan"
	"charter/internal/unit"
)

// impatience is a small price on waiting, as a share of that on demand, so that a job does not wait for nothing.
const impatience = 0.002

// solver fills in a table by dynamic programming, from the end of the work backward. Its times are in
// milliseconds, and so are its costs: those of the job's fleet on demand.
type solver struct {
	*table
	price                float32 // of spot machines
	boot, stop, restore  float32 // stop is what it takes to leave a machine: a save, or the work that is lost
	working, waiting     *odds   // for a step of each
	booting, changing    *odds   // for a boot, and with a restore
	drag                 costs   // by column: the time that saves and lost work add to each unit of work on spot
	previous, row        *row    // previous has one step less of work left
	afterSpot, afterBoot costs   // of this row: on spot, once a step of work is done, and a boot's worth
}

// row is the expected cost of the rest of a job that has some amount of work left.
type row struct {
	none, onDemand, spot costs // by what it holds, if it makes the best moves
	wait, stay           costs // if it first keeps none for a step, or its on-demand machines
}

// costs has a figure for each column and state.
type costs []values

// back returns the costs some way before column j.
func (c costs) back(j int, columns float32) values {
	at := max(float32(j)-columns, 0)
	return c[int(at)].toward(&c[min(int(at)+1, j)], at-float32(int(at)))
}

func solve(s *plan.Stance, c *chain) *table {
	t := newTable(s)
	line := func() costs { return make(costs, t.columns) }
	v := solver{
		table: t, price: float32(c.share),
		boot: float32(s.Boot), stop: float32(s.Save + s.Stake/2), restore: float32(s.Restore),
		working: c.over(t.workStep), waiting: c.over(t.roomStep), booting: c.over(s.Boot), changing: c.over(changeover(s)),
		drag: line(), afterSpot: line(), afterBoot: line(),
		previous: &row{line(), line(), line(), line(), line()},
		row:      &row{line(), line(), line(), line(), line()},
	}
	for j := 1; j < t.columns; j++ {
		for m := firstUp; m < states; m++ {
			v.drag[j][m] = float32(drag(s, c, m, t.roomStep.Times(j)-t.roomStep/2))
		}
	}
	for i := range t.rows {
		for j := range t.columns {
			v.work(j)
			cell := &t.cells[i*t.columns+j]
			v.chooseWithNone(j, cell)
			v.chooseOnDemand(j, cell)
		}
		v.previous, v.row = v.row, v.previous
	}
	return t
}

// columnsIn returns how much room a time takes.
func (v *solver) columnsIn(time float32) float32 { return time / float32(v.roomStep) }

// work finds the costs of a step of work on each kind of machine.
func (v *solver) work(j int) {
	r, step := v.row, float32(v.workStep)
	r.stay[j] = v.working.expect(&v.previous.onDemand[j], &v.previous.onDemand[j]).plus(step)
	v.afterSpot[j] = v.working.expect(&v.previous.spot[j], &v.previous.none[j])
	if j == 0 {
		r.spot[0] = r.stay[0].plus(v.boot + v.restore)
		return
	}
	for m := firstUp; m < states; m++ {
		lost := step * v.drag[j][m]
		at := max(float32(j)-v.columnsIn(lost), 0)
		low, high := v.afterSpot[int(at)][m], v.afterSpot[min(int(at)+1, j)][m]
		r.spot[j][m] = low + (at-float32(int(at)))*(high-low) + v.price*(step+lost)
	}
}

// chooseWithNone weighs waiting against a launch of each kind.
func (v *solver) chooseWithNone(j int, cell *[states]moves) {
	r, d := v.row, v.boot+v.restore
	onDemand := r.stay.back(j, v.columnsIn(d)).plus(d)
	if j == 0 {
		r.wait[0] = onDemand.plus(float32(v.roomStep)) // anything dearer would do
	} else {
		r.wait[j] = v.waiting.expect(&r.none[j-1], &r.none[j-1]).plus(impatience * float32(v.roomStep))
	}
	lasts, dies := r.spot.back(j, v.columnsIn(d)), r.none.back(max(j-1, 0), max(v.columnsIn(d)-1, 0))
	spot := v.changing.expect(&lasts, &dies).plus(v.price * d)
	for m := range state(states) {
		least := r.wait[j][m]
		if onDemand[m] < least {
			least, cell[m] = onDemand[m], launchOnDemand
		}
		if m >= firstUp && j > 0 && spot[m] < least {
			least, cell[m] = spot[m], launchSpot
		}
		r.none[j][m] = least
	}
}

// chooseOnDemand weighs staying on demand against stopping to wait, and against working on while spot machines
// boot. If they are reclaimed first, that costs no time.
func (v *solver) chooseOnDemand(j int, cell *[states]moves) {
	r, part := v.row, v.boot/float32(v.workStep)
	wait := r.wait.back(j, v.columnsIn(v.stop)).plus(v.stop)
	v.afterBoot[j] = r.spot[j].toward(&v.previous.spot[j], part)
	lasts := v.afterBoot.back(j, v.columnsIn(v.stop+v.restore)).plus(v.stop + v.price*(v.stop+v.restore))
	dies := r.stay[j].toward(&v.previous.stay[j], part)
	spot := v.booting.expect(&lasts, &dies).plus((1 + v.price) * v.boot)
	for m := range state(states) {
		least, move := r.stay[j][m], moves(0)
		if wait[m] < least {
			least, move = wait[m], release
		}
		if m >= firstUp && j > 0 && spot[m] < least {
			least, move = spot[m], moveToSpot
		}
		r.onDemand[j][m], cell[m] = least, cell[m]|move
	}
}

// drag returns the time that saves and lost work add to each unit of work on spot machines.
func drag(s *plan.Stance, c *chain, m state, room unit.Duration) float64 {
	if s.Stake > 0 {
		const hopeless = 100
		risk := c.risk(m, s.Stake)
		return min(math.Expm1(risk)/risk-1, hopeless)
	}
	if s.Save == 0 {
		return 0
	}
	save, hazard := float64(s.Save), c.hazard(m)
	between := float64(room) + save // the guard forces a save before unsaved work outgrows the room
	if s.Save <= c.notice {
		return save/between + hazard*save
	}
	between = min(between, math.Sqrt(2*save/hazard)) // Young's interval
	return save/between + hazard*(between+save)/2
}
