package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"charter/internal/site"
	"charter/internal/unit"
)

// writeTrials prints a column of figures for each trial.
func writeTrials(w io.Writer, s *site.Site, origin string, trials []*trial) {
	var cpus unit.CPUs
	for _, host := range s.Hosts {
		cpus += s.Pools[host.Pool].Size.CPUs
	}
	var places []string
	if len(s.Hosts) > 0 {
		places = append(places, fmt.Sprintf("%s with %v", count(len(s.Hosts), "host"), unit.Resources{CPUs: cpus}))
	}
	if len(s.Clouds) > 0 {
		places = append(places, count(len(s.Clouds), "rented pool"))
	}
	fmt.Fprintf(w, "%s on %s, from %s\n\n", count(trials[0].Jobs, "job"), strings.Join(places, " and "), printable(origin))
	table := newTable()
	row := func(label string, cell func(*trial) any) {
		cells := []string{label}
		for _, t := range trials {
			cells = append(cells, fmt.Sprint(cell(t)))
		}
		table.add(cells...)
	}
	spot := slices.ContainsFunc(s.Clouds, func(c site.Cloud) bool { return c.Spot != nil })
	optional := map[string]bool{"fleet": len(s.Clouds) > 0, "market": spot, "checkpoint": spot}
	for _, slot := range slices.Sorted(maps.Keys(trials[0].Policy)) {
		if matters, some := optional[slot]; matters || !some {
			row(slot, func(t *trial) any { return t.Policy[slot] })
		}
	}
	row("done", func(t *trial) any { return t.Done })
	row("refused", func(t *trial) any { return t.Refused })
	row("not done", func(t *trial) any { return t.Failed })
	row("promises kept", func(t *trial) any { return fmt.Sprintf("%d of %d", t.Promised-t.Late, t.Promised) })
	row("makespan", func(t *trial) any { return seconds(t.Makespan) })
	row("utilisation", func(t *trial) any { return fmt.Sprintf("%.1f%%", 100*t.Utilisation) })
	row("mean wait", func(t *trial) any { return seconds(t.MeanWait) })
	row("worst wait", func(t *trial) any { return seconds(t.WorstWait) })
	row("mean slowdown", func(t *trial) any { return fmt.Sprintf("%.2f", t.Slowdown) })
	if len(s.Clouds) > 0 {
		row("machines rented", func(t *trial) any { return t.Rented })
		row("cost", func(t *trial) any { return dollars(t.Cost) })
	}
	row("rescheduled", func(t *trial) any { return t.Rescheduled })
	row("interruptions", func(t *trial) any { return t.Interruptions })
	row("guard overrides", func(t *trial) any { return t.Overrides })
	table.write(w)
}
