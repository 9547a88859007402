package server_test

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/procfs"

	"charter/api"
	"charter/internal/store"
)

const clients = 256

// BenchmarkSubmit sets durable submits through the Go client beside bare SQLite with group commit.
// The clients run in this process, so the CPU that they use counts against the server.
func BenchmarkSubmit(b *testing.B) {
	const perClient = 40
	r := newRig(b)
	r.accepted(r.Drain(r.ctx, api.DrainRequest{Hosts: []string{"a", "b"}})) // so that the jobs queue
	request := api.JobRequest{Command: []string{"./analyse", "sample.fastq"}, Dir: "/data", Time: "1h"}
	bare := newGroupCommit(b, request)

	var viaAPI, viaSQLite time.Duration
	for b.Loop() {
		viaSQLite += together(b, perClient, bare.insert)
		viaAPI += together(b, perClient, func() error {
			_, err := r.Submit(r.ctx, request)
			return err
		})
	}
	submits := b.N * clients * perClient
	equal(b, r.status().Waiting, submits)
	r.abandon()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(submits)/viaAPI.Seconds(), "submits/s")
	b.ReportMetric(float64(submits)/viaSQLite.Seconds(), "sqlite/s")
	b.ReportMetric(float64(viaSQLite)/float64(viaAPI), "rate/sqlite")
}

// together returns how long it takes for each client to make its calls.
func together(b *testing.B, calls int, call func() error) time.Duration {
	began := time.Now()
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			for range calls {
				if err := call(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	return time.Since(began)
}

// groupCommit is the least that a durable queue does: one row a job, with its JSON, a unique key and an
// index on its state, and one sync for all who wait. It has the store's driver and settings.
type groupCommit struct {
	db      *sql.DB
	request api.JobRequest
	rows    chan pendingRow
}

type pendingRow struct {
	key, spec string
	done      chan error
}

func newGroupCommit(b *testing.B, request api.JobRequest) *groupCommit {
	path := filepath.Join(b.TempDir(), "bare.db")
	check(b, os.WriteFile(path, nil, 0o600))
	db, err := store.Connect(path, 1)
	check(b, err)
	_, err = db.Exec(`CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT UNIQUE, state TEXT, spec TEXT);
		CREATE INDEX jobs_by_state ON jobs (state)`)
	check(b, err)
	g := &groupCommit{db, request, make(chan pendingRow, clients)}
	go g.run()
	b.Cleanup(func() {
		close(g.rows)
		db.Close()
	})
	return g
}

func (g *groupCommit) insert() error {
	spec, err := json.Marshal(g.request)
	if err != nil {
		return err
	}
	row := pendingRow{uuid.Must(uuid.NewV7()).String(), string(spec), make(chan error, 1)}
	g.rows <- row
	return <-row.done
}

func (g *groupCommit) run() {
	for first := range g.rows {
		group := []pendingRow{first}
		for len(g.rows) > 0 {
			group = append(group, <-g.rows)
		}
		err := g.commit(group)
		for _, row := range group {
			row.done <- err
		}
	}
}

func (g *groupCommit) commit(group []pendingRow) error {
	tx, err := g.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after the commit
	insert, err := tx.Prepare(`INSERT INTO jobs VALUES (NULL, ?, 'waiting', ?)`)
	if err != nil {
		return err
	}
	for _, row := range group {
		if _, err := insert.Exec(row.key, row.spec); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// BenchmarkList sets the default listing of a store with a million finished jobs beside that of a store
// with none, and of one with just the 20 that the listing shows. Each has 20 jobs that wait.
func BenchmarkList(b *testing.B) {
	finished := []int{0, 20, 1_000_000}
	rigs, took := make([]*rig, len(finished)), make([]time.Duration, len(finished))
	for i, n := range finished {
		rigs[i] = newRig(b)
		rigs[i].storeFinishedJobs(n)
		for range 20 {
			rigs[i].submit(rigs[i].parked())
		}
	}
	debug.FreeOSMemory()
	for b.Loop() {
		for i, r := range rigs {
			began := time.Now()
			listed := r.list(api.ListQuery{})
			took[i] += time.Since(began)
			equal(b, len(listed), 20+min(finished[i], 20))
		}
	}
	b.ReportMetric(float64(took[2])/float64(b.N), "ns/op")
	b.ReportMetric(float64(took[2])/float64(took[0]), "million/none")
	b.ReportMetric(float64(took[2])/float64(took[1]), "million/twenty")
	if self, err := procfs.Self(); err == nil { // macOS has no /proc
		status, err := self.NewStatus()
		check(b, err)
		b.ReportMetric(float64(status.VmRSS)/1e6, "MB-in-all")
	}
}

// storeFinishedJobs runs the first job of a store, and copies its rows until there are n.
func (r *rig) storeFinishedJobs(n int) {
	if n == 0 {
		return
	}
	r.wait(r.submit(r.script("true")))
	r.stop()
	db, err := store.Connect(r.config.Home.Store(), 1)
	check(r.t, err)
	const copies = `WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?1) `
	for _, statement := range []string{
		copies + `INSERT INTO jobs SELECT n, name, state, finished + n, status, plan FROM copies, jobs WHERE id = 1`,
		copies + `INSERT INTO specs SELECT n, spec, environment, printf('%036d', n), request, answer FROM copies, specs WHERE job = 1`,
		copies + `INSERT INTO attempts SELECT n, n, step, task, attempt, retried, hosts, outcome, result FROM copies, attempts WHERE sequence = 1`,
		`UPDATE counters SET last_job = ?1`,
	} {
		_, err := db.Exec(statement, n)
		check(r.t, err)
	}
	check(r.t, db.Close())
	r.start()
}
