package store

import (
	"context"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/unit"
)

// Machine is a row of the ledger.
type Machine struct {
	*ledger.Machine
	Pretended bool // it was rented in a rehearsal
}

const (
	selectMachines  = `SELECT id, pretended, status FROM machines `
	machinesNotGone = selectMachines + `INDEXED BY machines_not_gone WHERE bill IS NULL ORDER BY id`
)

func scanMachine(scan scanner) (Machine, error) {
	m := Machine{Machine: new(ledger.Machine)}
	err := scan(&m.ID, &m.Pretended, fromJSON{m.Machine})
	return m, err
}

// Machines returns every machine that was asked for by one job or, with zero, by any. They are in order of id.
func (s *Store) Machines(ctx context.Context, id job.ID) (machines []Machine, err error) {
	err = s.reader.transact(ctx, func(t *transaction) {
		if id == 0 {
			machines = query(t, scanMachine, selectMachines+`ORDER BY id`)
		} else {
			machines = query(t, scanMachine, selectMachines+`INDEXED BY machines_by_job WHERE job = ? ORDER BY id`, int64(id))
		}
	})
	return machines, err
}

// Cost is what a job's machines have been charged.
type Cost struct {
	Spent     unit.Money
	Pretended bool
}

// Costs returns the cost by now of those of some jobs that have asked for a machine.
func (s *Store) Costs(ctx context.Context, now unit.Time, ids ...job.ID) (costs map[job.ID]Cost, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	const ofJobs = `job IN (SELECT value FROM json_each(?))`
	costs = map[job.ID]Cost{}
	err = s.reader.transact(ctx, func(t *transaction) {
		query(t, func(scan scanner) (any, error) {
			var id job.ID
			var cost Cost
			err := scan(&id, &cost.Spent, &cost.Pretended)
			costs[id] = cost
			return nil, err
		}, `SELECT job, coalesce(sum(bill), 0), min(pretended) FROM machines INDEXED BY machines_by_job WHERE `+ofJobs+` GROUP BY job`, toJSON(ids))
		for _, m := range query(t, scanMachine, selectMachines+`INDEXED BY machines_not_gone WHERE bill IS NULL AND `+ofJobs, toJSON(ids)) {
			costs[m.Job] = Cost{costs[m.Job].Spent + m.Spent(now), costs[m.Job].Pretended}
		}
	})
	return costs, err
}
