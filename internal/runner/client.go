package runner

import (
	"fmt"
	"os"
	"time"

	"charter/internal/runner/cgroup"
	"charter/internal/runner/proc"
)

// connectTimeout allows for a machine that is very busy.
const connectTimeout = 20 * time.Second

// Client is a server's connection to a runner. After Finish, the runner hangs up; if it is idle it has
// by then seen its keepers off, and is leaving too.
type Client struct {
	*link[Update, Request]
}

// NewClient speaks to a runner over a connection that another process passes on with Relay.
func NewClient(conn Duplex) *Client { return &Client{newLink[Update, Request](conn)} }

// Relay stands between the runner and a server's NewClient, until the runner hangs up. It does so once
// the server has finished or is gone.
func (c *Client) Relay(conn Duplex) {
	server := newLink[Request, Update](conn)
	defer server.Finish()
	go func() {
		defer c.Finish()
		for request, err := server.Receive(); err == nil; request, err = server.Receive() {
			c.Send(request)
		}
	}()
	for update, err := c.Receive(); err == nil; update, err = c.Receive() {
		server.Send(update)
	}
}

// HasRecords reports whether a runner has left anything in home for a server to collect or drop.
func HasRecords(home string) bool {
	journals, _ := os.ReadDir(layout(home).journals())
	keepers, _ := os.ReadDir(layout(home).keepers())
	return len(journals)+len(keepers) > 0
}

// Connect reaches the runner of home, an absolute path, and starts one if there is none.
func Connect(home string) (*Client, error) {
	files := layout(home)
	deadline := time.Now().Add(connectTimeout)
	var exited <-chan error // of the runner that we started, until it has
	for pause := time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
		client, version, err := greet(files, deadline)
		switch {
		case err == nil && version == protocolVersion:
			return client, nil
		case err == nil:
			client.Close()
			return nil, fmt.Errorf("the runner of %s speaks protocol %d, not %d; it will leave when its tasks have ended",
				home, version, protocolVersion)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("the runner does not answer (see %s): %w", files.ownLog(), err)
		case exited == nil:
			if exited, err = launch(files); err != nil {
				return nil, fmt.Errorf("start the runner: %w", err)
			}
		}
		select {
		case err := <-exited:
			if gaveUp(err) {
				return nil, fmt.Errorf("the runner cannot start (see %s): %w", files.ownLog(), err)
			}
			exited = nil // it was killed, or found another that was still leaving
		case <-time.After(pause):
		}
	}
}

func greet(files layout, deadline time.Time) (client *Client, version int, err error) {
	conn, err := dial(files.socket())
	if err != nil {
		return nil, 0, err
	}
	client = NewClient(conn)
	timeout := time.AfterFunc(time.Until(deadline), client.Close)
	defer timeout.Stop()
	greeting, err := client.Receive()
	if err != nil {
		client.Close()
		return nil, 0, err
	}
	return client, greeting.Version, nil
}

func launch(files layout) (exited <-chan error, err error) {
	if err := files.create(); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(files.ownLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, privateFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := proc.Detached(commandLine(files)...)
	if err != nil {
		return nil, err
	}
	cmd.Stderr = log
	cgroup.Claim() // while this process may still be alone in its cgroup
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- cmd.Wait() }()
	return result, nil
}
