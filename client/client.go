package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"charter/api"
	"charter/internal/home"
)

// ErrNoServer is wrapped by the error of a call that finds nothing listening.
var ErrNoServer = home.ErrNoServer

// Dialer connects to a server.
type Dialer func(context.Context) (net.Conn, error)

// Client calls one server. It is safe for concurrent use.
type Client struct {
	// Progress, if it is set, is told how many bytes of a job's folder have been sent, or of its outputs fetched.
	Progress func(done, total int64)
	// StopSending, if it is set, ends the sending of a folder when it ends. Unlike the context of a Submit, it
	// never leaves a doubt whether there is a job.
	StopSending context.Context

	transport *http.Transport
}

// New returns a client that connects through dial.
func New(dial Dialer) *Client {
	return &Client{transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial(ctx)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
		MaxIdleConnsPerHost: 256,
		DisableCompression:  true,
	}}
}

// Local returns a client of the server that has this user's state folder. It starts no server.
func Local() (*Client, error) {
	dir, err := home.Find()
	if err != nil {
		return nil, err
	}
	return New(dir.Dial), nil
}

// Close drops the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// request is one call of the API.
type request struct {
	method, path string
	query        url.Values
	body         any
	key          string
	upgrade      string // the protocol to switch to
}

// call sends r until a server replies, and decodes the reply.
func call[Reply any](ctx context.Context, c *Client, r request) (*Reply, error) {
	var retry retrier
	for {
		reply, err := callOnce[Reply](ctx, c, r)
		if err == nil {
			return reply, nil
		}
		if err := retry.pause(ctx, err); err != nil {
			return nil, err
		}
	}
}

func callOnce[Reply any](ctx context.Context, c *Client, r request) (*Reply, error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	reply := new(Reply)
	return reply, decode(body, reply)
}

// open sends r once, and returns the body of a successful reply.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	var payload []byte
	if r.body != nil {
		var err error
		if payload, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	address := url.URL{Scheme: "http", Host: "charter", Path: "/v1" + r.path, RawQuery: r.query.Encode()}
	sent, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	if r.body != nil {
		sent.Header.Set("Content-Type", "application/json")
	}
	if r.key != "" {
		sent.Header.Set(api.KeyHeader, r.key)
	}
	if r.upgrade != "" {
		sent.Header.Set("Connection", "Upgrade")
		sent.Header.Set("Upgrade", r.upgrade)
	}
	reply, err := c.transport.RoundTrip(sent)
	if failed, ok := errors.AsType[dialError](err); ok {
		return nil, failed.error
	} else if err != nil {
		return nil, lostError{err}
	}
	if reply.StatusCode/100 == 2 || reply.StatusCode == http.StatusSwitchingProtocols {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	problem := new(api.Error)
	if err := decode(reply.Body, problem); err != nil {
		return nil, fmt.Errorf("%s: %w", reply.Status, err)
	}
	return nil, problem
}

func decode(body io.Reader, into any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return lostError{err}
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("cannot read the server's reply: %w", err)
	}
	return nil
}

// dialError marks an error of the Dialer on its way through the transport.
type dialError struct{ error }

// lostError is a connection that broke. The server may or may not have acted on the request.
type lostError struct{ cause error }

func (e lostError) Error() string { return "lost the connection to the server: " + e.cause.Error() }
func (e lostError) Unwrap() error { return e.cause }

const (
	patience     = 30 * time.Second // for a server to come back
	longestPause = 500 * time.Millisecond
)

// retrier paces the tries of one call.
type retrier struct {
	paused time.Duration // in all; not read from the clock, since a try may be a long poll
	lost   bool
}

// pause waits until the next try, or returns an error if there is to be none after err.
func (r *retrier) pause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, broke := errors.AsType[lostError](err)
	problem, _ := errors.AsType[*api.Error](err)
	switch {
	case broke, problem != nil && problem.Code == api.Leaving:
		r.lost = true
	case r.lost && errors.Is(err, ErrNoServer): // it may be restarting
	default:
		return err
	}
	if r.paused >= patience {
		return err
	}
	delay := min(time.Millisecond+r.paused/2, longestPause)
	r.paused += delay
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
