package sim

import (
	"maps"
	"slices"

	"charter/internal/heap"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// clouds does in virtual time what the providers do. It keeps its own record of each machine.
type clouds struct {
	hosts    *hosts
	machines map[ledger.MachineID]*Machine
	agenda   heap.Heap[*Machine]
	news     site.Feeds
	inUse    map[string]unit.Resources // of each pool's quota
}

// Machine is a rented machine, as its provider saw it.
type Machine struct {
	ledger.Machine // with times on the simulation's clock; Ready is Never unless it came up

	due     unit.Time // of its launch or its boot, whichever is to come
	warning unit.Time // when its reclaim is announced, if that is to come
	market  site.Market
	leaving bool
	fate    launchFate
	skew    unit.Duration // of the clock in which its life is reported
	journal []world.Event

	executions map[plan.GrantID]*execution
}

// launchFate is how a launch will go.
type launchFate struct {
	lag     unit.Duration
	refusal ledger.Ending // empty if there is a machine to be had
	boot    unit.Duration
}

func (c *clouds) do(order world.Order) {
	h, row := c.hosts, order.For()
	m := c.machines[row.ID]
	if m == nil {
		m = &Machine{Machine: ledger.Machine{ID: row.ID, Job: row.Job, Pool: row.Pool, Type: row.Type, Size: row.Size, Tariff: row.Tariff, Zone: row.Zone, Bid: row.Bid, State: ledger.Wished, Ready: unit.Never, Doom: unit.Never}, warning: unit.Never}
		c.machines[m.ID], m.executions = m, map[plan.GrantID]*execution{}
		if rent, isRent := order.(world.Rent); isRent {
			cloud, _ := h.site.CloudNamed(m.Pool)
			m.fate = h.scene.launches(m, h.site.Clouds[cloud].Boot+plan.Staging(h.site, rent.Spec))
			m.due, m.market = h.now.Add(m.fate.lag), h.site.Clouds[cloud].Spot.Market(m.Type, m.Zone)
		}
	}
	if _, isRent := order.(world.Rent); m.State == ledger.Gone || isRent && row.Orders <= m.Orders {
		for _, event := range m.journal {
			h.scene.tell(m, event)
		}
	} else if isRent {
		if m.Funded, m.Orders = row.Told, row.Orders; m.Billed {
			m.Funded = max(m.Funded, h.now.Sub(m.Life.Start))
			h.scene.tell(m, world.Confirmed{Machine: m.ID, Orders: m.Orders, Reading: m.reading(h.now)})
		}
		c.agenda.Push(m.next(), m)
	} else {
		c.giveBack(m)
	}
}

// giveBack ends a machine once it has stopped, or as its funding does if that is sooner.
func (c *clouds) giveBack(m *Machine) {
	h := c.hosts
	cloud, _ := h.site.CloudNamed(m.Pool)
	if lag := h.scene.lag(h.site.Clouds[cloud].Stop); lag > 0 && m.Billed {
		m.Funded, m.leaving = min(m.Funded, h.now.Sub(m.Life.Start)+lag), true
		c.agenda.Push(m.next(), m)
	} else {
		c.end(m, ledger.GivenBack)
	}
}

// next returns when something next happens to a machine by itself.
func (m *Machine) next() unit.Time {
	switch m.State {
	case ledger.Wished:
		return m.due
	case ledger.Booting:
		return min(m.due, m.Life.Start.Add(m.Funded), m.warning, m.Doom)
	case ledger.Up:
		return min(m.Life.Start.Add(m.Funded), m.warning, m.Doom)
	}
	return unit.Never
}

// step does what is first on the agenda, if that still stands.
func (c *clouds) step() {
	h, m := c.hosts, c.agenda.Pop()
	switch {
	case m.next() != h.now:
		return
	case m.State == ledger.Wished:
		c.launch(m)
	case m.Doom == h.now:
		c.end(m, ledger.Reclaimed)
	case m.warning == h.now:
		m.warning = unit.Never
		c.report(m, world.Warned{Machine: m.ID, At: m.Doom.Add(h.skew)})
	case m.Life.Start.Add(m.Funded) == h.now && m.leaving:
		c.end(m, ledger.GivenBack)
	case m.Life.Start.Add(m.Funded) == h.now:
		c.end(m, ledger.Unfunded)
	default:
		m.State, m.Ready = ledger.Up, h.now
		c.report(m, world.Booted{Machine: m.ID})
	}
	if m.State != ledger.Gone {
		c.agenda.Push(m.next(), m)
	}
}

func (c *clouds) launch(m *Machine) {
	h, used := c.hosts, c.inUse[m.Pool].Plus(site.QuotaFor(m.Size))
	switch cloud, _ := h.site.CloudNamed(m.Pool); {
	case m.fate.refusal != "":
		c.end(m, m.fate.refusal)
	case m.Zone != "" && !m.market.Grants(h.now, m.Bid):
		c.end(m, ledger.NoCapacity)
	case !h.site.Clouds[cloud].Quota.Amount().Covers(used):
		c.end(m, ledger.OverQuota)
	default:
		c.inUse[m.Pool], m.skew = used, h.skew
		m.State, m.Billed, m.Life.Start, m.due = ledger.Booting, true, h.now, h.now.Add(m.fate.boot)
		m.foresee()
		c.report(m, world.Launched{Machine: m.ID, At: h.now.Add(m.skew)})
	}
}

// end ends a machine, and its tasks with it.
func (c *clouds) end(m *Machine, why ledger.Ending) {
	h := c.hosts
	for _, id := range slices.Sorted(maps.Keys(m.executions)) {
		m.executions[id].vanish(why)
	}
	gone := world.Gone{Machine: m.ID, Billed: m.Billed, Ending: why}
	if m.State, m.Ending = ledger.Gone, why; m.Billed {
		m.Life.End, c.inUse[m.Pool] = h.now, c.inUse[m.Pool].Minus(site.QuotaFor(m.Size))
		gone.Life = m.Life.Start.Add(m.skew).For(m.Life.Length())
		m.Reading = m.reading(h.now)
		gone.Amount = m.Reading.Amount
	}
	c.report(m, gone)
}

func (c *clouds) report(m *Machine, event world.Event) {
	m.journal = append(m.journal, event)
	c.hosts.scene.tell(m, event)
}
