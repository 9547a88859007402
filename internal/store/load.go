package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/ranges"
	"charter/internal/world"
)

const unfinished = `state IN ('waiting', 'running')`

// MissingHostError says that a task was running on a host which the site no longer has.
type MissingHostError struct {
	Job  job.ID
	Host string
}

func (e *MissingHostError) Error() string {
	return fmt.Sprintf("job %d was running on host %q, which the site no longer has", e.Job, e.Host)
}

// MissingPoolError says that a machine may still be running in a pool which the site can no longer reach.
type MissingPoolError struct{ Machine *ledger.Machine }

func (e *MissingPoolError) Error() string {
	m := e.Machine
	return fmt.Sprintf("job %d has machine %s, and the site no longer rents from a pool %q", m.Job, ledger.Name(m.Pool, m.ID), m.Pool)
}

// Load returns what an engine recovers from: unfinished jobs and live grants by id, what has been said
// about the site's hosts, the machines that are not gone, what has been learned of speeds and markets, and the counters.
func (s *Store) Load(ctx context.Context) (world.Records, error) {
	var records world.Records
	err := s.reader.transact(ctx, func(t *transaction) {
		records = loadCounters(t)
		records.Jobs = loadJobs(t)
		records.Hosts = s.loadHosts(t)
		records.Paces, records.Sightings = loadPaces(t), loadSightings(t)
		for _, m := range query(t, scanMachine, machinesNotGone) {
			if cloud, found := s.site.CloudNamed(m.Pool); !found || s.site.Clouds[cloud].Driver == "" {
				t.fail(&MissingPoolError{m.Machine})
			}
			records.Machines = append(records.Machines, m.Machine)
		}
		for _, grant := range loadGrants(t) {
			if missing := s.numberHosts(grant); missing != nil {
				t.fail(missing)
			}
			records.Grants = append(records.Grants, grant.Grant)
		}
	})
	return records, err
}

func loadCounters(t *transaction) (records world.Records) {
	query(t, func(scan scanner) (any, error) {
		return nil, scan(&records.LastJob, &records.LastGrant, &records.LastMachine)
	}, `SELECT last_job, last_grant, last_machine FROM counters`)
	return records
}

func loadJobs(t *transaction) []world.JobRecord {
	environments := map[string][]string{}
	query(t, func(scan scanner) (any, error) {
		var hash, packed []byte
		err := scan(&hash, &packed)
		environments[string(hash)] = unpackEnvironment(packed)
		return nil, err
	}, `SELECT hash, variables FROM environments WHERE hash IN (`+environmentsInUse+`)`)

	return query(t, func(scan scanner) (record world.JobRecord, err error) {
		var key sql.NullString
		var environment []byte
		var booked plan.Plan
		if record.Job, err = scanJob(t, scan, &key, &environment, fromJSON{&booked}); err != nil {
			return record, err
		}
		record.Job.Key, record.Job.Spec.Env = key.String, environments[string(environment)]
		if len(record.Job.Progress) > 1 {
			booked.Segments = readSegments(t, record.Job.ID)
		}
		for _, segment := range booked.Segments {
			segment.Job = record.Job.ID
		}
		for _, rental := range booked.Rentals {
			rental.Job = record.Job.ID
		}
		record.Plan = func() plan.Plan { return booked }
		return record, nil
	}, `SELECT `+jobColumns+`, key, environment, plan FROM jobs INDEXED BY jobs_by_state JOIN specs ON job = id
		WHERE `+unfinished+` ORDER BY id`)
}

func (s *Store) loadHosts(t *transaction) []world.HostRecord {
	var records []world.HostRecord
	query(t, func(scan scanner) (any, error) {
		var name string
		var record world.HostRecord
		err := scan(&name, fromJSON{&record.Service})
		if number, ok := s.site.HostNumber(name); ok {
			record.Host = number
			records = append(records, record)
		}
		return nil, err
	}, `SELECT name, service FROM hosts ORDER BY name`)
	return records
}

func loadPaces(t *transaction) []world.PaceRecord {
	return query(t, func(scan scanner) (record world.PaceRecord, err error) {
		err = scan(&record.Profile, &record.Type, fromJSON{&record.Pace})
		return record, err
	}, `SELECT profile, type, pace FROM paces ORDER BY profile, type`)
}

// Grant is a live grant as it is stored, with names in the place of host numbers.
type Grant struct {
	*plan.Grant
	HostNames []string // by rank, whether they are owned or rented
}

func loadGrants(t *transaction) []Grant {
	return query(t, scanGrant, `SELECT id, hosts, terms FROM grants ORDER BY id`)
}

func scanGrant(scan scanner) (Grant, error) {
	grant := Grant{Grant: new(plan.Grant)}
	err := scan(&grant.ID, fromJSON{&grant.HostNames}, fromJSON{grant.Grant})
	return grant, err
}

// numberHosts fills in a grant's Hosts. If the site now lists them in another order, each keeps its GPUs.
func (s *Store) numberHosts(grant Grant) *MissingHostError {
	if len(grant.Machines) > 0 {
		return nil
	}
	storedRank := map[int]int{}
	for rank, name := range grant.HostNames {
		number, ok := s.site.HostNumber(name)
		if !ok {
			return &MissingHostError{grant.Job, name}
		}
		storedRank[number] = rank
	}
	numbers := slices.Sorted(maps.Keys(storedRank))
	grant.Hosts = ranges.Of(numbers...)
	if stored := slices.Clone(grant.GPUs); len(stored) == len(numbers) {
		for rank, number := range numbers {
			grant.GPUs[rank] = stored[storedRank[number]]
		}
	}
	return nil
}
