// Package local is the provider of a rehearsal: each machine is this computer, and its bill is only pretended.
//
// It plays a cloud's part in earnest. Like a cloud, it keeps a record of each machine apart from the ledger,
// and a machine's end follows from that record and the time. So the end comes whether or not a server runs.
package local

import (
	"errors"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// vacancyPoll is how often a machine that has ended is asked whether its tasks have been heard of.
const vacancyPoll = 20 * unit.Millisecond

// Config is what a Provider needs.
type Config struct {
	Folder string // for the records
	Boot   unit.Duration
	Spot   *site.Spot // nil if the pool has no spot market
	// Report is given each event. It must not block.
	Report func(world.Event)
	// Busy reports whether anything is yet to be heard of a machine's tasks. Their curfews end them within its funding.
	Busy func(ledger.MachineID) bool
	Log  *slog.Logger
}

// Eviction asks for the tasks of a reclaimed machine to be killed, since this computer does not vanish. It is for
// the server and not the engine, and is reported until the machine is no longer Busy.
type Eviction struct {
	world.Found
	Job     job.ID
	Machine ledger.MachineID
}

// Provider is the world.Provider for a pool with the driver local.
type Provider struct {
	config Config

	mu       sync.Mutex
	machines map[ledger.MachineID]*machine // until they are reported gone
}

var _ world.Provider = (*Provider)(nil)

type machine struct {
	Record
	booted, warned bool // the engine has been told so
	alarm          *time.Timer
}

// New returns a provider. It reads a machine's record when it is first given an order for that.
func New(config Config) *Provider {
	return &Provider{config: config, machines: map[ledger.MachineID]*machine{}}
}

// Do implements world.Provider. When it returns, the records have all that was ordered.
func (p *Provider) Do(orders []world.Order) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, order := range orders {
		row, now := order.For(), unit.FromTime(time.Now())
		m := p.machines[row.ID]
		if m == nil {
			m = &machine{Record: p.recall(row, now)}
			p.machines[row.ID] = m
		}
		market := p.config.Spot.Market(row.Type, row.Zone)
		if next := m.after(order, now, p.config.Boot, market); next != m.Record {
			p.change(m, next)
		}
		if m.booted, m.warned = false, false; m.Billed {
			p.config.Report(world.Launched{Machine: m.ID, At: m.Life.Start})
		}
		if m.lives(now) && m.Life.Length() <= row.Told {
			p.config.Report(world.Confirmed{Machine: m.ID, Orders: row.Orders, Reading: m.reading(now, market)})
		}
		p.follow(m)
	}
}

// recall returns a machine's record, which is blank if there has been no order for it.
func (p *Provider) recall(row *ledger.Machine, now unit.Time) Record {
	blank := Record{ID: row.ID, Job: row.Job, Ordered: row.Ordered, Tariff: row.Tariff, Bid: row.Bid}
	stored, err := read(blank.path(p.config.Folder))
	switch {
	case err == nil:
		return stored
	case errors.Is(err, fs.ErrNotExist) && !row.Billed:
		return blank
	}
	// It may have been launched, so it must not be again.
	blank.Ending, blank.Detail = ledger.Died, err.Error()
	if blank.Billed = row.Billed; row.Billed {
		blank.Life = row.Life.Start.For(min(max(0, now.Sub(row.Life.Start)), row.Funded))
		blank.Bill = row.Reading.Most(row.Tariff, blank.Life.Length())
	}
	return blank
}

// change takes effect only if it can be recorded, as an order that never reached a cloud has none.
func (p *Provider) change(m *machine, next Record) {
	err := next.write(p.config.Folder)
	if err == nil {
		m.Record = next
		return
	}
	if p.config.Log.Warn("cannot record a rehearsal's machine", "machine", m.ID, "error", err); m.Ending == "" {
		m.Ending, m.Detail = ledger.NoCapacity, err.Error()
	}
}

// follow reports what has become of a machine by now, and looks again when more may have.
func (p *Provider) follow(m *machine) {
	m.stopAlarm()
	now, next := unit.FromTime(time.Now()), m.Life.End
	switch {
	case now >= m.Life.End && !p.config.Busy(m.ID):
		delete(p.machines, m.ID)
		p.config.Report(world.Gone{Machine: m.ID, Billed: m.Billed, Life: m.Life, Amount: m.Bill, Ending: m.Ending, Detail: m.Detail})
		return
	case now >= m.Life.End:
		if next = now.Add(vacancyPoll); m.Ending == ledger.Reclaimed {
			p.config.Report(Eviction{Job: m.Job, Machine: m.ID})
		}
	case now < m.Ready:
		next = min(next, m.Ready)
	case !m.booted:
		m.booted = true
		p.config.Report(world.Booted{Machine: m.ID})
	}
	switch {
	case !m.lives(now) || m.warned:
	case now < m.Warning:
		next = min(next, m.Warning)
	default:
		m.warned = true
		p.config.Report(world.Warned{Machine: m.ID, At: m.Doom})
	}
	// Timers stop while the computer sleeps.
	m.alarm = time.AfterFunc(min(next.Sub(now), unit.Second).Std(), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.machines[m.ID] == m {
			p.follow(m)
		}
	})
}

func (m *machine) stopAlarm() {
	if m.alarm != nil {
		m.alarm.Stop()
	}
}

// Close implements world.Provider.
func (p *Provider) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.machines {
		m.stopAlarm()
	}
	clear(p.machines)
	return nil
}
