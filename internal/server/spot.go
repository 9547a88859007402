package server

import (
	"cmp"
	"fmt"
	"slices"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/expect"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// tellNews tells an engine what has come to pass in the spot markets.
func tellNews(e *engine.Engine, news site.Feeds, now unit.Time) {
	for pool, series := range news.Tell(now) {
		e.Step(now, world.Seen{Pool: pool, Series: series})
	}
}

// renderSpot describes how a job that has a stance uses spot machines.
func (p prospect) renderSpot(s *site.Site) *api.Spot {
	st := p.stance
	spot := &api.Spot{Markets: []api.Market{}, OnDemand: st.OnDemand != plan.None, Alone: p.unbacked}
	for _, z := range st.Zones {
		i := slices.IndexFunc(s.Clouds, func(c site.Cloud) bool {
			return c.Spot.Market(z.Type, z.Zone).Points != nil && cmp.Or(p.spec.Steps[0].Pool, c.Name) == c.Name
		})
		if i >= 0 {
			spot.Markets = append(spot.Markets, api.Market{
				Pool: s.Clouds[i].Name, Type: z.Type, Zone: z.Zone, Price: dollars(z.At(st.Now).Price), MaxPrice: dollars(z.Bid),
			})
		}
	}
	if st.Due == unit.Never || spot.OnDemand {
		return spot
	}
	// A new job's plan has yet to be put off.
	start, end := unit.Never, st.Now
	for _, r := range p.Rentals {
		if r.Zone == "" && r.Machine == 0 {
			start, end = min(start, r.Span.Start), max(end, r.Span.End)
		}
	}
	if start != unit.Never {
		spot.OnDemandFrom = renderTime(max(start, st.Due.Add(-min(end.Sub(start), st.Boot+st.Restore+st.Left+st.Unsaved))))
	}
	return spot
}

func parseMethod(text string) (api.Method, error) {
	if method := api.Method(text); method == api.Replay || method == api.Bollinger {
		return method, nil
	}
	return "", fmt.Errorf("unknown value %.40q; use one of %s, %s", text, api.Replay, api.Bollinger)
}

// outlook is what it takes to say what to expect of a job on spot.
type outlook struct {
	stance     *plan.Stance // nil for any other job
	spent, cap unit.Money
	doneBy     unit.Time // zero if there is no promise, or it is at risk
}

func outlookOf(a world.Answer) outlook {
	return outlook{stance: a.Stance, cap: a.AtMost, doneBy: a.DoneBy}
}

// addRange says in a prospect what to expect, if a method is given. It is too long for the engine's goroutine.
func (o outlook) addRange(p *api.Prospect, method api.Method, policies plan.Policies) {
	if method == "" || o.stance == nil || o.stance.Left <= 0 {
		return
	}
	var e expect.Expectation
	var known bool
	if method == api.Bollinger {
		e, known = expect.Bollinger(o.stance)
	} else {
		e, known = expect.Range(o.stance, policies)
	}
	if !known {
		p.Notes = append(p.Notes, "the spot history is too short to say what to expect of a job this long")
		return
	}
	finish := func(t unit.Time) unit.Time { return min(t, cmp.Or(o.doneBy, unit.Never)) }
	cost := func(rest unit.Money) float64 { return dollars(min(o.spent+rest, o.cap)) }
	p.Expected, p.ExpectedCost = renderTime(finish(e.Finish.Mean)), cost(e.Cost.Mean)
	p.Range = &api.Range{
		Method: method, Earliest: renderTime(finish(e.Finish.Low)), Latest: renderTime(finish(e.Finish.High)),
		LeastCost: cost(e.Cost.Low), MostCost: cost(e.Cost.High),
	}
}
