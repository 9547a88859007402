package sim

import (
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/world"
)

// disk stands in for the store. It shares nothing that can change with an engine.
type disk struct {
	jobs      map[job.ID]*world.JobRecord
	grants    map[plan.GrantID]*plan.Grant
	hosts     map[int]world.HostRecord
	attempts  []world.Attempt
	lastJob   job.ID
	lastGrant plan.GrantID
}

func newDisk() disk {
	return disk{jobs: map[job.ID]*world.JobRecord{}, grants: map[plan.GrantID]*plan.Grant{}, hosts: map[int]world.HostRecord{}}
}

func (d *disk) write(records *world.Records) {
	for _, row := range records.Jobs {
		copied := copyJob(row)
		if !row.NewSpec {
			copied.Job.Spec = d.jobs[row.Job.ID].Job.Spec
		}
		d.jobs[row.Job.ID] = &copied
	}
	for _, g := range records.Grants {
		d.grants[g.ID] = copyGrant(g)
	}
	for _, id := range records.Released {
		delete(d.grants, id)
	}
	for _, row := range records.Hosts {
		d.hosts[row.Host] = row
	}
	d.attempts = append(d.attempts, records.Attempts...)
	d.lastJob, d.lastGrant = records.LastJob, records.LastGrant
}

// read returns the rows of unfinished work.
func (d *disk) read() world.Records {
	records := world.Records{LastJob: d.lastJob, LastGrant: d.lastGrant}
	for _, row := range inOrder(d.jobs) {
		if !row.Job.State.Final() {
			records.Jobs = append(records.Jobs, copyJob(*row))
		}
	}
	for _, g := range inOrder(d.grants) {
		records.Grants = append(records.Grants, copyGrant(g))
	}
	records.Hosts = inOrder(d.hosts)
	return records
}

func inOrder[K ~int | ~int64, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func copyJob(row world.JobRecord) world.JobRecord {
	copied := world.JobRecord{Job: new(row.Job.Clone())}
	for _, s := range row.Plan {
		copied.Plan = append(copied.Plan, new(*s))
	}
	return copied
}

func copyGrant(g *plan.Grant) *plan.Grant {
	copied := *g
	copied.Tasks = slices.Clone(g.Tasks)
	return &copied
}
