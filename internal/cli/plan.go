package cli

import (
	"fmt"
	"slices"

	"charter/api"
)

const (
	mostPlanLines = 5
	rehearsalNote = "this is a rehearsal: the machines are this computer, and the money is pretended"
)

// addPlan lists a plan on own hosts piece by piece, and sums up one that rents.
func addPlan(facts *table, p *api.Prospect) {
	var lines []string
	total, more := len(p.Plan)+p.MoreSegments, "more; see 'charter calendar'"
	if len(p.Rentals) == 0 && p.Spot == nil {
		lines = describeSegments(p.Plan)
	} else {
		lines = describeShares(p)
		total, more = len(lines), "more types; --json lists them"
	}
	lines = lines[:min(len(lines), mostPlanLines)]
	if total > len(lines) {
		lines = append(lines, fmt.Sprint("and ", total-len(lines), " ", more))
	}
	facts.addLines("plan", lines)
}

func describeSegments(segments []api.Segment) (lines []string) {
	for _, segment := range segments {
		text := segment.Pool + ", " + period(segment.Start, segment.End)
		if tasks := segment.Width * segment.Rounds; tasks > 1 {
			text += fmt.Sprintf(": %d tasks, %d at a time", tasks, segment.Width)
		}
		lines = append(lines, because(text, describePiece(segment.Piece)))
	}
	return lines
}

func describeShares(p *api.Prospect) (lines []string) {
	describe := func(where string, share api.Share) {
		text := where + ", " + period(share.Start, share.End)
		if share.Tasks > 0 {
			text += ": " + count(share.Tasks, "task")
		}
		lines = append(lines, text)
	}
	for _, share := range p.Owned {
		describe(share.Pool, share)
	}
	if p.Spot != nil {
		lines = append(lines, describeSpot(p.Spot))
	}
	for _, r := range p.Rentals {
		switch machines := fmt.Sprintf("%s, %d x %s", r.Pool, r.Machines, r.Type); {
		case r.Zone != "":
			lines = append(lines, fmt.Sprintf("now: %s, spot in %s at up to %s an hour", machines, r.Zone, dollars(r.Hourly)))
		case p.Spot != nil && !p.Spot.OnDemand:
			lines = append(lines, fmt.Sprintf("in reserve: %s at %s an hour, for %s", machines, dollars(r.Hourly), dollars(r.Cost)))
		default:
			describe(fmt.Sprintf("%s at %s an hour", machines, dollars(r.Hourly)), r.Share)
		}
	}
	return lines
}

// addFinePrint follows a plan.
func addFinePrint(facts *table, p *api.Prospect, pretended bool) {
	notes := p.Notes
	if p.Spot != nil && p.Spot.Alone {
		notes = append(notes, "no on-demand plan backs it, so it may wait without end, or run out of money before it is done")
	}
	if p.Spot != nil && !slices.ContainsFunc(p.Spot.Markets, func(m api.Market) bool { return m.Price < m.MaxPrice }) {
		notes = append(notes, "no spot price is under its bid just now")
	}
	if p.Range != nil {
		facts.add("ranges", map[api.Method]string{
			api.Replay:    "should hold 4 times in 5, if tasks take their --estimate or --time, and the market keeps its habits",
			api.Bollinger: "are Bollinger bands about a weighted average, as if on spot alone",
		}[p.Range.Method])
	}
	if pretended {
		notes = append(notes, rehearsalNote)
	} else if p.OutsideCap != "" {
		facts.add("not capped", p.OutsideCap)
	}
	facts.addLines("note", notes)
}
