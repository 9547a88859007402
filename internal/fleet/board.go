package fleet

import (
	"slices"

	"charter/internal/calendar"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// board is a sketch and the room that it leaves. It is cleared for each pass, and keeps its memory.
type board struct {
	*problem
	sketch
	view   view
	tempo  float64             // bids count billing units as if tasks took this share of their slots
	draft  plan.Draft          // own hosts
	quotas []calendar.Calendar // by cloud
	spare  []unit.Resources    // by cloud: the quota that is never taken, less that of each machine
	lanes  map[int]skyline     // by step, for those with a throttle
	ends   []unit.Time         // by step
	nodes  []node              // that places are cut from

	picker
}

var oneLane = plan.Lanes(1)

func newBoard(p *problem, v view) *board {
	return &board{
		problem: p, view: v, quotas: make([]calendar.Calendar, len(p.Room.Quotas)),
		spare: make([]unit.Resources, len(p.Room.Quotas)), lanes: map[int]skyline{}, ends: make([]unit.Time, len(p.steps)),
	}
}

// clear leaves only what no plan can change: the live machines, and the slots that have begun.
func (b *board) clear(tempo float64) {
	const unbounded = 1 << 60
	b.machines, b.blocks, b.nodes, b.cursors = b.machines[:0], b.blocks[:0], b.nodes[:0], cursors{}
	b.draft.Renew(b.Room, b.Now, unbounded)
	b.tempo = tempo
	clear(b.ends)
	for c := range b.quotas {
		b.Room.Quotas[c].ForkOver(&b.quotas[c])
		b.spare[c] = b.quotas[c].Free(unit.Span{Start: b.Now, End: unit.Never})
	}
	for _, r := range b.Live {
		m := &b.machines[b.add(b.model(r.Offering))]
		m.span, m.ready = unit.Span{Start: r.Span.Start, End: max(b.Now, r.Keep, r.Span.Start+1)}, r.Ready // never blank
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
		m.until, m.paid = b.Now, b.paidFor(m, m.span)
		b.hold(m, m.span.End)
		b.spare[m.Cloud] = b.spare[m.Cloud].Minus(site.QuotaFor(m.Size))
	}
}

func (b *board) fix(s *plan.Segment) {
	span := unit.Span{Start: b.Now, End: s.Span.End}
	if b.view == asExpected {
		span.End = b.likelyEnd(s)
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

// paidFor returns how long a machine with a life could live at no more cost, at the board's tempo.
func (b *board) paidFor(m *machine, life unit.Span) unit.Duration {
	if b.tempo == 1 {
		return m.Tariff.Paid(life.Length())
	}
	sure := max(b.Now.Sub(life.Start), m.Boot) // no task can shorten it
	paid := m.Tariff.Paid(sure + scale(life.Length()-sure, b.tempo))
	return sure + scale(paid-sure, 1/b.tempo)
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
		m.span, m.until, m.paid = life, max(m.until, life.End), b.paidFor(m, life)
	}
}
