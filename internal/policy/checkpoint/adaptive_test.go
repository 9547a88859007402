package checkpoint

import (
	"math"
	"math/rand/v2"
	"testing"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// waste returns the time that a long task spends on saves and on work that is lost.
func waste(s price.Series, policy plan.Checkpoint) unit.Duration {
	task := taskOf(0, 10*unit.Day)
	c := Walk(s, unit.Time(60*unit.Day), policy, task)
	return lost(c) + task.Save.Times(len(c.Saves))
}

// At a steady rate r, work w between saves of length c keeps w / (exp(r x (w + c)) - 1) of each machine.
func TestAtASteadyRateSavesAreAsFarApartAsIsBest(t *testing.T) {
	for _, rate := range []float64{0.02, 0.2, 2, 20} {
		r := runOf(plan.Zone{})
		kept := func(w unit.Duration) float64 { return hours(w) / math.Expm1(rate*hours(w+r.Save)) }
		var most float64
		for w := unit.Second; w < unit.Day; w += unit.Second {
			most = max(most, kept(w))
		}
		at := firstSave(r, func(unit.Time) float64 { return rate })
		if got := kept(at.Sub(0)); got < 0.98*most {
			t.Errorf("at %g an hour, a save after %s keeps %.3f h, and the best %.3f", rate, at.Sub(0), got, most)
		}
	}
}

func TestAdaptiveDoesNotSaveInVain(t *testing.T) {
	for name, change := range map[string]func(*plan.Run){
		"the task ends sooner than a save": func(r *plan.Run) { r.Since, r.Left = minute(-600), 604*unit.Minute },
		"the task is short":                func(r *plan.Run) { r.Left = 20 * unit.Minute },
	} {
		r := runOf(plan.Zone{Series: prices(-1000, 1), Visible: true})
		change(r)
		if at, _ := (Adaptive{}).NextSave(r); at != unit.Never {
			t.Errorf("%s, yet it saves at %d", name, at)
		}
	}
}

func TestAdaptiveSavesSeldomIfASaveFitsInTheNotice(t *testing.T) {
	r := runOf(plan.Zone{Series: prices(-1000, 1), Visible: true, Notice: 2 * unit.Minute})
	r.Save = 30 * unit.Second
	if at, _ := (Adaptive{}).NextSave(r); at != r.Since.Add(8*unit.Hour) {
		t.Errorf("it saves after %v", at.Sub(r.Since))
	}
}

func TestAdaptiveIsCloseToYoungWhereThereIsNothingToLearn(t *testing.T) {
	var adaptive, young unit.Duration
	for seed := range uint64(5) {
		s := memoryless(seed, 4*unit.Hour)
		adaptive, young = adaptive+waste(s, Adaptive{}), young+waste(s, Young{})
	}
	if adaptive > young*11/10 {
		t.Errorf("it wastes %s, and Young's interval %s", adaptive, young)
	}
}

func TestAdaptiveLearnsWhatComesBeforeAReclaim(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	about := func(d unit.Duration) unit.Duration { return d + unit.Duration(random.Int64N(int64(d/8))) }
	// market draws each price, and how long it stands, from the one before.
	market := func(next func(cents int) (int, unit.Duration)) (s price.Series) {
		for at, cents := unit.Time(-60*unit.Day), 1; at < unit.Time(60*unit.Day); {
			var stands unit.Duration
			cents, stands = next(cents)
			s.Points = append(s.Points, price.Point{At: at, Up: true, Price: unit.Money(cents) * cent})
			at = at.Add(stands)
		}
		return s
	}
	for name, s := range map[string]price.Series{
		"age": outages(func() unit.Duration { return about(6 * unit.Hour) }),
		"a price that has stood long": market(func(cents int) (int, unit.Duration) {
			return 1 + (cents+random.IntN(13))%14, about(3 * unit.Hour)
		}),
		"a high price": market(func(cents int) (int, unit.Duration) {
			stands := 1 + unit.Duration(random.ExpFloat64()*float64(unit.Hour))
			switch cents {
			case 9:
				return 12, stands
			case 1:
				return 9, stands
			}
			return 1, 8 * stands
		}),
	} {
		if adaptive, young := waste(s, Adaptive{}), waste(s, Young{}); adaptive > young*6/10 {
			t.Errorf("%s: it wastes %s, and Young's interval %s", name, adaptive, young)
		}
	}
}

func TestAdaptiveLearnsFromSightingsAlone(t *testing.T) {
	// first returns the first save of a machine that is launched after these sightings.
	first := func(sightings ...price.Point) unit.Duration {
		at, _ := Adaptive{}.NextSave(runOf(plan.Zone{Series: prices(-200_000, 1), Sightings: sightings}))
		return at.Sub(0)
	}
	reclaimedAfter := func(life unit.Duration) []price.Point {
		points := outages(func() unit.Duration { return life }).Until(0).Points
		return points[:len(points)/2*2]
	}
	prior := first()
	if prior < 15*unit.Minute || prior > unit.Hour {
		t.Errorf("knowing nothing, it saves after %s", prior)
	}
	if got := first(reclaimedAfter(22 * unit.Minute)...); got > 17*unit.Minute {
		t.Errorf("where machines live 22m, it saves after %s", got)
	}
	if got := first(reclaimedAfter(20 * unit.Hour)...); got < 4*unit.Hour {
		t.Errorf("where machines live 20h, it saves after %s", got)
	}
	if got := first(price.Point{At: unit.Time(-100 * unit.Day), Up: true}); got > 4*prior {
		t.Errorf("one sighting long ago puts a save off from %s to %s", prior, got)
	}
}

func TestAJobsMemoKeepsItsZonesApart(t *testing.T) {
	var memo any
	for range 2 {
		for name, mean := range map[string]unit.Duration{"rough": unit.Hour, "calm": 2 * unit.Day} {
			r := runOf(plan.Zone{Series: memoryless(1, mean), Visible: true})
			r.Zone.Zone = name
			alone, _ := Adaptive{}.NextSave(r)
			var at unit.Time
			r.Memo = memo
			if at, memo = (Adaptive{}).NextSave(r); at != alone {
				t.Errorf("in the %s zone it saves at %d with the memo, and at %d without", name, at, alone)
			}
		}
	}
}

// BenchmarkAdaptive reports what share of the first answer's time a job's other tasks take.
func BenchmarkAdaptive(b *testing.B) {
	r := runOf(plan.Zone{Series: memoryless(1, 4*unit.Hour), Visible: true})
	ask := func(memo any) (took float64) {
		r.Memo = memo
		before := b.Elapsed()
		_, r.Memo = Adaptive{}.NextSave(r)
		return float64(b.Elapsed() - before)
	}
	var first, later float64
	for b.Loop() {
		first += ask(nil)
		later += ask(r.Memo)
	}
	b.ReportMetric(later/first, "later/first")
}
