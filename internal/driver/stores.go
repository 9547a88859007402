package driver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/home"
	"charter/internal/job"
	"charter/internal/site"
)

// stores are the cargo stores on the server's side: its own, and those that pools name for checkpoints.
type stores struct {
	home home.Dir
	site *site.Site

	contests sync.Map // of job.ID

	revising sync.Mutex // of histories

	mu   sync.Mutex
	name string
}

func newStores(dir string, s *site.Site) *stores { return &stores{home: home.Dir(dir), site: s} }

func (s *stores) own() (*cargo.Store, error) { return cargo.Open(s.home.Cargo()) }

// forSaves returns the store for a step's checkpoints. It is the same wherever a task was interrupted.
func (s *stores) forSaves(step *job.Step) (*cargo.Store, error) {
	return cargo.Open(cmp.Or(s.poolStore(step), s.home.Cargo()))
}

func (s *stores) poolStore(step *job.Step) (dir string) {
	for _, pool := range PoolsOf(s.site, step) {
		dir = cmp.Or(dir, pool.SSH.Store)
	}
	return dir
}

// serverName returns a random word that tells this state folder from others that use a host or a store.
func (s *stores) serverName() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.name != "" {
		return s.name, nil
	}
	// A link is made in one step, content and all.
	path := filepath.Join(string(s.home), "name")
	if err := os.Symlink(strings.ToLower(rand.Text()[:10]), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("name this server: %w", err)
	}
	var err error
	s.name, err = os.Readlink(path)
	return s.name, err
}

// sweep drops old checkpoints from the store for a step's, unless that is the server's, which sweeps its own.
func (s *stores) sweep(step *job.Step) error {
	dir := s.poolStore(step)
	if dir == "" {
		return nil
	}
	store, err := cargo.Open(dir)
	if err != nil {
		return err
	}
	return store.Sweep(cargo.Cache{Grace: sweepGrace})
}

// bringHome puts some files of any store in the cache of the server's own.
func (s *stores) bringHome(ctx context.Context, from *cargo.Store, m cargo.Manifest) (id cargo.ID, _ error) {
	own, err := s.own()
	if err != nil {
		return id, err
	}
	server, err := depot.Connect(depot.New(string(s.home), own, nil))
	if err != nil {
		return id, err
	}
	defer server.Close()
	if id, err = from.Save(m); err != nil {
		return id, err
	}
	return id, server.Push(ctx, from, id, nil)
}

// A job is contested once one of its tasks has been given up for lost, so that two hosts may have
// versions of that task's files. An empty hold remembers it for later servers.

func contestHold(id job.ID) string { return id.Hold("contested") }

func (s *stores) contest(id job.ID) { s.contests.Store(id, true) }

func (s *stores) recordContest(id job.ID) error {
	store, err := s.own()
	if err != nil {
		return err
	}
	empty, err := store.Save(nil)
	if err != nil {
		return err
	}
	return store.HoldOnly(contestHold(id), empty)
}

func (s *stores) contested(store *cargo.Store, id job.ID) bool {
	_, known := s.contests.Load(id)
	held, _ := store.Held(contestHold(id))
	return known || len(held) > 0
}
