package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/site"
	"charter/internal/store"
	"charter/internal/unit"
	"charter/internal/world"
)

type calendarInput struct {
	From  time.Time `query:"from" doc:"Now by default."`
	To    time.Time `query:"to" doc:"No end by default."`
	Limit int       `query:"limit" default:"1000" minimum:"1" maximum:"100000"`
}

func (s *server) calendar(_ context.Context, in *calendarInput) (*api.Calendar, error) {
	span := unit.Span{Start: cmp.Or(moment(in.From), now()), End: cmp.Or(moment(in.To), unit.Never)}
	if span.Length() <= 0 {
		return nil, invalid("to", "it is not after the start; give a later time")
	}
	var bookings []engine.Booking
	if err := s.loop.view(func(e *engine.Engine) { bookings = e.Calendar(span, in.Limit+1) }); err != nil {
		return nil, err
	}
	return &api.Calendar{
		Bookings:  each(bookings[:min(len(bookings), in.Limit)], renderBooking),
		Truncated: len(bookings) > in.Limit,
	}, nil
}

func renderBooking(b engine.Booking) api.Booking {
	booking := api.Booking{
		Job: int64(b.Job), Name: b.Name, State: b.State, Pool: b.Pool, Hosts: b.Hosts,
		Nodes: b.Nodes, Tasks: b.Tasks, Width: b.Width, Need: renderResources(b.Need, ""),
		Start: renderTime(b.Span.Start), End: renderEnd(b.Span.End), Piece: renderPiece(b.Piece),
	}
	if b.Piece.Cut != "" {
		booking.Tasks = 0
	}
	if b.Piece.Paused() {
		booking.State = "paused"
	}
	return booking
}

func (s *server) hosts(ctx context.Context, _ *struct{}) (*api.HostList, error) {
	s.loop.awaitHosts(ctx)
	var statuses []engine.HostStatus
	var pools []site.Pool
	var rented []api.Host
	if err := s.loop.view(func(e *engine.Engine) { statuses, pools, rented = e.Hosts(), s.loop.site.Pools, s.renderRented(e) }); err != nil {
		return nil, err
	}
	list := &api.HostList{Hosts: make([]api.Host, len(statuses))}
	for number, status := range statuses {
		host := s.site.Hosts[number]
		list.Hosts[number] = renderHost(host.Name, &pools[host.Pool], status, now())
	}
	list.Hosts = append(list.Hosts, rented...)
	for _, cloud := range s.site.Clouds {
		rendered := api.Cloud{Name: cloud.Name, Driver: cloud.Driver, Types: len(cloud.Types), MaxMachines: cloud.Quota.Machines}
		if cloud.Spot != nil {
			rendered.SpotMarkets = len(cloud.Spot.Trace)
		}
		list.Clouds = append(list.Clouds, rendered)
	}
	return list, nil
}

func (s *server) renderRented(e *engine.Engine) []api.Host {
	machines, moment := e.Machines(), now()
	seen, used, tasks := map[job.ID]bool{}, map[ledger.MachineID]unit.Resources{}, map[ledger.MachineID]int{}
	for _, m := range machines {
		if seen[m.Job] {
			continue
		}
		seen[m.Job] = true
		detail, _ := e.Explain(m.Job)
		for _, grant := range detail.Grants {
			for _, id := range grant.Machines {
				used[id], tasks[id] = used[id].Plus(grant.Size), tasks[id]+1
			}
		}
	}
	return each(machines, func(m ledger.Machine) api.Host {
		rented := renderMachine(store.Machine{Machine: &m, Pretended: s.site.Rehearses(m.Pool)}, moment)
		return api.Host{
			Name: rented.Name, Pool: m.Pool, State: rented.State, Tasks: tasks[m.ID],
			Size: renderResources(m.Size, ""), Used: renderResources(used[m.ID], ""), Rented: &rented,
		}
	})
}

func renderHost(name string, pool *site.Pool, status engine.HostStatus, now unit.Time) api.Host {
	host := api.Host{
		Name: name, Pool: pool.Name, State: "up", Exclusive: pool.Exclusive, Tasks: status.Tasks,
		Size: renderResources(pool.Size, pool.GPUType), Used: renderResources(status.Used, ""),
	}
	for _, span := range status.Service.Maintenance {
		if span.End > now {
			host.Maintenance = append(host.Maintenance, renderWindow(span))
			if span.Start <= now {
				host.State = "maintenance"
			}
		}
	}
	if status.Service.Drained || len(host.Maintenance) > 0 {
		host.Reason = status.Service.Reason
	}
	switch host.BusyGPUs = slices.Collect(status.Outside.GPUs.All()); {
	case !status.Up:
		host.State, host.Reason = "down", cmp.Or(status.Cause, host.Reason)
	case status.Service.Drained:
		host.State = "drained"
	case status.Outside.Unfit != "":
		host.State, host.Reason = "unfit", status.Outside.Unfit
	}
	return host
}

func (s *server) drain(_ context.Context, in *withBody[strict[api.DrainRequest]]) (*api.Answer, error) {
	r := in.Body.value
	service := world.Service{Drain: true, Reason: r.Reason, Force: r.Force}
	if r.In != "" {
		within, err := unit.ParseDuration(r.In)
		if err != nil {
			return nil, invalid("in", "%v", err)
		}
		service.Within = max(within, unit.Millisecond)
	}
	return s.service(r.Hosts, service)
}

func (s *server) lost(_ context.Context, in *withBody[strict[api.LostRequest]]) (*api.Answer, error) {
	return s.service(in.Body.value.Hosts, world.Service{Lost: true})
}

func (s *server) maintenance(_ context.Context, in *withBody[strict[api.MaintenanceRequest]]) (*api.Answer, error) {
	r := in.Body.value
	span := unit.Span{Start: max(moment(r.Start), now()), End: moment(r.End)}
	switch {
	case r.In != "":
		return nil, invalid("in", "it is for a drain; give the maintenance a start")
	case span.Length() <= 0:
		return nil, invalid("end", "give a time that is in the future and after the start")
	case span.End > now().Add(job.Horizon):
		return nil, invalid("end", "it is more than %d years ahead; drain the hosts instead", job.Horizon/unit.Year)
	}
	return s.service(r.Hosts, world.Service{Maintenance: span, Reason: r.Reason, Force: r.Force})
}

func (s *server) resume(_ context.Context, in *withBody[strict[api.ResumeRequest]]) (*api.Answer, error) {
	return s.service(in.Body.value.Hosts, world.Service{Resume: true})
}

func (s *server) service(names []string, service world.Service) (*api.Answer, error) {
	const longestReason = 1000
	switch {
	case len(names) == 0:
		return nil, invalid("hosts", "name at least one host")
	case len(service.Reason) > longestReason:
		return nil, invalid("reason", "%d bytes is too long; the most is %d", len(service.Reason), longestReason)
	}
	for _, name := range names {
		number, ok := s.site.HostNumber(name)
		if strings.Contains(name, "/") {
			return nil, invalid("hosts", "%.100q would be a rented machine, which serves one job; cancel that job to give it back", name)
		} else if !ok {
			return nil, invalid("hosts", "there is no host %.100q; \"charter hosts\" lists them", name)
		}
		service.Hosts = append(service.Hosts, number)
	}
	slices.Sort(service.Hosts)
	service.Hosts = slices.Compact(service.Hosts)
	answer, err := s.loop.ask(&request{event: func(ticket world.Ticket) world.Event {
		service.Ticket = ticket
		return service
	}})
	if err != nil {
		return nil, rejected(err)
	}
	return answer, nil
}
