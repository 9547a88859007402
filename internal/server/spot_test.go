package server

import (
	"testing"

	"charter/api"
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

func TestARangeLiesWithinTheTerms(t *testing.T) {
	const now, start = unit.Time(30 * unit.Day), unit.Time(32 * unit.Day)
	// Ten hours of work cost $10 here, and take 20 hours or so.
	var history price.Series
	for hour := range 24 * 30 {
		history.Points = append(history.Points, price.Point{At: unit.Time(unit.Hour.Times(hour)), Up: hour%2 == 0, Price: unit.Dollar})
	}
	o := outlook{
		stance: &plan.Stance{Now: now, Began: start, Due: unit.Never, Left: 10 * unit.Hour, Zones: []plan.Zone{{Machines: 1, Series: history, Visible: true, Bid: 2 * unit.Dollar}}},
		spent:  3 * unit.Dollar, cap: 100 * unit.Dollar,
	}
	var free, bound api.Prospect
	o.addRange(&free, api.Bollinger, plan.Policies{})
	if r := free.Range; r == nil || r.Earliest.Before(start.Add(18*unit.Hour).Std()) || r.LeastCost != 13 {
		t.Fatalf("it leaves out the wait or what is spent: %+v", r)
	}
	o.cap, o.doneBy = 12*unit.Dollar, start.Add(15*unit.Hour)
	o.addRange(&bound, api.Bollinger, plan.Policies{})
	if r := bound.Range; !r.Latest.Equal(o.doneBy.Std()) || bound.Expected.After(r.Latest) || r.MostCost != 12 || bound.ExpectedCost != 12 {
		t.Errorf("it passes the promise or the cap: %+v", r)
	}
}
