package market

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

func TestForecast(t *testing.T) {
	steady := func(up bool) plan.Zone { return cycling(up, 12*hour, hour) }
	fickle, scarce := cycling(true, 5*unit.Minute, 5*hour), cycling(false, 2*hour, 6*hour)
	restarts := func(stake, unsaved unit.Duration, s *plan.Stance) *plan.Stance {
		return with(s, func(s *plan.Stance) { s.Stake, s.Unsaved = stake, unsaved })
	}
	check(t, Forecast{}, []rule{
		{"spells are long", job(5*hour, steady(true)), "spot"},
		{"outages are short", job(5*hour, steady(false)), "wait"},
		{"outages are short, on demand", onDemand(job(8*hour, steady(false))), "wait"},
		{"its last slack is better kept for a move to spot", job(11*unit.Minute+unit.Second, scarce), "on-demand"},
		{"it has time for many outages", job(unit.Year, scarce), "wait"},
		{"spells end within a boot", onDemand(job(15*unit.Minute, fickle)), "on-demand"},
		{"so sightings say", onDemand(job(15*unit.Minute, blind(cycling(true, 5*unit.Minute, 50*unit.Minute)))), "on-demand"},
		{"nothing is known", job(5*hour, blind(plan.Zone{Bid: par, Par: par})), "spot"},
		{"spot comes back, with no time for a boot", onDemand(job(15*unit.Minute, steady(true))), "both"},
		{"at nearly the same price", onDemand(job(hour, priced(steady(true), par-par/200))), "on-demand"},
		{"no room", onDemand(job(5*unit.Minute, steady(true))), "on-demand"},
		{"on spot", onSpot(job(hour, fickle)), "spot"},
		{"on spot above Par", onSpot(job(hour, priced(steady(true), par+1), steady(false))), "wait"},
		{"never below Par", job(5*hour, priced(steady(false), par)), "on-demand"},
		{"short tasks that cannot save", restarts(10*unit.Minute, 0, job(12*hour, cycling(true, hour, hour))), "spot"},
		{"long ones", restarts(10*hour, 0, onDemand(job(12*hour, cycling(true, hour, hour)))), "on-demand"},
		{"that are nearly done", restarts(hour, 50*unit.Minute, onDemand(job(5*hour, steady(true)))), "on-demand"},
	})
}

func TestABlindForecastLetsAFickleZoneMature(t *testing.T) {
	// Nine spells in ten end within minutes, and the tenth lasts.
	spells := slices.Repeat(append(slices.Repeat([]unit.Duration{30 * unit.Minute, 8 * unit.Minute}, 9), 30*unit.Minute, 9*hour), 10)
	refused := func(since unit.Duration) *plan.Stance {
		spells[0] = since
		s := job(4*hour, blind(zone(false, spells...)))
		s.Boot, s.Save, s.Restore = unit.Minute, 10*unit.Minute, 10*unit.Minute
		return s
	}
	if soon, later := decide(Forecast{}, refused(5*unit.Minute)), decide(Forecast{}, refused(40*unit.Minute)); soon.Spot || !later.Spot {
		t.Errorf("got %s soon after a refusal and %s later, want spot only later", describe(soon), describe(later))
	}
}

func TestATableIsBoundedForAnyJob(t *testing.T) {
	sizes := []unit.Duration{unit.Millisecond, 10 * unit.Minute, 2 * unit.Day, unit.MaxDuration}
	for _, left := range sizes {
		for _, slack := range append(sizes, -hour) {
			s := with(job(0, cycling(true, 12*hour, hour)), func(s *plan.Stance) { s.Left, s.Due, s.Boot = left, unit.Time(left+slack), 0 })
			c := decide(Forecast{}, s)
			if cells := len(s.Memo.(*lesson).cells); cells > (mostSteps+2)*(mostSteps+2) {
				t.Errorf("%v of work, %v of slack: %d cells", left, slack, cells)
			}
			if c.Spot != (slack > 0 && slack != unit.Millisecond) {
				t.Errorf("%v of work, %v of slack: got %s", left, slack, describe(c))
			}
		}
	}
}

func TestForecastStudiesAgainWhenItHasReason(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*plan.Stance)
		again  bool
	}{
		"a little more history": {func(s *plan.Stance) { s.Now = s.Now.Add(9 * hour) }, false},
		"twice the history":     {func(s *plan.Stance) { s.Now = s.Now.Add(10 * hour) }, true},
		"slower saves":          {func(s *plan.Stance) { s.Save = s.Boot }, true},
		"another zone":          {func(s *plan.Stance) { s.Zones = append(s.Zones, zone(true, hour)) }, true},
	} {
		s := job(20*hour, zone(true, 10*hour))
		decide(Forecast{}, s)
		if got := (Forecast{}).Choose(with(s, c.change)); (got.Study != nil) != c.again || !got.Spot {
			t.Errorf("%s: got %s, and a study is %t", name, describe(got), got.Study != nil)
		}
	}
}

func TestFollowKeepsAZoneUntilItCloses(t *testing.T) {
	// The first is up from 10 hours ago to 6, and the second from 8 to 4 and from 1.
	got := follow([]plan.Zone{zone(false, 6*hour, 4*hour), zone(true, hour, 3*hour, 4*hour)}, 0)
	at := func(from, to, since unit.Duration, up bool, share float64) stay {
		return stay{spell{unit.Span{Start: ago(from * hour), End: ago(to * hour)}, up}, ago(since * hour), share}
	}
	want := []stay{at(10, 6, 10, true, 1.0/3), at(6, 4, 8, true, 1.0/3), at(4, 1, 4, false, 0), at(1, 0, 1, true, 1.0/3)}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNothingIsLearnedBetweenDistantSightings(t *testing.T) {
	z := plan.Zone{Bid: par, Par: par, Sightings: []price.Point{
		{At: ago(300 * hour)},                                    // refused
		{At: ago(170 * hour), Up: true},                          // launched,
		{At: ago(150*hour + 1), Up: true}, {At: ago(150 * hour)}, // and reclaimed
		{At: ago(100 * hour), Up: true}, {At: ago(98 * hour), Up: true}, // launched and released
	}}
	at := func(from, to unit.Duration, up bool) spell {
		return spell{unit.Span{Start: ago(from * hour), End: ago(to * hour)}, up}
	}
	want := []spell{at(300, 299, false), at(170, 150, true), at(150, 149, false), at(100, 74, true)}
	if got := spellsOf(&z, 0); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestImaginedFuturesAreUpAsMuchAsThePast(t *testing.T) {
	draw := Imagine(job(0, cycling(true, 3*hour, hour)), rand.New(rand.NewPCG(1, 2)))
	const futures, length = 50, 20 * unit.Day
	var up unit.Duration
	for range futures {
		for stay := range (price.Series{Points: draw(unit.Time(length))}).Stays(unit.Time(0).For(length), par) {
			up += stay.Length()
		}
	}
	if got := float64(up) / float64(futures*length); math.Abs(got-0.75) > 0.08 {
		t.Errorf("they are up %.2f of the time, want about 0.75", got)
	}
}
