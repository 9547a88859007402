// Package queue orders best-effort work, and decides which of it starts.
//
// Steps that need the same hosts stand in one line. When the first of a line is too wide for what is
// idle, so are the rest, and a round costs as much as there are lines, however long they are.
package queue

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/btree"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// Queue is the best-effort steps that have a task ready to start.
type Queue struct {
	layout *plan.Layout
	policy plan.Queue

	byShape   map[shape]*line
	lines     []*line               // those that are not empty, in the order of their first entries
	young     *btree.BTreeG[*Entry] // the entries that have not yet aged, longest waiting first
	era       uint64                // ends when room comes free or a head changes; until then, what did not fit still does not
	nextAging unit.Time             // nothing ages before it
	spare     *round                // that has ended, for use again
}

// Entry is a step's place in the queue. Its zero value is out of the queue.
type Entry struct {
	Job   job.ID
	Index int // of the step
	Step  *job.Step
	Costs *plan.Costs
	From  unit.Duration // the work that its next task has behind it

	line   *line
	length unit.Duration // of a slot in which that task can finish
	least  unit.Duration // of the shortest in which it is worth starting
	rank   float64
	since  unit.Time
	aged   bool
}

// shape is all that decides where a task fits, but for its length.
type shape struct {
	pool, gpuType, seenBy string
	tied                  bool
	nodes                 int
	need                  unit.Resources
}

type line struct {
	shape   shape
	cpus    unit.CPUs // in all
	pools   []int     // that could run it
	entries *btree.BTreeG[*Entry]
	first   *Entry

	shortest unit.Duration // no entry needs less
	era      uint64        // in which tooLong was found
	tooLong  unit.Duration // nothing this long or longer fits
}

// worthwhile is how many times its overheads a task must gain to start in a gap that it cannot finish in.
const worthwhile = 10

// spareLines is how many empty lines are kept for use again.
const spareLines = 1024

// New returns an empty queue.
func New(layout *plan.Layout, policy plan.Queue) *Queue {
	young := btree.NewBTreeGOptions(waitedLonger, btree.Options{NoLocks: true})
	return &Queue{layout: layout, policy: policy, byShape: map[shape]*line{}, young: young, nextAging: unit.Never}
}

// SetLayout tells the queue which hosts are now in service.
func (q *Queue) SetLayout(layout *plan.Layout) {
	q.layout = layout
	clear(q.byShape)
	for _, l := range q.lines {
		l.pools, q.byShape[l.shape] = layout.Usable(l.first.Step), l
	}
}

// Queued reports whether e is in a queue.
func (e *Entry) Queued() bool { return e.line != nil }

func waitedLonger(a, b *Entry) bool {
	if a.since != b.since {
		return a.since < b.since
	}
	return a.Job < b.Job || a.Job == b.Job && a.Index < b.Index
}

func before(a, b *Entry) bool {
	switch {
	case a.aged != b.aged:
		return a.aged
	case !a.aged && a.rank != b.rank:
		return a.rank < b.rank
	case a.Job != b.Job:
		return a.Job < b.Job
	}
	return a.Index < b.Index
}

// Empty reports whether nothing waits.
func (q *Queue) Empty() bool { return len(q.lines) == 0 }

// Add puts e in the queue, as having waited since a time.
func (q *Queue) Add(e *Entry, since unit.Time) {
	e.line, e.length, e.since = q.lineOf(e.Step), e.Costs.Length(e.From), since
	if e.least = e.length; e.Costs.Keeps {
		e.least = e.Costs.Least(e.From, worthwhile)
	}
	if e.rank = q.policy.Rank(e.Step); math.IsNaN(e.rank) {
		e.rank = 0 // NaN would leave the entries in no order at all
	}
	q.young.Set(e)
	q.nextAging = min(q.nextAging, since.Add(q.layout.Site.Patience))
	q.enter(e)
}

// Remove takes e out of the queue, if it is in it.
func (q *Queue) Remove(e *Entry) {
	if !e.Queued() {
		return
	}
	q.leave(e)
	if !e.aged {
		q.young.Delete(e)
	}
	if e.line.first == nil && len(q.byShape) > len(q.lines)+spareLines {
		delete(q.byShape, e.line.shape)
	}
	e.line, e.aged = nil, false
}

// age moves to the front whatever has run out of patience.
func (q *Queue) age(now unit.Time) {
	for q.nextAging <= now {
		e, found := q.young.Min()
		if !found {
			q.nextAging = unit.Never
		} else if q.nextAging = e.since.Add(q.layout.Site.Patience); q.nextAging <= now {
			q.leave(e)
			q.young.Delete(e)
			e.aged = true
			q.enter(e)
		}
	}
}

func (q *Queue) lineOf(step *job.Step) *line {
	key := shape{step.Pool, step.GPUType, strings.Join(step.SeenBy, " "), step.Tied, step.Nodes, step.Need}
	l := q.byShape[key]
	if l == nil {
		l = &line{shape: key, cpus: step.Need.CPUs * unit.CPUs(step.Nodes), pools: q.layout.Usable(step)}
		l.entries = btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})
		q.byShape[key] = l
	}
	return l
}

func (q *Queue) enter(e *Entry) {
	e.line.entries.Set(e)
	e.line.shortest = min(e.line.shortest, e.least)
	if e.line.first == nil || before(e, e.line.first) {
		q.setFirst(e.line, e)
	}
}

func (q *Queue) leave(e *Entry) {
	e.line.entries.Delete(e)
	if e == e.line.first {
		next, _ := e.line.entries.Min()
		q.setFirst(e.line, next)
	}
}

// setFirst moves a line to where its new first entry belongs.
func (q *Queue) setFirst(l *line, first *Entry) {
	// With one pool only the first line has a head, and with more any may.
	mayHead := func(i int) {
		if i == 0 || len(q.layout.Pools) > 1 {
			q.era++
		}
	}
	if l.first != nil {
		i := q.position(l.first)
		mayHead(i)
		q.lines = slices.Delete(q.lines, i, i+1)
	}
	if l.first = first; first != nil {
		i := q.position(first)
		mayHead(i)
		q.lines = slices.Insert(q.lines, i, l)
	}
}

// position returns how many lines begin before e.
func (q *Queue) position(e *Entry) int {
	return sort.Search(len(q.lines), func(i int) bool { return !before(q.lines[i].first, e) })
}

// Ahead returns how many steps stand before e and could use one of its pools, counting up to most.
func (q *Queue) Ahead(e *Entry, most int) int {
	n := 0
	for _, l := range q.lines[:q.position(e)] {
		if n < most && slices.ContainsFunc(l.pools, func(p int) bool { return slices.Contains(e.line.pools, p) }) {
			l.entries.Scan(func(other *Entry) bool {
				if !before(other, e) {
					return false
				}
				n++
				return n < most
			})
		}
	}
	return n
}
