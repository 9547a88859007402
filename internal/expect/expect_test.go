package expect

import (
	"math/rand/v2"
	"slices"
	"testing"

	"charter/internal/plan"
	"charter/internal/policy/checkpoint"
	"charter/internal/policy/market"
	"charter/internal/price"
	"charter/internal/unit"
)

const (
	hour, minute = unit.Hour, unit.Minute
	dollar       = unit.Dollar
)

var defaults = plan.Policies{Market: market.Forecast{}, Checkpoint: checkpoint.Young{}}

// spells returns a series at a dollar an hour that is up from a time, and then down and up in turn.
func spells(from unit.Duration, lengths ...unit.Duration) price.Series {
	points := []price.Point{{At: unit.Time(from), Up: true, Price: dollar}}
	for i, length := range lengths {
		points = append(points, price.Point{At: points[i].At.Add(length), Up: !points[i].Up, Price: dollar})
	}
	return price.Series{Points: points}
}

// job returns the stance, at time zero, of 10 hours of work that are due in 15. On demand they cost $3 an hour.
func job(series price.Series) *plan.Stance {
	return &plan.Stance{
		Due: unit.Time(15 * hour), Whole: 10 * hour, Left: 10 * hour, Boot: 6 * minute, Hourly: 3 * dollar, Spare: 100 * dollar,
		Zones: []plan.Zone{{
			Series: series.Until(0), Visible: true, Bid: 3 * dollar, Par: 3 * dollar, Open: series.At(0).Up,
			Machines: 1, Tariff: price.Tariff{Unit: unit.Second},
		}},
	}
}

func TestReplay(t *testing.T) {
	never, hourly := habit{unit.MaxDuration, 1}, habit{hour, 1}
	saves := func(s *plan.Stance) { s.Save, s.Restore = 6*minute, 6*minute }
	// Times are in tenths of an hour, which a boot takes and which cost 10 cents on spot.
	for name, c := range map[string]struct {
		future        price.Series
		habit         habit
		change        func(*plan.Stance)
		tenths, dimes int64
	}{
		// Two boots and the work, and an outage of 10.
		"free saves": {spells(0, 4*hour, hour), never, func(*plan.Stance) {}, 112, 102},
		// It has done 19 when the zone goes for good, and launches with 2 of slack: 82 on demand.
		"the zone stays down": {spells(0, 2*hour), never, func(*plan.Stance) {}, 149, 20 + 3*82},
		// It saves at 11 and loses 8 at 20. From 30 a boot, a restore, 90 of work and 8 saves.
		"saves that take time": {spells(0, 2*hour, hour), hourly, saves, 130, 120},
		// It saves 18 in the notice. From 30 a boot, a restore and 82 of work. The guard forces two saves.
		"a long notice": {spells(0, 2*hour, hour), never, func(s *plan.Stance) { saves(s); s.Zones[0].Notice = hour }, 116, 106},
		// Three machines live for 45 and 57, and pay for 4 hours and 6.
		"a fleet billed by the hour": {spells(0, 270*minute, hour), never, func(s *plan.Stance) {
			s.Zones[0].Machines, s.Zones[0].Tariff.Unit, s.Zones[0].Refund = 3, hour, true
		}, 112, 3 * 100},
		// Tasks take 20. The second has done 9 at 30, so 80 are left at 40.
		"tasks that cannot save": {spells(0, 3*hour, hour), never, func(s *plan.Stance) { s.Stake = 2 * hour }, 121, 111},
	} {
		s := job(c.future)
		c.change(s)
		got := run(s, market.Greedy{}, c.habit, []course{{c.future, 1}}, unit.Never)
		finish, cost := unit.Time(c.tenths)*unit.Time(6*minute), unit.Money(c.dimes)*dollar/10
		if got.finish.Sub(finish) > unit.Second || got.finish < finish || got.cost != cost {
			t.Errorf("%s: got %v for %v, want %v for %v", name, got.finish.Sub(0), got.cost, finish.Sub(0), cost)
		}
	}
}

// random returns a series whose spells are up for 5 hours on average and down for 2, from 30 days before time zero.
func random(dice *rand.Rand) price.Series {
	var lengths []unit.Duration
	for i := range 300 {
		lengths = append(lengths, 1+unit.Duration(dice.ExpFloat64()*float64([]unit.Duration{5 * hour, 2 * hour}[i%2])))
	}
	return spells(-30*unit.Day, lengths...)
}

func TestRangeHoldsFourTimesInFiveOnASteadyMarket(t *testing.T) {
	const cases = 100
	dice, policies := rand.New(rand.NewPCG(1, 2)), plan.Policies{Market: market.UniformProgress{}, Checkpoint: checkpoint.None{}}
	held := 0
	for range cases {
		series := random(dice)
		s := job(series)
		s.Due, s.Hourly = unit.Never, 0
		e, given := Range(s, policies)
		if got := run(s, policies.Market, habit{}, []course{{series, 1}}, unit.Never); given && e.Finish.Holds(got.finish) {
			held++
		}
	}
	if held < 72 || held > 94 {
		t.Errorf("it held %d times in %d", held, cases)
	}
}

func TestRangeKeepsWithinWhatIsPossible(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	for i := range 24 {
		s := job(random(dice))
		s.Due, s.Spare = unit.Time(11*hour+unit.Duration(dice.IntN(20))*hour), unit.Money(dice.IntN(3))*dollar
		s.Save, s.Restore = unit.Duration(i%3)*5*minute, unit.Duration(i%3)*5*minute
		if z := &s.Zones[0]; i%2 == 0 {
			z.Visible, z.Open, z.Sightings, z.Series = false, true, z.Points, spells(-unit.Day)
		}
		before := slices.Clone(s.Zones[0].Points)
		e, given := Range(s, defaults)
		finishes := []unit.Time{unit.Time(s.Left), e.Finish.Low, e.Finish.Mean, e.Finish.High, s.Due}
		costs := []unit.Money{9 * dollar, e.Cost.Low, e.Cost.Mean, e.Cost.High, price.Tariff{Hourly: s.Hourly}.For(s.Left+s.Boot+s.Restore) + s.Spare}
		if !given || !slices.IsSorted(finishes) || !slices.IsSorted(costs) {
			t.Errorf("case %d: given %t, finishes %v, costs %v", i, given, finishes, costs)
		}
		if again, _ := Range(s, defaults); again != e || s.Memo != nil || !slices.Equal(before, s.Zones[0].Points) {
			t.Errorf("case %d: asking changed something", i)
		}
	}
}

func TestRangeIsAtTodaysPrices(t *testing.T) {
	series := spells(-30 * unit.Day)
	series.Points = append(series.Points, price.Point{At: unit.Time(-unit.Day), Up: true, Price: 2 * dollar})
	if e, _ := Range(job(series), defaults); !e.Cost.Holds(20_200_000) || e.Cost.Low < 19*dollar {
		t.Errorf("got %v, want about $20.20", e.Cost)
	}
}

func TestExpectationsFollowTheEstimateAndTheStart(t *testing.T) {
	s := job(spells(-30 * unit.Day))
	s.Pace, s.Zones[0].Machines, s.Began, s.Due = 0.5, 0.5, unit.Time(unit.Day), s.Due.Add(unit.Day)
	replayed, _ := Range(s, defaults)
	bands, _ := Bollinger(s)
	for _, e := range []Expectation{replayed, bands} {
		if e.Finish.Mean != s.Began.Add(s.Boot+5*hour) || e.Cost.Mean != 5_100_000 {
			t.Errorf("got %v, want a boot and 5 hours from the start, for $5.10", e)
		}
	}
}

func TestTooLittleHistoryGivesNoRange(t *testing.T) {
	neverUp := job(spells(-30*unit.Day, hour))
	neverUp.Due, neverUp.Hourly = unit.Never, 0
	for name, s := range map[string]*plan.Stance{
		"none":                        job(spells(0)),
		"less than twice the job":     job(spells(-19 * hour)),
		"too little in which it's up": neverUp,
	} {
		if e, given := Range(s, defaults); given {
			t.Errorf("%s: got %v", name, e)
		}
		if e, given := Bollinger(s); given {
			t.Errorf("%s: got the bands %v", name, e)
		}
	}
}

func TestBollinger(t *testing.T) {
	// The newer interval takes 10 hours, and the older 13 with its outage. With weights of 2 and 1 the mean is 11,
	// and the variance (2 x 1 + 4) / 3 = 2. Each costs $10.
	s := job(spells(-23*hour, 5*hour, 3*hour))
	s.Boot = 0
	got, given := Bollinger(s)
	const deviation = 5_091_169 // the root of 2 hours
	want := Expectation{
		Band[unit.Time]{unit.Time(10 * hour), unit.Time(11 * hour), unit.Time(11*hour + 2*deviation)},
		Band[unit.Money]{10 * dollar, 10 * dollar, 10 * dollar},
	}
	if !given || got != want {
		t.Errorf("got %v (%t), want %v", got, given, want)
	}
}
