package fleet

import "charter/internal/unit"

// sketch is a plan in the planner's own terms.
type sketch struct {
	machines []machine // Live's come first, in its order
	blocks   []block
}

// machine is a rental in the making.
type machine struct {
	*model
	span  unit.Span     // empty until a new one has a slot
	ready unit.Time     // for slots, unless it is launched sooner
	until unit.Time     // it holds its quota, which in a replay may be past the end of its span
	paid  unit.Duration // see board.paidFor
	free  skyline
}

func (m *machine) blank() bool { return m.span == unit.Span{} }

// life returns a machine's span once it also has a slot over another.
func (m *machine) life(slot unit.Span) unit.Span {
	life := unit.Span{Start: slot.Start.Add(-m.Boot), End: slot.End.Add(m.Stop)}
	if m.blank() {
		return life
	}
	if slot.Start >= m.ready {
		life.Start = m.span.Start
	}
	life.End = max(life.End, m.span.End)
	return life
}

// lacks returns the spans over which a machine would need more quota for a slot. Either may be empty.
func (m *machine) lacks(slot unit.Span) [2]unit.Span {
	life := m.life(slot)
	if m.blank() {
		return [2]unit.Span{life}
	}
	return [2]unit.Span{{Start: life.Start, End: m.span.Start}, {Start: m.until, End: life.End}}
}

// block is a segment in the making.
type block struct {
	step          int
	place         []node
	start         unit.Time
	length        unit.Duration // of a round
	width, rounds int
}

func (k *block) span() unit.Span { return k.start.For(k.length.Times(k.rounds)) }
func (k *block) slots() int      { return k.width * k.rounds }

// node is a part of a place: some hosts in a group, or, if hosts is zero, a machine.
type node struct{ index, hosts int }

func (k *block) rented() bool { return k.place[0].hosts == 0 }
