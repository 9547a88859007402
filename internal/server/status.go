package server

import (
	"context"
	"os"

	"charter/api"
)

// status stays off the loop, so that it answers when the engine cannot.
func (s *server) status(ctx context.Context, _ *struct{}) (*api.Status, error) {
	counts, err := s.store.Count(ctx)
	status := &api.Status{
		Version:     s.config.Version,
		PID:         os.Getpid(),
		Started:     s.started.UTC(),
		Home:        string(s.config.Home),
		Site:        s.siteFile.path,
		SiteChanged: s.siteFile.differs(findSiteFile(s.config.Home, s.config.SitePath)) || s.tables != stamp(s.site.Files),
		Hosts:       len(s.site.Hosts),
		Machines:    counts.Machines,
		Waiting:     counts.Waiting,
		Running:     counts.Running,
		Finished:    counts.Finished,
		Overrides:   int(s.loop.overrides.Load()),
	}
	if fault := s.loop.fault.Load(); fault != nil {
		status.Fault = *fault
	}
	return status, err
}

func (s *server) stop(ctx context.Context, _ *struct{}) (*api.Status, error) {
	status, err := s.status(ctx, nil)
	if err != nil { // no reason to keep the server
		status.Fault = err.Error()
	}
	s.gate.close("a client stopped it")
	<-s.gone
	return status, nil
}
