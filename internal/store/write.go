package store

import (
	"context"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/unit"
	"charter/internal/world"
)

// Batch is records on their way to the disk. It shares nothing with the engine that the engine changes.
type Batch struct {
	rows     []row
	specs    []newSpec
	receipts map[job.ID]Receipt
}

// row is a statement with its arguments.
type row struct {
	statement string
	args      []any
}

// newSpec is encoded only at the commit, off the engine's goroutine, since a spec never changes.
type newSpec struct {
	job  job.ID
	key  string
	spec *job.Spec
}

// Receipt is what is kept of a submit that had an idempotency key.
type Receipt struct {
	Request []byte // a digest
	Answer  any    // stored as JSON
}

const (
	putJob = `INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
		SET state = excluded.state, finished = excluded.finished, status = excluded.status, plan = excluded.plan`
	putSpec = `INSERT INTO specs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (job) DO UPDATE
		SET spec = excluded.spec, environment = excluded.environment`
	putMachine = `INSERT INTO machines VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
		SET bill = excluded.bill, status = excluded.status`
	putGrant    = `INSERT OR REPLACE INTO grants VALUES (?, ?, ` + placeNames + `, ?)`
	deleteGrant = `DELETE FROM grants WHERE id = ?`
	putAttempt  = `INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ` + placeNames + `, ?, ?)`
	putPace     = `INSERT OR REPLACE INTO paces VALUES (?, ?, ?)`
	putHost     = `INSERT OR REPLACE INTO hosts VALUES (?, ?)`
	putCounters = `UPDATE counters SET last_job = max(last_job, ?), last_grant = max(last_grant, ?), last_machine = max(last_machine, ?)`

	// placeNames takes the two values of place. Only a machine's row has its name, so machines are written first.
	placeNames = `coalesce(?, (SELECT json_group_array(name ORDER BY key) FROM json_each(?) JOIN machines ON machines.id = value))`
)

// Encode copies records into a batch. Receipts are for the jobs that are new.
func (s *Store) Encode(records world.Records, receipts map[job.ID]Receipt) *Batch {
	b := &Batch{receipts: receipts}
	for _, record := range records.Jobs {
		b.addJob(record)
	}
	for _, m := range records.Machines {
		var bill any
		if m.State == ledger.Gone {
			bill = int64(m.Spent(unit.Never))
		}
		b.add(putMachine, int64(m.ID), ledger.Name(m.Pool, m.ID), int64(m.Job), s.site.Rehearses(m.Pool), bill, toJSON(m))
	}
	for _, p := range records.Paces {
		b.add(putPace, p.Profile, p.Type, toJSON(p.Pace))
	}
	for _, sighting := range records.Sightings {
		b.addSighting(sighting)
	}
	for _, grant := range records.Grants {
		hosts, machines := place(s.HostNames(grant.Hosts), grant.Machines)
		b.add(putGrant, int64(grant.ID), int64(grant.Job), hosts, machines, toJSON(grant))
	}
	for _, id := range records.Released {
		b.add(deleteGrant, int64(id))
	}
	for _, a := range records.Attempts {
		b.addAttempt(a.Job, Attempt{Step: a.Step, Task: a.Task, Hosts: s.HostNames(a.Hosts), Result: a.Result}, a.Machines)
	}
	for _, host := range records.Hosts {
		b.add(putHost, s.site.Hosts[host.Host].Name, toJSON(host.Service))
	}
	if !b.Empty() { // a counter matters only once a row has its number
		b.add(putCounters, int64(records.LastJob), int64(records.LastGrant), int64(records.LastMachine))
	}
	return b
}

func (b *Batch) add(statement string, args ...any) { b.rows = append(b.rows, row{statement, args}) }

func (b *Batch) addJob(record world.JobRecord) {
	j := record.Job
	var finished, planned any
	if j.State.Final() {
		finished = int64(j.Finished)
	}
	var booked plan.Plan
	if record.Plan != nil {
		booked = record.Plan()
	}
	if len(j.Progress) > 1 {
		j, booked = b.addSteps(j, record.Steps, booked)
	}
	if len(booked.Segments)+len(booked.Rentals) > 0 {
		planned = toJSON(booked)
	}
	b.add(putJob, int64(j.ID), orNull(j.Spec.Name), string(j.State), finished, toJSON(j), planned)
	if record.NewSpec {
		b.specs = append(b.specs, newSpec{j.ID, j.Key, j.Spec})
	}
}

func (b *Batch) addAttempt(id job.ID, a Attempt, rented []ledger.MachineID) {
	hosts, machines := place(a.Hosts, rented)
	b.add(putAttempt, int64(id), a.Step, a.Task.Index, a.Task.Attempt, a.Task.Retried, hosts, machines,
		string(a.Result.Outcome), toJSON(a.Result))
}

// place returns the names of a task's hosts or the numbers of its machines, and NULL for the other.
func place(hosts []string, machines []ledger.MachineID) (any, any) {
	if len(machines) > 0 {
		return nil, toJSON(machines)
	}
	return toJSON(hosts), nil
}

// HostNames returns the names of some hosts, by rank.
func (s *Store) HostNames(hosts ranges.Set) []string {
	names := make([]string, 0, hosts.Len())
	for number := range hosts.All() {
		names = append(names, s.site.Hosts[number].Name)
	}
	return names
}

// Empty reports whether the batch has nothing to write.
func (b *Batch) Empty() bool { return len(b.rows) == 0 }

// Commit writes all of a batch or none of it, and returns once it is on disk.
func (s *Store) Commit(ctx context.Context, b *Batch) error {
	if b.Empty() {
		return nil
	}
	return s.writer.transact(ctx, func(t *transaction) {
		for _, row := range b.rows {
			t.exec(row.statement, row.args...)
		}
		environments := environmentWriter{}
		for _, n := range b.specs {
			var request, answer any
			if receipt, ok := b.receipts[n.job]; ok {
				request, answer = receipt.Request, toJSON(receipt.Answer)
			}
			s.keys.add(n.key)
			environment := environments.write(t, n.spec.Env)
			t.exec(putSpec, int64(n.job), toJSON(storeSpec(n.spec)), environment, orNull(n.key), request, answer)
		}
	})
}
