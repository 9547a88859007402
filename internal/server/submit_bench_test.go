package server_test

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"charter/api"
	"charter/internal/store"
)

const (
	clients        = 256
	callsPerClient = 40
)

var sample = api.JobRequest{Command: []string{"./analyse", "sample.fastq"}, Dir: "/data", Time: "1h"}

// submitter makes one job durable. Each client has its own.
type submitter func() error

// BenchmarkSubmit sets durable submits through the API beside bare SQLite with group commit; the target
// is 0.4. The clients share the server's CPUs, so it runs with lean ones as well as with package client.
func BenchmarkSubmit(b *testing.B) {
	b.Run("lean", func(b *testing.B) { compareSubmits(b, (*rig).leanSubmitter) })
	b.Run("client", func(b *testing.B) { compareSubmits(b, (*rig).clientSubmitter) })
}

func compareSubmits(b *testing.B, connect func(*rig) submitter) {
	r, bare := newRig(b), newGroupCommit(b)
	blocker := r.fillSite() // so that the jobs queue
	var toAPI, toSQLite []submitter
	for range clients {
		toAPI, toSQLite = append(toAPI, connect(r)), append(toSQLite, bare.insert)
	}
	var viaAPI, viaSQLite time.Duration
	for b.Loop() {
		viaSQLite += together(b, toSQLite)
		viaAPI += together(b, toAPI)
	}
	submits := b.N * clients * callsPerClient
	equal(b, r.status().Waiting, submits)
	r.accepted(r.Drain(r.ctx, api.DrainRequest{Hosts: []string{"a", "b"}, Force: true}))
	r.wait(r.cancel(blocker).ID)
	r.abandon()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(submits)/viaAPI.Seconds(), "submits/s")
	b.ReportMetric(float64(submits)/viaSQLite.Seconds(), "sqlite/s")
	b.ReportMetric(float64(viaSQLite)/float64(viaAPI), "rate/sqlite")
}

// together returns how long it takes for all the clients to make their calls.
func together(b *testing.B, submitters []submitter) time.Duration {
	began := time.Now()
	var all sync.WaitGroup
	for _, submit := range submitters {
		all.Go(func() {
			for range callsPerClient {
				if err := submit(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	return time.Since(began)
}

func (r *rig) clientSubmitter() submitter {
	return func() error {
		_, err := r.Submit(r.ctx, sample)
		return err
	}
}

// leanSubmitter sends what the client would on a connection of its own, and does not decode the answer.
func (r *rig) leanSubmitter() submitter {
	const request = "POST /v1/jobs HTTP/1.1\r\nHost: charter\r\nContent-Type: application/json\r\n" +
		api.KeyHeader + ": %s\r\nContent-Length: %d\r\n\r\n%s"
	body, err := json.Marshal(sample)
	check(r.t, err)
	conn, err := r.config.Home.Dial(r.ctx)
	check(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	replies := bufio.NewReader(conn)
	return func() error {
		if _, err := fmt.Fprintf(conn, request, newKey(), len(body), body); err != nil {
			return err
		}
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, reply.Body)
		return errors.Join(err, reply.Body.Close())
	}
}

func newKey() string { return uuid.Must(uuid.NewV7()).String() }

// groupCommit is the least that a durable queue does: one row a job, with its JSON, a unique key and an
// index on its state, and one sync for all who wait. It has the store's driver and settings.
type groupCommit struct {
	db   *sql.DB
	rows chan pendingRow
}

type pendingRow struct {
	key, spec string
	done      chan error
}

func newGroupCommit(b *testing.B) *groupCommit {
	path := filepath.Join(b.TempDir(), "bare.db")
	check(b, os.WriteFile(path, nil, 0o600))
	db, err := store.Connect(path, 1)
	check(b, err)
	_, err = db.Exec(`CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT UNIQUE, state TEXT, spec TEXT);
		CREATE INDEX jobs_by_state ON jobs (state)`)
	check(b, err)
	g := &groupCommit{db, make(chan pendingRow, clients)}
	go g.run()
	b.Cleanup(func() {
		close(g.rows)
		db.Close()
	})
	return g
}

func (g *groupCommit) insert() error {
	spec, err := json.Marshal(sample)
	if err != nil {
		return err
	}
	row := pendingRow{newKey(), string(spec), make(chan error, 1)}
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
