package site

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"charter/internal/format/history"
	"charter/internal/format/yamlfile"
	"charter/internal/price"
	"charter/internal/unit"
)

// readTrace fills a spot market's Trace with the history of the cloud's types.
func (s *Site) readTrace(c *statedCloud, spot *statedSpot, opts Options) error {
	stated, err := spot.statedType(c)
	if err != nil {
		return err
	}
	h, err := history.Load(spot.files, history.Options{Tick: spot.tick, TypeOf: func(gpus string) (string, error) { return c.typeWith(gpus, stated) }})
	if err != nil {
		return spot.trace.Errorf("%s", err) // not wrapped, for the reason that noFile gives
	}
	s.Files, s.Notes = append(s.Files, spot.files...), appendNew(s.Notes, h.Notes...)

	notes := c.leaveOutOthers(h)
	if s.Notes = appendNew(s.Notes, notes...); len(h.Markets) == 0 {
		return spot.trace.Errorf("no market is left to rent from; %s", strings.Join(notes, "; "))
	}
	shift, err := spot.shift(h, opts)
	if err != nil {
		return err
	}
	if spot.start.Key == "" && h.Clock != history.Seconds && opts.Simulated {
		s.Notes = append(s.Notes, spot.trace.Errorf("time zero is %s, halfway through; spot.start sets another", h.Clock.Format(-shift)).Error())
	}
	for _, m := range h.Markets {
		listed := c.listed[strings.ToLower(m.Type)]
		fallback := cmp.Or(spot.price, listed.spot)
		if !m.Priced && fallback == 0 {
			return spot.trace.Errorf("%s has no prices for %s; add a file of them, a SpotPrice to the catalog, or a price under spot", m.File, m.Name())
		}
		for i, point := range m.Points {
			m.Points[i] = price.Point{At: point.At + shift, Up: point.Up, Price: cmp.Or(point.Price, fallback)}
		}
		spot.Trace = append(spot.Trace, price.Series{Type: listed.name, Zone: cmp.Or(m.Zone, unnamedZone), Points: m.Points})
	}
	slices.SortFunc(spot.Trace, func(a, b price.Series) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone)) })
	return nil
}

// unnamedZone is that of a history which names none.
const unnamedZone = "default"

// statedType returns the type that the site gives to files that name none, or "".
func (p *statedSpot) statedType(c *statedCloud) (string, error) {
	if p.machine.Key == "" {
		return "", nil
	}
	return yamlfile.Parse(p.machine, func(name string) (string, error) {
		if c.listed[strings.ToLower(name)] == nil {
			return "", fmt.Errorf("the pool rents no type %.40q; name one that it does", name)
		}
		return name, nil
	})
}

// typeWith returns the type that a file is about, when it names at most the GPUs.
func (c *Cloud) typeWith(gpus, stated string) (string, error) {
	if stated != "" {
		return stated, nil
	}
	types := c.Types
	if gpus != "" && slices.ContainsFunc(types, func(t MachineType) bool { return t.GPUType != "" }) {
		types = slices.DeleteFunc(slices.Clone(types), func(t MachineType) bool {
			return !strings.EqualFold(fmt.Sprintf("%s:%d", t.GPUType, t.Size.GPUs), gpus)
		})
	}
	switch len(types) {
	case 0:
		return gpus, nil // to be left out
	case 1:
		return types[0].Name, nil
	}
	return "", errors.New("add type: NAME under spot, or a column named type")
}

// leaveOutOthers keeps in a history only the markets that the pool rents from, and returns notes on the rest.
func (c *statedCloud) leaveOutOthers(h *history.History) (notes []string) {
	leftOut := map[string][]history.Market{} // by reason
	h.Keep(func(m history.Market) bool {
		var reason string
		switch {
		case c.listed[strings.ToLower(m.Type)] == nil:
			reason = "the pool rents no such type"
		case history.OutsideRegion(m.Zone, c.choice.region):
			reason = "the zone is not in the pool's region"
		default:
			return true
		}
		leftOut[reason] = append(leftOut[reason], m)
		return false
	})
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		first, others := leftOut[reason][0], ""
		if n := len(leftOut[reason]) - 1; n > 0 {
			others = fmt.Sprintf(" and %d more", n)
		}
		notes = append(notes, fmt.Sprintf("%s: %s%s left out: %s", first.File, first.Name(), others, reason))
	}
	return notes
}

// shift returns what to add to the times of a history. The key start ties a history's clock to the engine's: it
// is the moment at which a simulation begins, and on a server the date of time zero.
func (p *statedSpot) shift(h *history.History, opts Options) (unit.Time, error) {
	switch given := p.start.Key != ""; {
	case !opts.Simulated && h.Clock == history.Dates, opts.Simulated && h.Clock == history.Seconds:
		return 0, nil
	case !opts.Simulated && !given:
		return 0, p.trace.Errorf(`it has no dates; give the date of its time zero, as in start: "2027-01-08 09:00"`)
	case !opts.Simulated:
		return yamlfile.Parse(p.start, history.ParseDate)
	case !given:
		return -history.Halfway(h.Span), nil
	}
	zero, err := yamlfile.Parse(p.start, h.Moment)
	if err == nil && (zero < h.Span.Start || zero > h.Span.End) {
		err = p.start.Errorf("the history runs from %s to %s; give a time in it", h.Clock.Format(h.Span.Start), h.Clock.Format(h.Span.End))
	}
	return -zero, err
}
