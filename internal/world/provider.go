package world

import (
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/price"
	"charter/internal/unit"
)

// Provider rents the machines of one cloud, and reports through the function that it was made with.
//
// The cap rests on three rules. One id never makes two machines. A machine ends by itself, with no word from
// the server, once it has lived as long as it was last told. And no more is charged than its tariff for that life.
type Provider interface {
	// Do carries out orders without waiting for the cloud. The first call, which may be empty, has one for
	// every machine that is not known to be gone.
	Do(orders []Order)
	// Close lets go of the cloud. Machines live on until their funding ends.
	Close() error
}

// Order is an effect that is for a Provider.
type Order interface {
	Effect
	// For returns the machine as the ledger has it.
	For() *ledger.Machine
}

// Rent orders a machine to be launched and made ready for a job, to live for Machine.Told. For a machine that
// the provider knows, it launches nothing anew: it lets it live that long, which may be less than it was told
// before, and has its reports sent again.
type Rent struct {
	Machine ledger.Machine
	Spec    *job.Spec
}

// GiveBack orders a machine to be ended or, if it has not been launched, never to be. Gone confirms it, each
// time that it is ordered.
type GiveBack struct{ Machine ledger.Machine }

// For implements Order.
func (o Rent) For() *ledger.Machine { return &o.Machine }

// For implements Order.
func (o GiveBack) For() *ledger.Machine { return &o.Machine }

// Launched reports that a machine is billed from a time. Like every report, it may come more than once, but
// the reports of one machine come in order.
type Launched struct {
	Machine ledger.MachineID
	At      unit.Time
}

// Booted reports that a machine can take its job's tasks.
type Booted struct{ Machine ledger.MachineID }

// Gone reports that a machine has ended, or was never launched and never will be. It confirms that the machine's
// tasks have stopped, and comes after whatever else will be heard of them.
type Gone struct {
	Machine ledger.MachineID
	Billed  bool
	Life    unit.Span
	Amount  unit.Money // the bill of a spot machine
	Ending  ledger.Ending
	Detail  string
}

// Confirmed answers a Rent for a machine that has been launched, once the machine will live no longer than it says.
// For a spot machine it tells what that has cost so far.
type Confirmed struct {
	Machine ledger.MachineID
	Orders  int // as in the order
	ledger.Reading
}

// Warned reports that a spot machine will be reclaimed at a time.
type Warned struct {
	Machine ledger.MachineID
	At      unit.Time
}

// Seen reports points of a spot market that have come to pass: its history at the start, and then each change.
// Points that are not later than those before are ignored. A cloud that does not publish availability has each Up.
type Seen struct {
	Pool string
	price.Series
}

func (Rent) effect()     {}
func (GiveBack) effect() {}
func (Launched) event()  {}
func (Booted) event()    {}
func (Confirmed) event() {}
func (Warned) event()    {}
func (Seen) event()      {}
func (Gone) event()      {}
