package fleet

import (
	"cmp"
	"slices"

	"charter/internal/calendar"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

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
	paid  unit.Duration // for its span
	free  skyline
}

func (m *machine) blank() bool { return m.span == unit.Span{} }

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

// board is a sketch and the room that it leaves. It is cleared for each pass, and keeps its memory.
type board struct {
	*problem
	sketch
	view   view
	draft  plan.Draft          // own hosts
	quotas []calendar.Calendar // by cloud
	spare  []unit.Resources    // by cloud: the quota that is never taken, less that of each machine
	lanes  map[int]skyline     // by step, for those with a throttle
	ends   []unit.Time         // by step
	nodes  []node              // that places are cut from

	picker
}

var oneLane = unit.Resources{CPUs: 1}

func newBoard(p *problem, v view) *board {
	return &board{
		problem: p, view: v, quotas: make([]calendar.Calendar, len(p.Room.Quotas)),
		spare: make([]unit.Resources, len(p.Room.Quotas)), lanes: map[int]skyline{}, ends: make([]unit.Time, len(p.steps)),
	}
}

// clear leaves only what no plan can change: the live machines, and the slots that have begun.
func (b *board) clear() {
	const unbounded = 1 << 60
	b.machines, b.blocks, b.nodes, b.cursors = b.machines[:0], b.blocks[:0], b.nodes[:0], cursors{}
	b.draft.Renew(b.Room, b.Now, unbounded)
	clear(b.ends)
	for c := range b.quotas {
		b.Room.Quotas[c].ForkOver(&b.quotas[c])
		b.spare[c] = b.quotas[c].Free(unit.Span{Start: b.Now, End: unit.Never})
	}
	for _, r := range b.Live {
		m := &b.machines[b.add(b.model(r.Offering))]
		m.span, m.ready = unit.Span{Start: r.Span.Start, End: max(b.Now, r.Keep, r.Span.Start+1)}, r.Ready
	}
	for _, i := range b.waiting {
		if step := &b.steps[i]; step.AtOnce() < b.Work[i].Tasks+b.begun[i] {
			b.lanes[i] = b.lanes[i].renew(oneLane.Times(step.AtOnce()))
		}
	}
	for _, s := range b.Fixed {
		b.fix(s)
	}
	for i := range b.machines {
		m := &b.machines[i]
		m.until, m.paid = b.Now, m.Tariff.Paid(m.span.Length())
		b.hold(m, m.span.End)
		b.spare[m.Cloud] = b.spare[m.Cloud].Minus(site.QuotaFor(m.Size))
	}
}

func (b *board) fix(s *plan.Segment) {
	span := unit.Span{Start: b.Now, End: s.Span.End}
	if pace := b.pace(s.Step); b.view == asExpected && pace < 1 && span.End > b.Now {
		// One that has outlasted its pace is still expected to beat its limit.
		due := s.Span.Start.Add(scale(s.Span.Length(), pace))
		span.End = max(due, b.Now.Add(scale(span.Length(), pace/2)))
	}
	b.ends[s.Step] = max(b.ends[s.Step], span.End)
	b.toil += tryToil
	b.takeLanes(s.Step, span, s.Width)
	for _, share := range s.Place {
		if i, found := b.live[share.Rental]; found {
			m := &b.machines[i]
			m.span.End = max(m.span.End, span.End.Add(m.Stop))
			if span.End > span.Start {
				m.free = m.free.take(span, b.steps[s.Step].Need.Times(s.Width), b.crumb)
			}
		}
	}
}

func scale(d unit.Duration, by float64) unit.Duration {
	return unit.Duration(min(float64(d)*by, float64(unit.Never)))
}

func (b *board) takeLanes(step int, span unit.Span, width int) {
	if lanes := b.lanes[step]; lanes != nil && span.End > span.Start {
		b.lanes[step] = lanes.take(span, oneLane.Times(width), oneLane)
	}
}

// add puts a blank machine on the board, and returns its index.
func (b *board) add(of *model) int {
	i := len(b.machines)
	b.machines = slices.Grow(b.machines, 1)[:i+1]
	b.machines[i] = machine{model: of, ready: of.soonest, free: b.machines[i].free.renew(of.Size)}
	return i
}

// hold makes a machine keep its quota until a time, be that sooner or later than it did.
func (b *board) hold(m *machine, until unit.Time) {
	if need := site.QuotaFor(m.Size); until > m.until {
		b.quotas[m.Cloud].Take(unit.Span{Start: m.until, End: until}, need)
	} else if until < m.until {
		b.quotas[m.Cloud].Give(unit.Span{Start: until, End: m.until}, need)
	}
	m.until = until
}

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

// readyAt returns when a step may start, once all that it waits for is on the board.
func (b *board) readyAt(step int) unit.Time {
	at := max(b.opens, b.Work[step].Opens)
	for _, parent := range b.steps[step].After {
		at = max(at, b.ends[parent])
	}
	return at
}

// put books a block that fits.
func (b *board) put(k block) {
	span, need := k.span(), b.steps[k.step].Need
	b.nodes, b.toil = append(b.nodes, k.place...), b.toil+putToil*len(k.place)
	k.place = b.nodes[len(b.nodes)-len(k.place):]
	b.blocks, b.ends[k.step] = append(b.blocks, k), max(b.ends[k.step], span.End)
	b.takeLanes(k.step, span, k.width)
	if !k.rented() {
		b.toil += 2 * putToil
		b.draft.Take(b.segment(&k, nil), need)
		return
	}
	for _, n := range k.place {
		m := &b.machines[n.index]
		m.free = m.free.take(span, need.Times(k.width), b.crumb)
		life := m.life(span)
		if life == m.span {
			continue
		}
		for _, more := range m.lacks(span) {
			b.quotas[m.Cloud].Take(more, site.QuotaFor(m.Size))
		}
		if m.blank() {
			b.spare[m.Cloud] = b.spare[m.Cloud].Minus(site.QuotaFor(m.Size))
		}
		if m.blank() || span.Start < m.ready {
			m.ready = span.Start
		}
		m.span, m.until, m.paid = life, max(m.until, life.End), m.Tariff.Paid(life.Length())
	}
}

// totals is what a board comes to.
type totals struct {
	plan.Outlook
	held unit.Money
}

func (b *board) totals() totals {
	t := totals{Outlook: plan.Outlook{Finish: max(b.Now, slices.Max(b.ends))}}
	add := func(sum *unit.Money, more unit.Money) { *sum = min(*sum+more, unit.Money(unit.Never)) }
	for i := range b.machines {
		m := &b.machines[i]
		cost := m.Tariff.Bill(m.span.Length())
		add(&t.Cost, cost)
		if i < len(b.Live) && b.Live[i].Funded > m.paid {
			cost = m.Tariff.Bill(b.Live[i].Funded)
		}
		add(&t.held, cost)
	}
	return t
}

// plan returns the sketch as a plan. New rentals are numbered in order of launch.
func (b *board) plan() plan.Plan {
	out := plan.Plan{Rentals: make([]*plan.Rental, len(b.machines)), Segments: make([]*plan.Segment, len(b.blocks))}
	for i := range b.machines {
		m := &b.machines[i]
		if i < len(b.Live) {
			out.Rentals[i] = new(*b.Live[i])
		} else {
			out.Rentals[i] = m.Rent(b.Job, 0, m.span.Start)
		}
		out.Rentals[i].Span.End = m.span.End
	}
	byIndex, fresh := slices.Clone(out.Rentals), out.Rentals[len(b.Live):]
	slices.SortStableFunc(fresh, func(x, y *plan.Rental) int { return cmp.Compare(x.Span.Start, y.Span.Start) })
	for i, r := range fresh {
		r.Number = b.NextNumber + i
	}
	for i := range b.blocks {
		out.Segments[i] = b.segment(&b.blocks[i], byIndex)
	}
	return out
}

func (b *board) segment(k *block, rentals []*plan.Rental) *plan.Segment {
	s := &plan.Segment{Job: b.Job, Step: k.step, Place: make(plan.Place, len(k.place)), Span: k.span(), Width: k.width, Rounds: k.rounds}
	s.From = b.from(k.step)
	for i, n := range k.place {
		if k.rented() {
			s.Place[i] = plan.Share{Rental: rentals[n.index].Number, Nodes: 1}
		} else {
			s.Place[i] = plan.Share{Group: b.Room.Groups[n.index].Name, Nodes: n.hosts}
		}
	}
	return s
}
