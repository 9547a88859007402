package local

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"charter/internal/ledger"
	"charter/internal/price"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// rig is a provider in virtual time, and one machine that boots in 2 s and is funded for 10.
type rig struct {
	*testing.T
	*Provider
	row    ledger.Machine
	busy   atomic.Bool
	events chan world.Event
}

func rehearse(t *testing.T, play func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, events: make(chan world.Event, 100)}
		r.row = ledger.Machine{ID: 1, Ordered: unit.FromTime(time.Now()), Told: 10 * unit.Second, Tariff: price.Tariff{Hourly: 3600, Unit: unit.Second}}
		r.Provider = New(Config{
			Folder: filepath.Join(t.TempDir(), "records"), Boot: 2 * unit.Second, Log: slog.New(slog.DiscardHandler),
			Report: func(event world.Event) { r.events <- event }, Busy: func(ledger.MachineID) bool { return r.busy.Load() },
		})
		defer func() { r.Close() }()
		play(r)
	})
}

func (r *rig) rent()     { r.Do([]world.Order{world.Rent{Machine: r.row}}) }
func (r *rig) giveBack() { r.Do([]world.Order{world.GiveBack{Machine: r.row}}) }

// crash leaves the machine with no server for some seconds.
func (r *rig) crash(seconds time.Duration) {
	r.Close()
	time.Sleep(seconds * time.Second)
	r.Provider = New(r.config)
}

// expect checks all that has been reported once some more seconds have passed.
func (r *rig) expect(seconds time.Duration, want ...world.Event) {
	r.Helper()
	time.Sleep(seconds * time.Second)
	synctest.Wait()
	var got []world.Event
	for len(r.events) > 0 {
		event := <-r.events
		if gone, ok := event.(world.Gone); ok {
			gone.Detail = ""
			event = gone
		}
		got = append(got, event)
	}
	if !slices.Equal(got, want) {
		r.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

var booted, confirmed = world.Booted{Machine: 1}, world.Confirmed{Machine: 1}

func (r *rig) launched() world.Event { return world.Launched{Machine: 1, At: r.row.Ordered} }

func (r *rig) gone(seconds unit.Duration, why ledger.Ending) world.Event {
	return r.billed(seconds, why, unit.Money(seconds))
}

func (r *rig) billed(seconds unit.Duration, why ledger.Ending, amount unit.Money) world.Event {
	return world.Gone{Machine: 1, Billed: true, Life: r.row.Ordered.For(seconds * unit.Second), Amount: amount, Ending: why}
}

// onSpot has the machine bid 10 a second, where the price is 2, then 4 after 3 s, and 10 from 8 s on.
func (r *rig) onSpot(notice unit.Duration) {
	r.row.Zone, r.row.Bid, r.row.Tariff.Hourly = "north", 36000, 36000
	from := func(seconds unit.Duration, each unit.Money) price.Point {
		return price.Point{At: r.row.Ordered.Add(seconds * unit.Second), Up: true, Price: 3600 * each}
	}
	r.config.Spot = &site.Spot{Notice: notice, Trace: []price.Series{{Zone: "north", Points: []price.Point{from(0, 2), from(3, 4), from(8, 10)}}}}
}

func TestASpotMachineIsWarnedReclaimedAndBilledAtTheMarketsPrices(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.onSpot(3 * unit.Second)
		r.rent()
		r.expect(4, r.launched(), confirmed, booted)
		r.rent()
		r.expect(0, r.launched(), world.Confirmed{Machine: 1, Reading: ledger.Reading{Life: 4 * unit.Second, Amount: 3*2 + 4}}, booted)
		r.expect(1, world.Warned{Machine: 1, At: r.row.Ordered.Add(8 * unit.Second)})
		r.expect(3, r.billed(8, ledger.Reclaimed, 3*2+5*4))
	})
}

func TestAReclaimComesWithNoServerAndWaitsForTheTasks(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.onSpot(0)
		r.rent()
		r.expect(7, r.launched(), confirmed, booted)
		r.crash(60)
		r.busy.Store(true)
		r.rent()
		r.expect(0, r.launched(), Eviction{Machine: 1})
		r.busy.Store(false)
		r.expect(1, r.billed(8, ledger.Reclaimed, 3*2+5*4))
	})
}

func TestNoSpotMachineIsLaunchedAtItsBid(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.onSpot(0)
		r.expect(8)
		r.rent()
		r.expect(60, world.Gone{Machine: 1, Ending: ledger.NoCapacity})
	})
}

func TestALifeMayBeShortened(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.rent()
		r.expect(3, r.launched(), confirmed, booted)
		r.row.Told, r.row.Orders = 6*unit.Second, 1
		r.rent()
		r.expect(2, r.launched(), world.Confirmed{Machine: 1, Orders: 1}, booted)
		// It is too late for this one, so it is not confirmed.
		r.row.Told, r.row.Orders = 4*unit.Second, 2
		r.rent()
		r.expect(0, r.launched(), r.gone(5, ledger.Unfunded))
	})
}

func TestAMachineLivesAsLongAsItWasLastTold(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.rent()
		r.expect(1, r.launched(), confirmed)
		r.expect(1, booted)
		r.row.Told = 20 * unit.Second
		r.rent()
		r.expect(17, r.launched(), confirmed, booted)
		r.expect(1, r.gone(20, ledger.Unfunded))
	})
}

func TestOneIDMakesOneMachine(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.rent()
		r.expect(0, r.launched(), confirmed)
		r.crash(5)
		r.rent()
		r.expect(1, r.launched(), confirmed, booted)
		r.giveBack()
		r.expect(0, r.launched(), r.gone(6, ledger.GivenBack))
		r.crash(1)
		r.rent()
		r.expect(60, r.launched(), r.gone(6, ledger.GivenBack))
		if records, err := Records(r.config.Folder); err != nil || len(records) != 1 || records[0].Bill != 6 {
			t.Errorf("the bill is of %+v: %v", records, err)
		}
	})
}

func TestAMachineEndsWithNoServer(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.rent()
		r.expect(0, r.launched(), confirmed)
		r.crash(60)
		r.busy.Store(true)
		r.row.Told = unit.Hour
		r.rent()
		r.expect(5, r.launched())
		r.busy.Store(false)
		r.expect(1, r.gone(10, ledger.Unfunded))
	})
}

func TestAMachineThatIsGivenBackFirstIsNeverLaunched(t *testing.T) {
	rehearse(t, func(r *rig) {
		never := world.Gone{Machine: 1, Ending: ledger.GivenBack}
		r.giveBack()
		r.crash(1)
		r.rent()
		r.expect(60, never, never)
	})
}

func TestAMachineWhoseRecordIsLostHasDied(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.rent()
		r.expect(0, r.launched(), confirmed)
		r.crash(3)
		if err := os.RemoveAll(r.config.Folder); err != nil {
			t.Fatal(err)
		}
		r.row.Billed, r.row.Life.Start, r.row.Funded = true, r.row.Ordered, r.row.Told
		r.rent()
		r.expect(60, r.launched(), r.gone(3, ledger.Died))
	})
}

func TestNothingIsLaunchedWithoutARecord(t *testing.T) {
	rehearse(t, func(r *rig) {
		r.config.Folder = filepath.Join(r.config.Folder, "missing", "parent")
		r.rent()
		r.expect(60, world.Gone{Machine: 1, Ending: ledger.NoCapacity})
	})
}
