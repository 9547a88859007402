package place_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"charter/internal/book"
	"charter/internal/job"
	"charter/internal/place"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// filler books random jobs, each in a plain fit.
type filler struct {
	*book.Book
	*rand.Rand
	last job.ID
}

func newFiller(tb testing.TB, pool string, seed uint64) *filler {
	tb.Helper()
	s, err := site.Parse("site.yaml", []byte("pools: {p: {"+pool+"}}"), site.Options{Simulated: true})
	if err != nil {
		tb.Fatal(err)
	}
	// Maintenance splits an exclusive pool into groups.
	layout := plan.NewLayout(s, func(host int) (bool, []unit.Span) {
		if len(s.Hosts) < 10 && host%3 == 0 {
			return true, []unit.Span{{Start: 20, End: 30}}
		}
		return true, nil
	})
	return &filler{Book: book.New(layout, nil), Rand: rand.New(rand.NewPCG(seed, 0))}
}

func (f *filler) request(step job.Step, from unit.Time) *plan.Lease {
	spec := &job.Spec{Kind: job.Deadline, Steps: []job.Step{step}}
	return plan.NewLease(f.Room.Site, f.last+1, spec, unit.Span{Start: from, End: unit.Never})
}

func (f *filler) book(tb testing.TB, r *plan.Lease) []*plan.Segment {
	tb.Helper()
	d := plan.NewDraft(&f.Room, 0, plan.InlineEffort)
	if !place.Job(d, r, place.Whole) {
		if d = plan.NewDraft(&f.Room, 0, plan.SearchEffort); !place.Job(d, r, place.Whole) {
			tb.Fatalf("no room for %+v", r.Spec.Steps[0])
		}
	}
	f.last++
	f.Open(&job.Job{ID: f.last, Spec: r.Spec, Progress: make([]job.Progress, 1)}, unit.Never)
	if err := f.Commit(0, d.Change); err != nil {
		tb.Fatalf("the fit of %+v is rejected: %v", r.Spec.Steps[0], err)
	}
	return d.Change.Add
}

// naiveStart tries every moment in turn.
func (f *filler) naiveStart(step *job.Step, from unit.Time) unit.Time {
	for at := from; ; at++ {
		nodes := 0
		for g := range f.Room.Groups {
			group := &f.Room.Groups[g]
			nodes += min(group.Count, f.Room.Free[g].Free(at.For(step.Limit)).Holds(group.Takes(step.Need, 1)))
		}
		if nodes >= step.Nodes {
			return at
		}
	}
}

func TestFitsAreValidAndALoneTaskGetsTheEarliestSlot(t *testing.T) {
	for seed := range uint64(60) {
		f := newFiller(t, fmt.Sprintf("hosts: 6, cpus: 4, memory: 4GiB, exclusive: %t", seed%2 == 0), seed)
		for range 40 {
			need := unit.Resources{CPUs: unit.CPU * unit.CPUs(1+f.IntN(4)), Memory: unit.GiB * unit.Bytes(f.IntN(5))}
			step, from := job.Step{Nodes: 1 + f.IntN(6), Need: need, Limit: unit.Duration(1 + f.IntN(15))}, unit.Time(f.IntN(100))
			if f.IntN(5) == 0 {
				step.Array = &job.Array{Runs: []job.Run{{Count: 2 + f.IntN(30), Stride: 1}}, Throttle: f.IntN(4)}
			}
			want := f.naiveStart(&step, from)
			if got := f.book(t, f.request(step, from))[0].Span.Start; got != want {
				t.Fatalf("seed %d: %+v from %d starts at %d, and fits at %d", seed, step, from, got, want)
			}
		}
	}
}

func TestAMillionTasksTakeAFewSegments(t *testing.T) {
	f := newFiller(t, "hosts: 100, cpus: 8", 1)
	step := job.Step{Nodes: 1, Need: unit.Resources{CPUs: unit.CPU}, Limit: unit.Minute}
	step.Array = &job.Array{Runs: []job.Run{{Count: 1_000_000, Stride: 1}}}
	segments := f.book(t, f.request(step, 0))
	if end := plan.End(segments); len(segments) > 300 || end != unit.Time(1250*unit.Minute) {
		t.Errorf("%d segments end at %d", len(segments), end)
	}
}

// BenchmarkPlainFit sets the p99 of a fit among 100,000 bookings on 10,000 hosts beside that among 1,000.
func BenchmarkPlainFit(b *testing.B) {
	for _, exclusive := range []bool{true, false} {
		b.Run(fmt.Sprint("exclusive=", exclusive), func(b *testing.B) {
			few, many := newFitTimer(b, exclusive, 1_000), newFitTimer(b, exclusive, 100_000)
			for b.Loop() {
				few.time(b)
				many.time(b)
			}
			b.ReportMetric(few.p99(), "p99-µs/1k")
			b.ReportMetric(many.p99(), "p99-µs/100k")
			b.ReportMetric(many.p99()/few.p99(), "ratio")
		})
	}
}

type fitTimer struct {
	*filler
	times []time.Duration
}

func newFitTimer(b *testing.B, exclusive bool, bookings int) *fitTimer {
	b.Helper()
	f := &fitTimer{filler: newFiller(b, fmt.Sprintf("hosts: 10000, cpus: 16, memory: 64GiB, exclusive: %t", exclusive), 1)}
	for range bookings {
		f.book(b, f.draw(exclusive))
	}
	return f
}

// draw returns a task of up to 12 hours that may start at once. 1,000 of them fill an exclusive pool several times.
func (f *fitTimer) draw(exclusive bool) *plan.Lease {
	step := job.Step{Nodes: 1 << f.IntN(3), Limit: unit.Minute + unit.Duration(f.Int64N(int64(12*unit.Hour)))}
	if step.Need = (unit.Resources{CPUs: unit.CPU << f.IntN(5), Memory: unit.GiB << f.IntN(7)}); exclusive {
		step.Nodes = 1 << f.IntN(10)
	}
	return f.request(step, 0)
}

func (f *fitTimer) time(b *testing.B) {
	b.Helper()
	r := f.draw(f.Room.Site.Pools[0].Exclusive)
	start := time.Now()
	if !place.Job(plan.NewDraft(&f.Room, 0, plan.InlineEffort), r, place.Whole) {
		b.Fatal("no fit")
	}
	f.times = append(f.times, time.Since(start))
}

func (f *fitTimer) p99() float64 {
	slices.Sort(f.times)
	return float64(f.times[len(f.times)*99/100]) / float64(time.Microsecond)
}
