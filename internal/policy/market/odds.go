package market

import "charter/internal/unit"

// values has a figure for each state.
type values [states]float32

func (v values) plus(x float32) values {
	for m := range v {
		v[m] += x
	}
	return v
}

// toward returns the values part of the way to some others.
func (v values) toward(w *values, part float32) values {
	for m := range v {
		v[m] += part * (w[m] - v[m])
	}
	return v
}

// odds are the chances of what a market does in some time.
type odds struct {
	same, older values // the spell lasts, in its class of age or the next
	ends        []end
}

type end struct {
	from, to state
	chance   float32
}

// over returns the odds for a time. They keep the mean length of spells, if that time is short beside it.
func (c *chain) over(d unit.Duration) *odds {
	o := &odds{}
	for m := range state(states) {
		exits := c.endings(m) + c.aged[m]
		scale := min(float64(d)/c.spent[m], 1/exits)
		o.same[m], o.older[m] = float32(1-exits*scale), float32(c.aged[m]*scale)
		for to, n := range c.ended[m] {
			if n > 0 {
				o.ends = append(o.ends, end{m, state(to), float32(n * scale)})
			}
		}
	}
	return o
}

// expect returns, for each state now, the mean of one value if the spell lasts and of another if it ends.
func (o *odds) expect(lasts, ends *values) (mean values) {
	for m := range states - 1 {
		mean[m] = o.same[m]*lasts[m] + o.older[m]*lasts[m+1]
	}
	mean[states-1] = o.same[states-1] * lasts[states-1]
	for _, e := range o.ends {
		mean[e.from] += e.chance * ends[e.to]
	}
	return mean
}
