// Package ledger accounts for the money that rented machines cost.
//
// A machine's row is stored before its launch, with the time up to which it is funded, and the provider is
// told no later end than the row has. So what is held covers the bill whatever becomes of the server.
// What has been spent follows from the rows and the time, so there is no running total to go wrong.
package ledger

import (
	"strconv"

	"charter/internal/job"
	"charter/internal/price"
	"charter/internal/unit"
)

// MachineID numbers rented machines from 1. No number that was stored is used twice.
type MachineID int64

// Name returns what users know a machine by. No host of their own can have such a name.
func Name(pool string, id MachineID) string { return pool + "/" + strconv.FormatInt(int64(id), 10) }

// Machine is a machine that has been asked for, and what has become of it.
type Machine struct {
	ID     MachineID      `json:"-"`
	Job    job.ID         `json:"job"`
	Rental int            `json:"rental"` // its number in the job's plan
	Pool   string         `json:"pool"`
	Type   string         `json:"type"`
	Size   unit.Resources `json:"size"`
	Tariff price.Tariff   `json:"tariff"` // of a spot machine, at its bid

	// Of a spot machine:
	Zone    string     `json:"zone,omitempty"`
	Bid     unit.Money `json:"bid,omitempty"`
	Reading Reading    `json:"reading,omitzero"` // the provider's latest
	Doom    unit.Time  `json:"doom,omitempty"`   // when it will be reclaimed, once that has been announced

	State   State         `json:"state"`
	Ordered unit.Time     `json:"ordered"`
	Funded  unit.Duration `json:"funded"`           // the longest after its launch that it may have been told to live
	Told    unit.Duration `json:"told"`             // what it was told last. Funded comes down to this once the provider has confirmed it
	Orders  int           `json:"orders"`           // how often that has changed
	Billed  bool          `json:"billed,omitempty"` // the provider has said that it was launched
	Life    unit.Span     `json:"life,omitzero"`    // as the provider bills it, as far as is known
	Ready   unit.Time     `json:"ready,omitempty"`  // zero unless it came up
	Ending  Ending        `json:"ending,omitempty"`
	Detail  string        `json:"detail,omitempty"` // the provider's words on its ending
}

// Reading is what has been charged for the first part of a machine's life.
type Reading struct {
	Life   unit.Duration `json:"life"` // whole billing units
	Amount unit.Money    `json:"amount"`
}

// Most returns the most that a machine with a reading and a tariff can cost if it lives so long.
func (r Reading) Most(t price.Tariff, life unit.Duration) unit.Money {
	return r.Amount + t.For(max(0, t.Paid(life)-r.Life))
}

// State is where a machine is in its life.
type State string

// The states of a machine, in order.
const (
	Wished   State = "wished" // the provider has yet to answer
	Booting  State = "booting"
	Up       State = "up"
	Returned State = "returned" // its end has been ordered
	Gone     State = "gone"     // and confirmed
)

// Ending is why a machine is gone.
type Ending string

// The endings of a machine.
const (
	GivenBack  Ending = "given-back"
	Unfunded   Ending = "unfunded" // it ended itself when its funding did
	NeverUp    Ending = "no-boot"  // it was launched, and did not come up
	Died       Ending = "died"     // after it came up
	Reclaimed  Ending = "reclaimed"
	NoCapacity Ending = "no-capacity"
	OverQuota  Ending = "over-quota"
)

// Spent returns what has been charged for the machine by a time. A spot machine's price varies, so between and
// after the provider's readings it is taken to be their mean.
func (m *Machine) Spent(by unit.Time) unit.Money {
	if !m.Billed || by < m.Life.Start {
		return 0
	}
	life := min(by.Sub(m.Life.Start), m.Funded)
	if m.State == Gone {
		life = min(by, m.Life.End).Sub(m.Life.Start)
	}
	if m.Reading.Life == 0 {
		return m.Tariff.Bill(life)
	}
	mean := unit.MulDivUp(int64(m.Reading.Amount), int64(m.Tariff.Paid(life)), int64(m.Reading.Life))
	return min(unit.Money(mean), m.Reading.Most(m.Tariff, life))
}

// Held returns what the machine may yet cost, besides what has been Spent by now.
func (m *Machine) Held(now unit.Time) unit.Money {
	if m.State == Gone {
		return 0
	}
	return m.Reading.Most(m.Tariff, m.Funded) - m.Spent(now)
}
