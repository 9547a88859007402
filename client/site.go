package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"charter/api"
)

// Calendar returns who has what, and when.
func (c *Client) Calendar(ctx context.Context, q api.CalendarQuery) (*api.Calendar, error) {
	query := url.Values{}
	setTime(query, "from", q.From)
	setTime(query, "to", q.To)
	set(query, "limit", q.Limit)
	return call[api.Calendar](ctx, c, request{method: http.MethodGet, path: "/calendar", query: query})
}

// Hosts returns every host, and the rented machines that are not gone.
func (c *Client) Hosts(ctx context.Context) (*api.HostList, error) {
	return call[api.HostList](ctx, c, request{method: http.MethodGet, path: "/hosts"})
}

// Spend sums up the ledger.
func (c *Client) Spend(ctx context.Context, q api.SpendQuery) (*api.Spend, error) {
	cuts := make([]string, len(q.Cuts))
	for i, cut := range q.Cuts {
		cuts[i] = cut.Format(time.RFC3339Nano)
	}
	query := url.Values{}
	set(query, "job", q.Job)
	set(query, "cuts", strings.Join(cuts, ","))
	return call[api.Spend](ctx, c, request{method: http.MethodGet, path: "/spend", query: query})
}

// Machines returns every machine that one job or, with zero, any job has asked for.
func (c *Client) Machines(ctx context.Context, job int64) (*api.MachineList, error) {
	query := url.Values{}
	set(query, "job", job)
	return call[api.MachineList](ctx, c, request{method: http.MethodGet, path: "/machines", query: query})
}

// Drain asks that nothing new start on some hosts. Unless forced, it is refused if it breaks a promise.
func (c *Client) Drain(ctx context.Context, r api.DrainRequest) (*api.Answer, error) {
	return call[api.Answer](ctx, c, request{method: http.MethodPost, path: "/hosts/drain", body: r})
}

// Maintenance asks that some hosts be kept free for a while. Unless forced, it is refused if it breaks a
// promise or cuts into a running task.
func (c *Client) Maintenance(ctx context.Context, r api.MaintenanceRequest) (*api.Answer, error) {
	return call[api.Answer](ctx, c, request{method: http.MethodPost, path: "/hosts/maintenance", body: r})
}

// Resume ends the drain of some hosts and drops their maintenance.
func (c *Client) Resume(ctx context.Context, r api.ResumeRequest) (*api.Answer, error) {
	return call[api.Answer](ctx, c, request{method: http.MethodPost, path: "/hosts/resume", body: r})
}

// Lost confirms that nothing runs on some hosts which cannot be reached, so that their tasks may run again.
func (c *Client) Lost(ctx context.Context, r api.LostRequest) (*api.Answer, error) {
	return call[api.Answer](ctx, c, request{method: http.MethodPost, path: "/hosts/lost", body: r})
}

// Status describes the server.
func (c *Client) Status(ctx context.Context) (*api.Status, error) {
	return call[api.Status](ctx, c, request{method: http.MethodGet, path: "/status"})
}

// Stop ends the server, and returns its last status once it has let go of its state folder. Running
// tasks go on, and the next server adopts them.
func (c *Client) Stop(ctx context.Context) (*api.Status, error) {
	// No retry: it would reach the next server, or even start one.
	return callOnce[api.Status](ctx, c, request{method: http.MethodPost, path: "/stop"})
}
