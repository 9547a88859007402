package cli

import (
	"time"

	"charter/internal/chart"
	"charter/internal/format/history"
	"charter/internal/unit"
)

// marketReport is what `charter prices --json` says of a market. A time is RFC 3339, or seconds if the
// history has no dates. A duration is seconds, and a price dollars an hour.
type marketReport struct {
	Type      string         `json:"type"`
	Zone      string         `json:"zone"`
	From      any            `json:"from"`
	To        any            `json:"to"`
	Price     *priceRange    `json:"price,omitempty"`
	Available *float64       `json:"available,omitempty"`
	Bid       float64        `json:"bid,omitempty"`
	Open      float64        `json:"available_at_bid"`
	Reclaims  int            `json:"reclaims"`
	Task      taskReport     `json:"task"`
	Policies  []policyReport `json:"policies"`
	Bands     []priceRange   `json:"bands,omitempty"`
}

type priceRange struct {
	At   any     `json:"at,omitempty"`
	Low  float64 `json:"low"`
	Mean float64 `json:"mean"`
	High float64 `json:"high"`
}

type taskReport struct {
	Start   any     `json:"start"`
	Time    float64 `json:"time"`
	Save    float64 `json:"save"`
	Restore float64 `json:"restore"`
	Notice  float64 `json:"notice"`
}

type policyReport struct {
	Name     string          `json:"name"`
	Finish   any             `json:"finish"` // null if work is left
	Left     float64         `json:"left"`
	Saves    []any           `json:"saves"` // when each starts
	Reclaims []reclaimReport `json:"reclaims"`
}

type reclaimReport struct {
	At   any     `json:"at"`
	Lost float64 `json:"lost"`
}

func marketReports(charts []*chart.Chart) (reports []marketReport) {
	for _, c := range charts {
		sum, task := summarize(c), c.Task
		r := marketReport{
			Type: c.Market.Type, Zone: c.Market.Zone, From: jsonTime(c, c.Window.Start), To: jsonTime(c, c.Window.End),
			Open: sum.Open, Reclaims: sum.Reclaims,
			Task: taskReport{jsonTime(c, task.Start), inSeconds(task.Work), inSeconds(task.Save), inSeconds(task.Restore), inSeconds(task.Notice)},
		}
		if c.Market.Probed {
			r.Available = &sum.Up
		}
		if c.Market.Priced {
			r.Bid, r.Price = inDollars(task.Bid), &priceRange{nil, inDollars(sum.Low), inDollars(sum.Mean), inDollars(sum.High)}
			bands, _ := chart.Bands(c.Market.Series, c.Window)
			for _, b := range bands {
				r.Bands = append(r.Bands, priceRange{jsonTime(c, b.At), inDollars(b.Low), inDollars(b.Mean), inDollars(b.High)})
			}
		}
		for _, lane := range c.Lanes {
			r.Policies = append(r.Policies, reportOn(c, lane))
		}
		reports = append(reports, r)
	}
	return reports
}

func reportOn(c *chart.Chart, lane chart.Lane) policyReport {
	r := policyReport{Name: lane.Policy, Left: inSeconds(lane.Left), Saves: []any{}, Reclaims: []reclaimReport{}}
	if lane.Left == 0 {
		r.Finish = jsonTime(c, lane.End)
	}
	for _, save := range lane.Saves {
		r.Saves = append(r.Saves, jsonTime(c, save.Start))
	}
	for _, reclaim := range lane.Reclaims {
		r.Reclaims = append(r.Reclaims, reclaimReport{jsonTime(c, reclaim.At), inSeconds(reclaim.Lost)})
	}
	return r
}

func jsonTime(c *chart.Chart, at unit.Time) any {
	if c.Clock == history.Dates {
		return at.Std().Format(time.RFC3339Nano)
	}
	return inSeconds(unit.Duration(at))
}

func inSeconds(d unit.Duration) float64 { return float64(d) / float64(unit.Second) }

func inDollars(m unit.Money) float64 { return float64(m) / float64(unit.Dollar) }
