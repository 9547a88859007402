package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"charter/internal/cargo"
	"charter/internal/policy"
	"charter/internal/site"
	"charter/internal/store"
	"charter/internal/unit"
)

// lastReplies is how long a server that has left gives its clients to read what they have been sent.
const lastReplies = 250 * time.Millisecond

// server is what the handlers share.
type server struct {
	config   Config
	started  time.Time
	siteFile siteFile
	tables   string     // the stamp of the site's catalogs and speed tables, as they were read
	site     *site.Site // as at the start; the loop has the latest sizes
	store    *store.Store
	cargo    *cargo.Store
	loop     *loop
	gate     *gate
	keys     keyLocks
	heirs    keyLocks // by job
	http     *http.Server
	gone     chan struct{} // closed once the state folder is free for another server
}

// Run serves one state folder. It returns nil when ctx ends, a client stops it, it has been idle for long
// enough, or its folder is deleted. Running tasks go on, and the next server adopts them.
func Run(ctx context.Context, config Config) error {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	lock, err := lockFolder(ctx, config.Home)
	if err != nil {
		return err
	}
	s := &server{config: config, started: time.Now(), gate: newGate(ctx), gone: make(chan struct{})}
	s.http = &http.Server{
		Handler:           s.gate.guard(s.routes()),
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    largestHeader,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelError),
	}
	err = errors.Join(s.run(context.WithoutCancel(ctx), lock), lock.release())
	close(s.gone)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReplies)
	defer cancel()
	_ = s.http.Shutdown(grace) // Close sees to the stragglers
	_ = s.http.Close()
	return err
}

// run is all that happens under the folder's lock.
func (s *server) run(ctx context.Context, lock *folderLock) (err error) {
	defer s.gate.close("it could not start")
	s.siteFile = findSiteFile(s.config.Home, s.config.SitePath)
	if s.site, err = s.siteFile.load(); err != nil {
		return err
	}
	s.tables = stamp(s.site.Files)
	policies, err := policy.Choose(s.site.Policy)
	if err != nil {
		return err
	}
	if s.store, err = store.Open(ctx, s.config.Home.Store(), s.site); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if s.cargo, err = cargo.Open(s.config.Home.Cargo()); err != nil {
		return err
	}
	if s.config.ForgetMissingHosts {
		if err := s.store.FailJobsOnMissingHosts(ctx, now()); err != nil {
			return err
		}
	}
	s.loop = newLoop(s.config, s.siteFile, s.site, policies, s.store)
	s.loop.inherit = s.inherit
	first, err := s.loop.recover(ctx)
	if err != nil {
		return s.adviseOn(err)
	}
	// Only now, since a client takes a socket that answers as a server that has started.
	listener, err := s.config.Home.Listen()
	if err != nil {
		first.disconnect()
		return fmt.Errorf("cannot listen on %s: %w", s.config.Home.Socket(), err)
	}
	go func() { s.gate.close(fmt.Sprintf("its socket failed: %v", s.http.Serve(listener))) }()
	s.config.Log.Info("serving", "socket", s.config.Home.Socket(), "hosts", len(s.site.Hosts), "pid", os.Getpid())
	if s.config.Ready != nil {
		s.config.Ready()
	}

	var running sync.WaitGroup
	running.Go(func() { s.loop.run(s.gate.open, first) })
	running.Go(func() { s.tidy(ctx) })
	s.awaitLeaving(lock)
	s.config.Log.Info("leaving", "because", context.Cause(s.gate.open))
	if lock.inPlace() {
		_ = os.Remove(s.config.Home.Socket()) // the next server replaces one that stays
	}
	_ = listener.Close()
	running.Wait()
	s.dropUnusedEnvironments(ctx)
	return nil
}

// tidy keeps a server from holding the environment and the files of every job that it has run.
func (s *server) tidy(ctx context.Context) {
	for ticks := time.Tick(time.Hour); ; {
		if err := s.sweepCargo(ctx); err != nil {
			s.config.Log.Warn("cannot remove the files of finished jobs", "error", err)
		}
		select {
		case <-s.gate.open.Done():
			return
		case <-ticks:
			s.dropUnusedEnvironments(ctx)
		}
	}
}

func (s *server) dropUnusedEnvironments(ctx context.Context) {
	if err := s.store.DropUnusedEnvironments(ctx); err != nil {
		s.config.Log.Warn("cannot drop the environments of finished jobs", "error", err)
	}
}

// awaitLeaving returns once the gate is closed, and closes it itself if the server has no more purpose.
func (s *server) awaitLeaving(lock *folderLock) {
	interval := time.Second
	if s.config.IdleExit > 0 {
		interval = min(interval, s.config.IdleExit/4+time.Millisecond)
	}
	for ticks := time.Tick(interval); ; {
		select {
		case <-s.gate.open.Done():
			return
		case <-ticks:
		}
		if !lock.inPlace() {
			s.gate.close("its state folder was deleted")
		} else if s.config.IdleExit > 0 {
			s.gate.closeIfIdle(s.config.IdleExit, s.loop.idle.Load)
		}
	}
}

// adviseOn adds the ways out to an error that would otherwise keep every server from starting.
func (s *server) adviseOn(err error) error {
	if _, ok := errors.AsType[*store.MissingHostError](err); ok {
		return fmt.Errorf("%w; list that host in %s again until the job has ended, or run "+
			"\"charter serve --forget-missing-hosts\" once to mark the job as failed",
			err, cmp.Or(s.siteFile.path, s.config.Home.Site()))
	}
	if _, ok := errors.AsType[*store.MissingPoolError](err); ok {
		return fmt.Errorf("%w; put that pool back in %s, with its driver, until \"charter hosts\" lists none of its machines",
			err, cmp.Or(s.siteFile.path, s.config.Home.Site()))
	}
	return err
}

func now() unit.Time { return unit.FromTime(time.Now()) }
