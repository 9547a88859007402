package sim

import (
	"cmp"
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/world"
)

// disk stands in for the store. It shares nothing that can change with an engine.
type disk struct {
	jobs        map[job.ID]*jobRow
	machines    map[ledger.MachineID]ledger.Machine
	paces       map[plan.Trial]plan.Pace
	grants      map[plan.GrantID]*plan.Grant
	hosts       map[int]world.HostRecord
	sightings   []world.Sighting
	attempts    []world.Attempt
	lastJob     job.ID
	lastGrant   plan.GrantID
	lastMachine ledger.MachineID
}

type jobRow struct {
	Job  *job.Job
	Plan plan.Plan
}

func newDisk() disk {
	return disk{
		jobs: map[job.ID]*jobRow{}, grants: map[plan.GrantID]*plan.Grant{}, hosts: map[int]world.HostRecord{},
		machines: map[ledger.MachineID]ledger.Machine{}, paces: map[plan.Trial]plan.Pace{},
	}
}

func (d *disk) write(records *world.Records) {
	for _, row := range records.Jobs {
		copied := jobRow{Job: new(row.Job.Clone())}
		if row.Plan != nil {
			copied.Plan = copyPlan(row.Plan())
		}
		old := d.jobs[row.Job.ID]
		if !row.NewSpec {
			copied.Job.Spec = old.Job.Spec
		}
		if !row.Job.State.Final() {
			copied.keepOtherSteps(old, row.Steps)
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
	for _, m := range records.Machines {
		d.machines[m.ID] = *m
	}
	for _, row := range records.Paces {
		d.paces[row.Trial] = row.Pace
	}
	d.attempts, d.sightings = append(d.attempts, records.Attempts...), append(d.sightings, records.Sightings...)
	d.lastJob, d.lastGrant, d.lastMachine = records.LastJob, records.LastGrant, records.LastMachine
}

// keepOtherSteps makes a row as the old one was, if there was one, in all but some steps.
func (row *jobRow) keepOtherSteps(old *jobRow, steps []int) {
	progress := make([]job.Progress, len(row.Job.Progress))
	if old != nil {
		copy(progress, old.Job.Progress)
		for _, s := range old.Plan.Segments {
			if !slices.Contains(steps, s.Step) {
				row.Plan.Segments = append(row.Plan.Segments, s)
			}
		}
	}
	for _, step := range steps {
		progress[step] = row.Job.Progress[step]
	}
	row.Job.Progress = progress
	slices.SortStableFunc(row.Plan.Segments, func(a, b *plan.Segment) int { return cmp.Or(plan.ByStart(a, b), a.Step-b.Step) })
}

// read returns the rows of unfinished work.
func (d *disk) read() world.Records {
	records := world.Records{LastJob: d.lastJob, LastGrant: d.lastGrant, LastMachine: d.lastMachine}
	for _, row := range inOrder(d.jobs) {
		if !row.Job.State.Final() {
			records.Jobs = append(records.Jobs, world.JobRecord{Job: new(row.Job.Clone()), Plan: func() plan.Plan { return copyPlan(row.Plan) }})
		}
	}
	for _, g := range inOrder(d.grants) {
		records.Grants = append(records.Grants, copyGrant(g))
	}
	for _, m := range inOrder(d.machines) {
		if m.State != ledger.Gone {
			records.Machines = append(records.Machines, &m)
		}
	}
	for trial, pace := range d.paces {
		records.Paces = append(records.Paces, world.PaceRecord{Trial: trial, Pace: pace})
	}
	records.Hosts, records.Sightings = inOrder(d.hosts), d.sightings
	return records
}

func inOrder[K ~int | ~int64, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

// copyPlan keeps of a plan what the store does.
func copyPlan(p plan.Plan) (copied plan.Plan) {
	for _, s := range p.Segments {
		copied.Segments = append(copied.Segments, new(*s))
	}
	for _, r := range p.Rentals {
		copied.Rentals = append(copied.Rentals, &plan.Rental{Job: r.Job, Number: r.Number, Pool: r.Pool, Type: r.Type, Zone: r.Zone, Span: r.Span, Ready: r.Ready, Machine: r.Machine})
	}
	return copied
}

func copyGrant(g *plan.Grant) *plan.Grant {
	copied := *g
	copied.Tasks = slices.Clone(g.Tasks)
	return &copied
}
