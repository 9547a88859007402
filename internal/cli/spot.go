package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
)

const (
	noRange   = "none"
	awakeNote = "on spot, the server must act on every reclaim: keep its computer awake and online until the job is done"
)

func addRangeFlag(cmd *cobra.Command) {
	cmd.Flags().String("range", string(api.Replay), "on spot, say what to expect by `METHOD`: replay, bollinger or none")
	completeFlag(cmd, "range", completeWords(api.Replay, api.Bollinger, noRange))
}

// rangeFlag returns the method that was asked for, which is empty for none.
func rangeFlag(cmd *cobra.Command) (api.Method, error) {
	switch method := api.Method(cmd.Flag("range").Value.String()); method {
	case api.Replay, api.Bollinger:
		return method, nil
	case noRange:
		return "", nil
	default:
		return "", usagef("--range: unknown value %.40q; use one of replay, bollinger, none", method)
	}
}

// expectedFinish gives "expected 22:10 (19:40 to Fri 8 Jan 08:20)", or nothing if that is not known.
func expectedFinish(p *api.Prospect) string {
	switch r := p.Range; {
	case p.Expected.IsZero():
		return ""
	case r == nil:
		return "expected " + moment(p.Expected)
	default:
		rough := func(t time.Time) string { return roughly(t, r.Earliest) }
		return fmt.Sprintf("expected %s (%s to %s)", rough(p.Expected), rough(r.Earliest), rough(r.Latest))
	}
}

// roughly gives a moment without its seconds, unless the first of those that it goes with is close at hand.
func roughly(t, first time.Time) string {
	if time.Until(first) > 10*time.Minute {
		t = t.Truncate(time.Minute)
	}
	return moment(t)
}

// expectedCost gives "expected $58.00 ($47.10 to $96.25)", or nothing if that is not known.
func expectedCost(p *api.Prospect) string {
	switch r := p.Range; {
	case r != nil:
		return fmt.Sprintf("expected %s (%s to %s)", dollars(p.ExpectedCost), dollars(r.LeastCost), dollars(r.MostCost))
	case p.Spot != nil:
		return ""
	}
	return "expected " + dollars(p.ExpectedCost)
}

// describeSpot gives "spot swift-8, on-demand from 14:00 if time runs short".
func describeSpot(spot *api.Spot) string {
	markets := slices.SortedStableFunc(slices.Values(spot.Markets), func(a, b api.Market) int { return cmp.Compare(a.Price, b.Price) })
	var types []string
	for _, m := range markets {
		if !slices.Contains(types, m.Type) {
			types = append(types, m.Type)
		}
	}
	text := "spot " + cmp.Or(firstFew(types), "machines")
	switch {
	case spot.Alone:
		return text + " alone, waiting whenever there is none"
	case spot.OnDemand:
		return "on-demand for now, " + text + " if time and money allow"
	case spot.OnDemandFrom.IsZero():
		return text + ", on-demand whenever there is none"
	}
	return text + ", on-demand from " + roughly(spot.OnDemandFrom, spot.OnDemandFrom) + " if time runs short"
}

// marketOf gives "spot in north", or "on-demand".
func marketOf(m *api.Machine) string {
	if m.Zone == "" {
		return m.Market
	}
	return m.Market + " in " + m.Zone
}
