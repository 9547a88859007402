package engine

import (
	"cmp"
	"fmt"

	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/unit"
)

// The rests of what has failed to give a machine. Each is twice as long as the one before.
const (
	firstRest    = 15 * unit.Second
	longestRest  = 30 * unit.Minute
	spotRest     = unit.Minute
	mostBadBoots = 3 // in a row, before a pool rests
)

// rest keeps plans off a type or a pool for a while, if that is what a machine's ending calls for.
func (e *Engine) rest(m *machine) {
	source, spared := plan.Source{Pool: m.Pool}, 0
	switch {
	case m.Zone != "" && m.Ending == ledger.NoCapacity:
		e.experience.Rests[m.source()] = e.now.Add(spotRest) // when to try again is the market policy's to say
		return
	case m.Ending == ledger.NoCapacity:
		source.Type = m.Type
	case m.Ending == ledger.NeverUp:
		spared = mostBadBoots - 1
	case m.Ending != ledger.OverQuota:
		return
	}
	// Machines that were ordered together fail together, and count once.
	last := e.setbacks[source]
	if last.count > spared && m.Ordered <= last.at {
		return
	}
	e.setbacks[source] = setback{last.count + 1, e.now}
	if doublings := last.count - spared; doublings >= 0 {
		e.experience.Rests[source] = e.now.Add(min(firstRest<<min(doublings, 16), longestRest))
	}
}

// setback is how many launches in a row have failed, and when the last did.
type setback struct {
	count int
	at    unit.Time
}

// stopsBy returns when a machine that has been given back was booked to be gone.
func (e *Engine) stopsBy(m *machine) unit.Time {
	switch booked := e.book.Machine(m.Job, m.Rental); {
	case booked != nil:
		return booked.Span.End
	case m.stopping != nil:
		return m.stopping.Span.Start
	}
	return e.now.Add(-1)
}

// bootsAllowed is how many times its booked boot a machine may take before it is given up.
const bootsAllowed = 3

// cull gives back the machines that are taking too long to boot, and goes on holding the quota of those that are taking
// too long to stop.
func (e *Engine) cull() {
	for _, m := range e.machinesInOrder() {
		if overdue := e.now.Sub(e.stopsBy(m)); m.State == ledger.Returned && overdue > 0 {
			e.holdQuota(m, e.stopsBy(m).For(2*overdue+unit.Second))
		}
		if c, found := e.site.CloudNamed(m.Pool); found && (m.State == ledger.Wished || m.State == ledger.Booting) {
			boot := e.site.Clouds[c].Boot + plan.Staging(e.site, e.jobs[m.Job].Spec)
			if e.now.Sub(m.Ordered) > max(boot*bootsAllowed, unit.Minute) {
				m.Ending = ledger.NeverUp
				e.rest(m)
				e.giveBack(m)
			}
		}
	}
}

func describeEnding(m *machine) string {
	what := map[ledger.Ending]string{
		ledger.Unfunded: "ended when its funding did", ledger.NeverUp: "did not boot", ledger.NoCapacity: "was not to be had",
		ledger.Reclaimed: "was reclaimed", ledger.OverQuota: "was refused for the account's quota",
	}[m.Ending]
	text := fmt.Sprintf("machine %d (%s) %s", m.ID, m.Type, cmp.Or(what, "was lost"))
	if m.Detail != "" {
		text += ": " + m.Detail
	}
	return text
}
