package sim

import (
	"encoding/json"
	"math"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/unit"
)

// This is the witness's part on rented machines. It goes by the provider's records and the site's prices.

// billFor returns what the provider charges for a machine that lives so long, unit by unit in its own arithmetic.
// A spot machine's future is taken at its bid.
func (w *witness) billFor(m *Machine, life unit.Duration) unit.Money {
	cloud, _ := w.site.CloudNamed(m.Pool)
	tariff := w.site.Clouds[cloud].TypeNamed(m.Type).Tariff
	units := int64(math.Ceil(float64(max(life, tariff.Minimum)) / float64(tariff.Unit)))
	if m.Ending == ledger.Reclaimed && m.market.Refund {
		units = int64(life / tariff.Unit)
	}
	hourly := units * int64(tariff.Hourly) // summed over the units
	if m.Zone != "" {
		hourly = 0
		for n := range units {
			begins, price := m.Life.Start.Add(tariff.Unit.Times(int(n))), m.Bid
			if m.Billed && (begins <= w.hosts.now || m.State == ledger.Gone) {
				price = min(price, m.market.At(begins).Price)
			}
			hourly += int64(price)
		}
	}
	return unit.Money(math.Ceil(float64(hourly)*float64(tariff.Unit)/float64(unit.Hour) - 1e-6))
}

// checkCap checks that a job's bill would stay within its cap, even if the server never came back.
func (w *witness) checkCap(id job.ID) {
	var worst unit.Money
	for _, m := range w.hosts.clouds.machines {
		switch {
		case m.Job != id:
		case m.State != ledger.Gone:
			worst += w.billFor(m, m.Funded)
		case m.Billed:
			worst += w.billFor(m, m.Life.Length())
		}
	}
	budget := w.disk.jobs[id].Job.Spec.Budget
	w.require(worst <= budget, "job %d may be billed %v, and its cap is %v", id, worst, budget)
}

func (w *witness) checkOrdered(row *ledger.Machine) {
	stored := w.disk.machines[row.ID]
	w.require(stored.Funded >= row.Funded && stored.Job == row.Job, "machine %d is ordered with no money held on disk", row.ID)
	w.require(row.ID < 3000, "machines are launched without end, such as %+v\nfor %s", w.disk.machines[row.ID-1], must(json.Marshal(w.disk.jobs[row.Job].Job)))
	w.checkCap(row.Job)
}

// checkMachines checks a task that begins on rented machines.
func (w *witness) checkMachines(x *execution) {
	for _, id := range x.Machines {
		m, used, gpus := w.hosts.clouds.machines[id], unit.Resources{}, map[int]bool{}
		w.require(m.State == ledger.Up && m.Job == x.Job, "task %v begins on machine %d, which is %s and for job %d", x.task(), id, m.State, m.Job)
		w.require(m.Zone == "" || x.step().Interrupt.MayRunAgain(), "task %v begins on a spot machine", x.task())
		for _, other := range w.running {
			for rank, on := range other.Machines {
				if on != id {
					continue
				}
				used = used.Plus(other.Size)
				for i := 0; other.GPUs != nil && i < len(other.GPUs[rank]); i++ {
					gpus[other.GPUs[rank][i]] = true
				}
			}
		}
		w.require(m.Size.Covers(used) && len(gpus) == int(used.GPUs), "machine %d holds %v", id, used)
	}
}

// checkLedger checks the end of a run: no machine is left, and the ledger has the provider's bill for each.
func (w *witness) checkLedger() {
	w.require(len(w.disk.machines) == len(w.hosts.clouds.machines), "the ledger has %d machines, and the provider %d", len(w.disk.machines), len(w.hosts.clouds.machines))
	for id, m := range w.hosts.clouds.machines {
		row, bill := w.disk.machines[id], unit.Money(0)
		if m.Billed {
			bill = w.billFor(m, m.Life.Length())
		}
		w.require(m.State == ledger.Gone && row.State == ledger.Gone, "machine %d is %s, and %s in the ledger", id, m.State, row.State)
		w.require(m.Ending != ledger.OverQuota || w.faulty, "machine %d was launched into quota that was not free", id)
		w.require(row.Spent(unit.Never) == bill || m.Zone != "" && row.Spent(unit.Never) == bill+1, "machine %d is billed %v, and the ledger has %v", id, bill, row.Spent(unit.Never))
	}
}
