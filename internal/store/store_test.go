package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %s\nwant %s", dump(got), dump(want))
	}
}

func dump(value any) string {
	if text, err := json.Marshal(value); err == nil {
		return string(text)
	}
	return fmt.Sprintf("%+v", value)
}

// A name with the characters that mean something in a URI.
func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a b?c#d%e.db") }

func open(t *testing.T, path string, hosts ...string) *Store {
	t.Helper()
	s := new(site.Site)
	if len(hosts) > 0 {
		var err error
		s, err = site.Parse("site", fmt.Appendf(nil, "pools: {lab: {hosts: [%s]}}", strings.Join(hosts, ",")), site.Options{})
		check(t, err)
	}
	s.Clouds = []site.Cloud{{Name: "sky", Driver: "ec2"}, {Name: "stage", Driver: site.LocalDriver}}
	store, err := Open(t.Context(), path, s)
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func commit(t *testing.T, s *Store, records world.Records) {
	t.Helper()
	check(t, s.Commit(t.Context(), s.Encode(records, nil)))
}

func load(t *testing.T, s *Store) world.Records {
	t.Helper()
	records, err := s.Load(t.Context())
	check(t, err)
	return records
}

func plainJob(id job.ID, name string, state job.State, finished unit.Time) world.JobRecord {
	spec := &job.Spec{Name: name, Steps: []job.Step{{Nodes: 1}}}
	return world.JobRecord{NewSpec: true, Job: &job.Job{ID: id, Spec: spec, State: state, Finished: finished, Progress: []job.Progress{{}}}}
}

// everything has a value in each field of each record of the first format, on the hosts a, b and c.
func everything() world.Records {
	need := unit.Resources{CPUs: 1500, Memory: unit.GiB, GPUs: 1}
	spec := &job.Spec{
		Name: "train", Kind: job.Deadline, Start: 10, Deadline: 9000, Budget: 7, After: []job.ID{1}, Dir: "/caf\xe9",
		Env: []string{"A=1", "B=\xff\n"}, Goal: job.Soonest, Arch: job.ARM64, Burstable: true, MaxPrice: 6,
		Steps: []job.Step{{
			Name: "first", Command: []string{"ls", "", "\xe9t\xe9"}, After: []int{0}, Pool: "lab", Nodes: 2, Need: need,
			Array:   &job.Array{Runs: []job.Run{{First: 1, Count: 9, Stride: 2}}, Throttle: 3},
			GPUType: "V100", Limit: 60, Estimate: 30, Grace: 5, Retries: 2, Interrupt: job.Restart, Profile: "cpu",
		}},
	}
	span := unit.Span{Start: 100, End: 200}
	up := ledger.Machine{
		ID: 7, Job: 2, Rental: 1, Pool: "sky", Type: "big", Size: need, Tariff: price.Tariff{Hourly: 3_600_000, Unit: 10, Minimum: 20},
		State: ledger.Up, Ordered: 90, Funded: 500, Billed: true, Life: unit.Span{Start: 100}, Ready: 120,
	}
	gone := up
	gone.ID, gone.Rental, gone.State, gone.Life, gone.Ending, gone.Detail = 6, 3, ledger.Gone, span, ledger.Died, "fire"
	up.Zone, up.Bid, up.Reading, up.Doom, up.Told, up.Orders = "north", 3_000_000, ledger.Reading{Life: 20, Amount: 20}, 900, 400, 2
	north := plan.Source{Pool: "sky", Type: "big", Zone: "north"}
	booked := plan.Plan{
		Segments: []*plan.Segment{
			{Job: 2, Step: 1, Place: plan.Place{{Group: "a", Nodes: 2}}, Span: span, Width: 2, Rounds: 3},
			{Job: 2, Place: plan.Place{{Rental: 1, Nodes: 1}}, Span: span, Width: 1, Rounds: 1},
		},
		Rentals: []*plan.Rental{{Job: 2, Number: 1, Pool: "sky", Type: "big", Zone: "north", Span: span, Ready: 120, Machine: 7}},
	}
	return world.Records{
		Jobs: []world.JobRecord{{
			NewSpec: true,
			Job: &job.Job{
				ID: 2, Key: "key", Spec: spec, State: job.Running, Submitted: 5, Finished: 6, DoneBy: 9000, Risk: "late",
				Reason: "why", Stopping: true, Fleet: &job.Fleet{Aim: 8000, Spent: 100, Took: 70, Expected: 60, Finish: 7000, Cost: 5, Rides: true, Whole: 50},
				Progress: []job.Progress{{
					Drawn: 6, Again: []job.Task{{Index: 3, Attempt: 2, Retried: 1}}, Running: 1, Done: 1, Failed: 1, Cancelled: 1,
					Evidence: job.Evidence{Proved: true, Save: 3, Restore: 4},
				}},
			},
			Plan: func() plan.Plan { return booked },
		}},
		Grants: []*plan.Grant{{
			ID: 4, Job: 2, Step: 1, Tasks: []job.Task{{Index: 5, Attempt: 1}}, Hosts: ranges.Of(0, 2), GPUs: [][]int{{0}, {3}},
			Size: need, Span: span, StartBy: 150, Began: 110,
		}, {
			ID: 5, Job: 2, Tasks: []job.Task{{Index: 7, Attempt: 1}}, Machines: []ledger.MachineID{7}, Speed: 800_000, GPUs: [][]int{{0}},
			Size: need, Span: span, StartBy: 150, Curfew: 200, Piece: plan.Piece{Exposed: true}, Saved: 20, Since: 130, Saves: 2,
		}},
		Attempts: []world.Attempt{{
			Job: 2, Step: 1, Task: job.Task{Index: 3, Attempt: 1, Retried: 1}, Hosts: ranges.Of(1, 2),
			Result: job.Result{Outcome: job.Errored, ExitCode: 3, Detail: "oops", Span: span, CPUTime: 8, PeakMemory: 9},
		}, {
			Job: 2, Task: job.Task{Index: 4, Attempt: 1}, Machines: []ledger.MachineID{7, 6},
			Result: job.Result{Outcome: job.Lost, ExitCode: -1, Span: span},
		}},
		Machines:  []*ledger.Machine{&gone, &up},
		Paces:     []world.PaceRecord{{Trial: plan.Trial{Profile: "cpu", Type: "big"}, Pace: plan.Pace{Tasks: 2, Took: 70, Expected: 60}}},
		Sightings: []world.Sighting{{Source: north, Point: price.Point{At: 100, Up: true, Price: 900}}, {Source: north, Point: price.Point{At: 100}}},
		Hosts:     []world.HostRecord{{Host: 1, Service: site.Service{Drained: true, Maintenance: []unit.Span{span}, Reason: "fan"}}},
		LastJob:   2, LastGrant: 5, LastMachine: 8,
	}
}

func commitEverything(t *testing.T, s *Store) {
	t.Helper()
	check(t, s.Commit(t.Context(), s.Encode(everything(), map[job.ID]Receipt{2: {Request: []byte("digest"), Answer: "yes"}})))
}

// expectToRecover checks that a store loads all of everything that is unfinished.
func expectToRecover(t *testing.T, s *Store) {
	t.Helper()
	got, want := load(t, s), everything()
	equal(t, got.Jobs[0].Plan(), want.Jobs[0].Plan())
	got.Jobs[0].Plan, want.Jobs[0].Plan = nil, nil
	want.Attempts, want.Jobs[0].NewSpec, want.Machines = nil, false, want.Machines[1:]
	equal(t, got, want)
}

func expectEverything(t *testing.T, s *Store) {
	t.Helper()
	expectToRecover(t, s)
	want := everything()
	owned, rented := want.Attempts[0], want.Attempts[1]

	history, err := s.History(t.Context(), 2, AttemptFilter{Limit: 5})
	check(t, err)
	equal(t, history.Attempts, []Attempt{
		{Sequence: 1, Step: 1, Task: owned.Task, Hosts: []string{"b", "c"}, Result: owned.Result},
		{Sequence: 2, Task: rented.Task, Hosts: []string{"sky/7", "sky/6"}, Result: rented.Result},
	})
	equal(t, history.Grants[1].HostNames, []string{"sky/7"})

	machines, err := s.Machines(t.Context(), 2)
	check(t, err)
	equal(t, machines, []Machine{{Machine: want.Machines[0]}, {Machine: want.Machines[1]}})

	var answer string
	digest, err := s.Receipt(t.Context(), "key", &answer)
	check(t, err)
	equal(t, []string{string(digest), answer}, []string{"digest", "yes"})
}

func TestEveryRecordComesBack(t *testing.T) {
	path := newPath(t)
	first := open(t, path, "a", "b", "c")
	commitEverything(t, first)
	for _, suffix := range []string{"", "-wal"} {
		info, err := os.Stat(path + suffix)
		check(t, err)
		equal(t, info.Mode().Perm(), os.FileMode(0o600))
	}
	check(t, first.Close())
	expectEverything(t, open(t, path, "a", "b", "c"))
}

func TestTheStoreNeedsNoSharedMemory(t *testing.T) {
	path := newPath(t)
	s := open(t, path, "a", "b", "c")
	commitEverything(t, s)
	expectEverything(t, s)
	files, err := filepath.Glob(path + "*")
	check(t, err)
	equal(t, files, []string{path, path + "-wal"})
}

func TestAStoreOfTheFirstReleaseOpens(t *testing.T) {
	dump, err := os.ReadFile("testdata/v1.sql")
	check(t, err)
	path := newPath(t)
	check(t, createPrivate(path))
	db, err := Connect(path, 1)
	check(t, err)
	_, err = db.Exec(string(dump))
	check(t, errors.Join(err, db.Close()))
	expectEverything(t, open(t, path, "a", "b", "c"))
}

func TestAStoreOfANewerReleaseIsRefused(t *testing.T) {
	path := newPath(t)
	_, err := open(t, path).writer.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`)
	check(t, err)
	if _, err := Open(t.Context(), path, nil); err == nil || !strings.Contains(err.Error(), "upgrade charter") {
		t.Errorf("got %v", err)
	}
}

func TestCommitsAreSynced(t *testing.T) {
	var mode string
	var synchronous int
	check(t, open(t, newPath(t)).writer.db.QueryRow(`SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&mode, &synchronous))
	equal(t, []any{mode, synchronous}, []any{"wal", 2})
}

func TestABatchIsACopyAndCommitsWhole(t *testing.T) {
	s := open(t, newPath(t), "a", "b", "c")
	records := everything()
	batch := s.Encode(records, nil)
	records.Jobs[0].Job.Progress[0].Done, records.Grants[0].Tasks[0].Index = 99, 99
	check(t, s.Commit(t.Context(), batch))

	sameKey := plainJob(3, "", job.Waiting, 0)
	sameKey.Job.Key = "key"
	if s.Commit(t.Context(), s.Encode(world.Records{Jobs: []world.JobRecord{sameKey}, Released: []plan.GrantID{4}}, nil)) == nil {
		t.Error("two jobs have one key")
	}
	expectToRecover(t, s)
}

func TestAGraphIsStoredStepByStep(t *testing.T) {
	s := open(t, newPath(t))
	slot := func(step int, start unit.Time) *plan.Segment {
		return &plan.Segment{Job: 1, Step: step, Span: start.For(10), Width: 1, Rounds: 1}
	}
	j := &job.Job{ID: 1, Spec: &job.Spec{Steps: make([]job.Step, 3)}, State: job.Waiting, Progress: make([]job.Progress, 3)}
	rentals := []*plan.Rental{{Job: 1, Number: 1}}
	write := func(steps []int, segments ...*plan.Segment) {
		booked := func() plan.Plan { return plan.Plan{Segments: segments, Rentals: rentals} }
		commit(t, s, world.Records{Jobs: []world.JobRecord{{Job: j, NewSpec: true, Steps: steps, Plan: booked}}})
	}
	expectListed := func(progress []job.Progress) {
		t.Helper()
		jobs, err := s.Jobs(t.Context(), 1)
		check(t, err)
		equal(t, jobs[0].Progress, progress)
	}
	write([]int{0, 1, 2}, slot(0, 10), slot(1, 30), slot(2, 40))
	j.Progress = []job.Progress{{Done: 1}, {Done: 2}, {Done: 3}}
	write([]int{2, 0}, slot(2, 20), slot(2, 30))
	expectListed([]job.Progress{{Done: 1}, {}, {Done: 3}})
	equal(t, load(t, s).Jobs[0].Plan(), plan.Plan{Segments: []*plan.Segment{slot(2, 20), slot(1, 30), slot(2, 30)}, Rentals: rentals})

	j.State = job.Done
	write(nil)
	expectListed(j.Progress)
	var left int
	check(t, s.reader.db.QueryRow(`SELECT count(*) FROM steps`).Scan(&left))
	equal(t, left, 0)
}

func TestANewSpecKeepsTheReceipt(t *testing.T) {
	s := open(t, newPath(t), "a", "b", "c")
	commitEverything(t, s)
	extended := everything().Jobs
	extended[0].Job.Spec.Deadline++
	commit(t, s, world.Records{Jobs: extended})
	equal(t, load(t, s).Jobs[0].Job, extended[0].Job)
	digest, err := s.Receipt(t.Context(), "key", new(string))
	check(t, err)
	equal(t, string(digest), "digest")
}

func TestEnvironmentsAreSharedAndDropped(t *testing.T) {
	s := open(t, newPath(t))
	jobs := []world.JobRecord{plainJob(1, "", job.Waiting, 0), plainJob(2, "", job.Waiting, 0), plainJob(3, "", job.Done, 1)}
	for i, variable := range []string{"A=1", "A=1", "A=secret"} {
		jobs[i].Job.Spec.Env = []string{variable}
	}
	commit(t, s, world.Records{Jobs: jobs})
	check(t, s.DropUnusedEnvironments(t.Context()))
	var stored int
	check(t, s.reader.db.QueryRow(`SELECT count(*) FROM environments`).Scan(&stored))
	equal(t, stored, 1)

	loaded := load(t, s).Jobs
	first, _ := s.ShareEnvironment([]string{"B=2"})
	second, _ := s.ShareEnvironment([]string{"B=2"})
	if &loaded[0].Job.Spec.Env[0] != &loaded[1].Job.Spec.Env[0] || &first[0] != &second[0] {
		t.Error("equal environments are not one in memory")
	}
}

func TestHostsMayBeReordered(t *testing.T) {
	path := newPath(t)
	commitEverything(t, open(t, path, "a", "b", "c"))
	records := load(t, open(t, path, "new", "c", "a"))
	equal(t, records.Grants[0].Hosts, ranges.Of(1, 2))
	equal(t, records.Grants[0].GPUs, [][]int{{3}, {0}})
	equal(t, len(records.Hosts), 0)
}

func TestJobsOnMissingHostsCanBeFailed(t *testing.T) {
	path := newPath(t)
	before := open(t, path, "a", "b", "c")
	commitEverything(t, before)
	dependent := plainJob(3, "", job.Waiting, 0)
	dependent.Job.Spec.After = []job.ID{2}
	commit(t, before, world.Records{Jobs: []world.JobRecord{dependent, plainJob(4, "", job.Waiting, 0)}})

	s := open(t, path, "a", "b")
	_, err := s.Load(t.Context())
	equal(t, err, &MissingHostError{Job: 2, Host: "c"})
	check(t, s.FailJobsOnMissingHosts(t.Context(), 500))
	equal(t, len(load(t, s).Grants), 0)
	states, err := s.States(t.Context(), 2, 3, 4, 5)
	check(t, err)
	equal(t, states, map[job.ID]job.State{2: job.Failed, 3: job.Failed, 4: job.Waiting})
}

func TestAJobCostsWhatItsMachinesHaveSpent(t *testing.T) {
	s := open(t, newPath(t), "a", "b", "c")
	records := everything()
	rehearsed := *records.Machines[1]
	rehearsed.ID, rehearsed.Job, rehearsed.Pool = 8, 3, "stage"
	records.Machines = append(records.Machines, &rehearsed)
	commit(t, s, records)
	costs, err := s.Costs(t.Context(), 345, 2, 3, 4)
	check(t, err)
	equal(t, costs, map[job.ID]Cost{2: {Spent: 100 + 250}, 3: {Spent: 250, Pretended: true}})

	// What was pretended stays so, whatever becomes of its pool.
	s.site.Clouds[1].Driver = "ec2"
	rehearsed.State, rehearsed.Life.End = ledger.Gone, 130
	commit(t, s, world.Records{Machines: []*ledger.Machine{&rehearsed}})
	costs, err = s.Costs(t.Context(), 345, 3)
	check(t, err)
	equal(t, costs, map[job.ID]Cost{3: {Spent: 30, Pretended: true}})
}

func TestEachMarketKeepsItsLatestSightings(t *testing.T) {
	s := open(t, newPath(t))
	sightings := []world.Sighting{{Source: plan.Source{Zone: "quiet"}}}
	for at := range unit.Time(sightingsKept + 2) {
		sightings = append(sightings, world.Sighting{Source: plan.Source{Zone: "stormy"}, Point: price.Point{At: at}})
	}
	commit(t, s, world.Records{Sightings: sightings})
	equal(t, load(t, s).Sightings, slices.Delete(sightings, 1, 3))
}

func TestAMachineNeedsItsPool(t *testing.T) {
	for _, clouds := range [][]site.Cloud{nil, {{Name: "sky"}}} {
		s := open(t, newPath(t), "a", "b", "c")
		commitEverything(t, s)
		s.site.Clouds = clouds
		_, err := s.Load(t.Context())
		equal(t, err, &MissingPoolError{everything().Machines[1]})
	}
}

func TestList(t *testing.T) {
	s := open(t, newPath(t))
	commit(t, s, world.Records{LastJob: 6, Jobs: []world.JobRecord{
		plainJob(1, "x", job.Done, 90), plainJob(2, "x", job.Waiting, 0), plainJob(3, "y", job.Failed, 10),
		plainJob(4, "", job.Running, 0), plainJob(5, "x", job.Done, 20), plainJob(6, "", job.Cancelled, 80),
	}})
	live := []job.State{job.Waiting, job.Running}
	for _, c := range []struct {
		filter Filter
		want   []job.ID
	}{
		{Filter{States: live, Recent: 2, Limit: 9}, []job.ID{6, 4, 2, 1}},
		{Filter{States: live, Recent: 2, Limit: 2}, []job.ID{6, 4}},
		{Filter{States: live, Recent: 2, Limit: 2, Before: 4}, []job.ID{2, 1}},
		{Filter{States: []job.State{job.Done, job.Failed, job.Done}, Limit: 9}, []job.ID{5, 3, 1}},
		{Filter{States: append(live, job.Done), Name: "x", Limit: 2}, []job.ID{5, 2}},
		{Filter{States: live, Name: "z", Limit: 2}, nil},
	} {
		jobs, err := s.List(t.Context(), c.filter)
		check(t, err)
		if !slices.EqualFunc(jobs, c.want, func(j *job.Job, id job.ID) bool { return j.ID == id }) {
			t.Errorf("%+v: got %d jobs, want %v", c.filter, len(jobs), c.want)
		}
	}
	counts, err := s.Count(t.Context())
	check(t, err)
	equal(t, counts, Counts{Waiting: 1, Running: 1, Finished: 4})
}

func TestTheLastAttemptAtATaskDecides(t *testing.T) {
	s := open(t, newPath(t))
	attempt := func(task, number int, outcome job.Outcome) world.Attempt {
		return world.Attempt{Job: 1, Task: job.Task{Index: task, Attempt: number}, Result: job.Result{Outcome: outcome}}
	}
	commit(t, s, world.Records{Attempts: []world.Attempt{
		attempt(0, 1, job.Stopped), attempt(4, 1, job.Reclaimed), attempt(1, 1, job.Errored), attempt(2, 1, job.Errored),
		attempt(1, 2, job.Succeeded), attempt(2, 2, job.OutOfTime), attempt(3, 1, job.Errored),
	}})
	failure, err := s.FirstFailure(t.Context(), 1)
	check(t, err)
	equal(t, failure.Task, job.Task{Index: 2, Attempt: 2})
}
