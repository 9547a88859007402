package depot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"strings"
	"syscall"

	"charter/internal/cargo"
	"charter/internal/runner"
)

// The first byte of a stream says what it is for.
const (
	forRunner = 'r'
	forCalls  = 'c'
	forCargo  = 's'
)

// Opener starts streams to a depot: it is a link, or the Depot itself.
type Opener interface {
	Open() (net.Conn, error)
}

// Client is a driver's end of a depot. Its methods may be called at the same time.
type Client struct {
	*cargo.Remote
	opener Opener
	calls  *rpc.Client
}

// Connect returns a client, without waiting for the depot.
func Connect(opener Opener) (*Client, error) {
	c := &Client{opener: opener}
	conn, err := c.open(forCalls)
	if err != nil {
		return nil, err
	}
	c.calls = rpc.NewClient(conn)
	c.Remote = cargo.NewRemote(func(context.Context) (io.ReadWriteCloser, error) { return c.open(forCargo) })
	return c, nil
}

func (c *Client) open(kind byte) (net.Conn, error) {
	conn, err := c.opener.Open()
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{kind}); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Runner returns the connection to the runner behind a link. It may be called once.
func (c *Client) Runner() (*runner.Client, error) {
	conn, err := c.open(forRunner)
	if err != nil {
		return nil, err
	}
	duplex, ok := conn.(runner.Duplex)
	if !ok {
		conn.Close()
		return nil, fmt.Errorf("a stream of type %T cannot be half closed", conn)
	}
	return runner.NewClient(duplex), nil
}

// Close ends the client's calls.
func (c *Client) Close() {
	c.Remote.Close()
	c.calls.Close()
}

// call makes a call of Service. If ctx ends first, the depot goes on with it.
func call[Result any](ctx context.Context, c *Client, method string, argument any) (none Result, _ error) {
	result := new(Result)
	select {
	case done := <-c.calls.Go("Service."+method, argument, result, make(chan *rpc.Call, 1)).Done:
		return *result, done.Error
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// tell is call for a method with no result.
func tell(ctx context.Context, c *Client, method string, argument any) error {
	_, err := call[None](ctx, c, method, argument)
	return err
}

// Refused reports whether an error is the depot's own answer, and not a fault of the link or of this end.
func Refused(err error) bool {
	_, ofCall := errors.AsType[rpc.ServerError](err)
	_, ofStore := errors.AsType[*cargo.RefusedError](err)
	return ofCall || ofStore
}

// LacksRoom reports whether an error, which may have crossed a link as text, comes of a full disk or quota.
func LacksRoom(err error) bool {
	return strings.Contains(err.Error(), syscall.ENOSPC.Error()) || OverQuota(err)
}

// OverQuota is LacksRoom for a quota alone.
func OverQuota(err error) bool { return strings.Contains(err.Error(), "quota exceeded") }
