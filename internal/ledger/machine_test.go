package ledger_test

import (
	"testing"

	"charter/internal/ledger"
	"charter/internal/price"
	"charter/internal/unit"
)

func TestWhatIsSpentAndHeld(t *testing.T) {
	const launch, cent = unit.Time(unit.Day), unit.Dollar / 100
	bySecond := price.Tariff{Hourly: 36 * unit.Dollar, Unit: unit.Second, Minimum: unit.Minute} // a cent a second
	byHour := price.Tariff{Hourly: unit.Dollar, Unit: unit.Hour}
	living := func(tariff price.Tariff, funded unit.Duration) ledger.Machine {
		return ledger.Machine{State: ledger.Up, Billed: true, Tariff: tariff, Funded: funded, Life: unit.Span{Start: launch}}
	}
	gone, spot, wished := living(bySecond, unit.Hour), living(bySecond, 1000*unit.Second), living(bySecond, 100*unit.Second)
	gone.State, gone.Life.End = ledger.Gone, launch.Add(90*unit.Second+1)
	spot.Reading = ledger.Reading{Life: 400 * unit.Second, Amount: 100 * cent}
	wished.State, wished.Billed = ledger.Wished, false
	for name, c := range map[string]struct {
		machine     ledger.Machine
		age         unit.Duration
		spent, held unit.Money
	}{
		"before the provider answers":    {wished, unit.Hour, 0, 100 * cent},
		"within the minimum":             {living(bySecond, 100*unit.Second), unit.Second, 60 * cent, 40 * cent},
		"past its funding, with no word": {living(bySecond, 100*unit.Second), unit.Day, 100 * cent, 0},
		"on the hour":                    {living(byHour, 3*unit.Hour), unit.Hour, unit.Dollar, 2 * unit.Dollar},
		"just past the hour":             {living(byHour, 3*unit.Hour), unit.Hour + 1, 2 * unit.Dollar, unit.Dollar},
		"gone, with a second begun":      {gone, unit.Day, 91 * cent, 0},
		"spot, at its reading":           {spot, 400 * unit.Second, 100 * cent, 600 * cent},
		"spot, later: held at the bid":   {spot, 800 * unit.Second, 200 * cent, 500 * cent},
	} {
		now := launch.Add(c.age)
		if spent, held := c.machine.Spent(now), c.machine.Held(now); spent != c.spent || held != c.held {
			t.Errorf("%s: spent %v and held %v, want %v and %v", name, spent, held, c.spent, c.held)
		}
	}
}
