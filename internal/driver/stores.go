package driver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"charter/internal/cargo"
	"charter/internal/home"
	"charter/internal/job"
	"charter/internal/site"
)

// stores are the cargo stores on the server's side: its own, and those that pools name for checkpoints.
type stores struct {
	home home.Dir
	site *site.Site

	contests sync.Map // of job.ID

	amending sync.Mutex // ranks save at the same time

	mu   sync.Mutex
	name string
}

func newStores(dir string, s *site.Site) *stores { return &stores{home: home.Dir(dir), site: s} }

func (s *stores) own() (*cargo.Store, error) { return cargo.Open(s.home.Cargo()) }

// forSaves returns the store for a step's checkpoints. It is the same wherever a task was interrupted.
func (s *stores) forSaves(step *job.Step) (*cargo.Store, error) {
	for _, pool := range PoolsOf(s.site, step) {
		if pool.SSH.Store != "" {
			return cargo.Open(pool.SSH.Store)
		}
	}
	return s.own()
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

// amend adds changes to a hold, and lets go of the content that they replace.
func (s *stores) amend(store *cargo.Store, hold string, changes cargo.ID) error {
	s.amending.Lock()
	defer s.amending.Unlock()
	if err := store.Hold(hold, changes); err != nil {
		return err
	}
	merged, err := store.Merged(hold)
	if err != nil {
		return err
	}
	id, err := store.Save(merged)
	if err != nil {
		return err
	}
	return store.HoldOnly(hold, id)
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
