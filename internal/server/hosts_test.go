package server_test

import (
	"testing"

	"charter/api"
)

func (r *rig) hosts() []api.Host {
	r.t.Helper()
	list, err := r.Hosts(r.ctx)
	check(r.t, err)
	return list.Hosts
}

func (r *rig) hostStates() (states []string) {
	r.t.Helper()
	for _, host := range r.hosts() {
		states = append(states, host.State)
	}
	return states
}

func (r *rig) calendar(q api.CalendarQuery) *api.Calendar {
	r.t.Helper()
	calendar, err := r.Calendar(r.ctx, q)
	check(r.t, err)
	return calendar
}

func TestADrainLastsUntilItIsResumed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.accepted(r.Drain(r.ctx, api.DrainRequest{Hosts: []string{"a"}, Reason: "fan"}))
	r.restart()
	r.run("await never")
	size := api.Resources{CPUs: 2, MemoryBytes: 4 << 30}
	equal(t, r.hosts(), []api.Host{
		{Name: "a", Pool: "lab", State: "drained", Size: size, Reason: "fan"},
		{Name: "b", Pool: "lab", State: "up", Size: size, Used: api.Resources{CPUs: 1}, Tasks: 1},
	})
	r.accepted(r.Resume(r.ctx, api.ResumeRequest{Hosts: []string{"a"}}))
	equal(t, r.hostStates(), []string{"up", "up"})
}

func TestMaintenanceBreaksAPromiseOnlyByForce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	reservation := r.script("true")
	reservation.Nodes, reservation.Time, reservation.At = 2, "1h", inHours(1)
	id := r.submit(reservation)

	request := api.MaintenanceRequest{DrainRequest: api.DrainRequest{Hosts: []string{"b"}}, End: inHours(3)}
	contains(t, r.refused(r.Maintenance(r.ctx, request)).Reason, "job 1")
	equal(t, r.hostStates(), []string{"up", "up"})

	request.Force = true
	r.accepted(r.Maintenance(r.ctx, request))
	equal(t, r.hostStates(), []string{"up", "maintenance"})
	equal(t, r.hosts()[1].Maintenance[0].End, request.End)
	contains(t, r.job(id).Risk, "out of service")
}

func TestCalendar(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("true")
	request.Time, request.At = "30m", inHours(1)
	first := r.accepted(r.Submit(r.ctx, request)).Plan[0]
	request.At = inHours(3)
	r.submit(request)
	r.restart()

	equal(t, r.calendar(api.CalendarQuery{Limit: 1}), &api.Calendar{Truncated: true, Bookings: []api.Booking{{
		Job: 1, State: "booked", Pool: "lab", Hosts: []string{"a"}, Nodes: 1, Tasks: 1, Width: 1,
		Need: api.Resources{CPUs: 1}, Start: first.Start, End: first.End,
	}}})
	later := r.calendar(api.CalendarQuery{From: first.End, To: inHours(4)}).Bookings
	equal(t, []int64{int64(len(later)), later[0].Job}, []int64{1, 2})
}
