package calendar

import (
	"math/rand/v2"
	"slices"
	"testing"

	"charter/internal/unit"
)

// naive is the reference: free capacity at every tick.
type naive []unit.Resources

const ticks = 700

func (n naive) take(span unit.Span, amount unit.Resources) {
	for t := span.Start; t < span.End; t++ {
		n[t] = n[t].Minus(amount)
	}
}

func (n naive) free(span unit.Span) unit.Resources {
	least := n[min(span.Start, ticks)]
	for t := span.Start; t < min(span.End, ticks); t++ {
		least = least.Min(n[t])
	}
	return least
}

func (n naive) earliest(need unit.Resources, length unit.Duration, from, latest unit.Time) unit.Time {
	for t := from; t <= min(latest, ticks); t++ {
		if n.free(t.For(length)).Covers(need) {
			return t
		}
	}
	return unit.Never
}

func (n naive) until(need unit.Resources, span unit.Span) unit.Time {
	t := span.Start
	for t < span.End && n[t].Covers(need) {
		t++
	}
	return t
}

type booking struct {
	span   unit.Span
	amount unit.Resources
}

// pair is a calendar and its reference.
type pair struct {
	Calendar
	want     naive
	bookings []booking
}

func newPair(capacity unit.Resources) *pair {
	return &pair{Calendar: New(capacity), want: slices.Repeat(naive{capacity}, ticks+1)}
}

func randomAmount(r *rand.Rand, most int64) unit.Resources {
	return unit.Resources{CPUs: unit.CPUs(r.Int64N(most)), Memory: unit.Bytes(r.Int64N(most)), GPUs: r.Int64N(most) / 2}
}

func randomSpan(r *rand.Rand) unit.Span {
	length := 1 + r.Int64N(1<<r.IntN(7))
	return unit.Time(r.Int64N(ticks - length)).For(unit.Duration(length))
}

func (p *pair) mutate(r *rand.Rand, grow bool) {
	if len(p.bookings) == 0 || (r.IntN(5) > 0) == grow {
		b := booking{randomSpan(r), randomAmount(r, 4)}
		p.bookings = append(p.bookings, b)
		p.Take(b.span, b.amount)
		p.want.take(b.span, b.amount)
		return
	}
	i := r.IntN(len(p.bookings))
	b := p.bookings[i]
	p.bookings = slices.Delete(p.bookings, i, i+1)
	p.Give(b.span, b.amount)
	p.want.take(b.span, unit.Resources{}.Minus(b.amount))
}

func (p *pair) compare(t *testing.T, r *rand.Rand) {
	t.Helper()
	span, need := randomSpan(r), randomAmount(r, 18)
	if got, want := p.Free(span), p.want.free(span); got != want {
		t.Fatalf("Free(%v) = %#v, want %#v", span, got, want)
	}
	if got, want := p.Until(need, span), p.want.until(need, span); got != want {
		t.Fatalf("Until(%#v, %v) = %d, want %d", need, span, got, want)
	}
	for _, latest := range []unit.Time{span.End, unit.Never - 1} {
		got := p.Earliest(need, span.Length(), span.Start, latest)
		if want := p.want.earliest(need, span.Length(), span.Start, latest); got != want {
			t.Fatalf("Earliest(%#v, %v, latest %d) = %d, want %d", need, span, latest, got, want)
		}
	}
}

func TestAgreesWithNaiveCalendar(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		p := newPair(unit.Resources{CPUs: 16, Memory: 16, GPUs: 8})
		for i := range 1600 {
			p.mutate(r, i < 700)
			p.compare(t, r)
		}
	}
}

func TestSnapshotAndOriginalDoNotSeeEachOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pairs := []*pair{newPair(unit.Resources{CPUs: 16, Memory: 16, GPUs: 8})}
	for i := range 4000 {
		p := pairs[r.IntN(len(pairs))]
		if i%500 == 499 {
			pairs = append(pairs, &pair{p.Snapshot(), slices.Clone(p.want), slices.Clone(p.bookings)})
		}
		p.mutate(r, len(p.bookings) < 300)
		pairs[r.IntN(len(pairs))].compare(t, r)
	}
}

// Field report OAR3 104: jobs held one second too many.
func TestBackToBackBookingsFit(t *testing.T) {
	all := unit.Resources{CPUs: 1}
	c := New(all)
	c.Take(unit.Span{Start: 0, End: 10}, all)
	c.Take(unit.Span{Start: 20, End: 30}, all)
	if got := c.Earliest(all, 10, 0, unit.Never); got != 10 {
		t.Errorf("10 ticks fit from %d, want 10", got)
	}
	if got := c.Earliest(all, 11, 0, unit.Never); got != 30 {
		t.Errorf("11 ticks fit from %d, want 30", got)
	}
}

func TestSoonFindsRoomWheneverThereIsAnyAndNearTheEndOfACrowd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	c := New(unit.Resources{CPUs: 100})
	var missed int
	for range 6000 {
		need, length := unit.Resources{CPUs: unit.CPUs(1 + random.IntN(60))}, unit.Duration(1+random.IntN(1000))
		earliest := c.Earliest(need, length, 0, unit.Never)
		if got := c.Soon(need, length, 0, earliest); got != earliest {
			t.Fatalf("the only room in time is at %d, and Soon gives %d", earliest, got)
		}
		start := c.Soon(need, length, 0, unit.Never)
		if start < earliest || !c.Free(start.For(length)).Covers(need) {
			t.Fatalf("there is no room at %d", start)
		}
		if start > earliest {
			missed++
		}
		c.Take(start.For(length), need)
	}
	// 6000 bookings of 30.5 CPUs for 500.5 ticks fill 100 CPUs for 916,000 ticks.
	if end := c.Earliest(unit.Resources{CPUs: 100}, 1e6, 0, unit.Never); missed == 0 || end > 1_050_000 {
		t.Errorf("%d holes were missed, and the bookings end at %d", missed, end)
	}
}
