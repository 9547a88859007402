package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"charter/api"
	"charter/client"
)

// These tests script the replies that a real server gives only by mishap. Package server has the others.

// scripted returns a client of a server that gives each reply in turn, and the queries that it is sent.
func scripted(t *testing.T, replies ...string) (*client.Client, <-chan string) {
	queries := make(chan string, len(replies))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := replies[len(queries)]
		queries <- r.URL.RawQuery
		if reply == leaving || reply == unavailable {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	return client.New(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}), queries
}

const (
	leaving     = `{"status": 503, "code": "leaving"}`
	unavailable = `{"status": 503, "code": "unavailable"}`
)

func codeOf(err error) api.Code {
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return problem.Code
	}
	return ""
}

func TestACallIsRepeatedOnlyForAServerThatLeaves(t *testing.T) {
	c, _ := scripted(t, leaving, leaving, unavailable, `{}`)
	if _, err := c.Status(t.Context()); codeOf(err) != api.Unavailable {
		t.Errorf("got %#v", err)
	}
}

func TestStopIsNeverRepeated(t *testing.T) {
	c, _ := scripted(t, leaving, `{}`)
	if _, err := c.Stop(t.Context()); codeOf(err) != api.Leaving {
		t.Errorf("got %#v", err)
	}
}

func TestWaitOutlastsTheServersTimeout(t *testing.T) {
	c, _ := scripted(t, `{"state": "waiting"}`, `{"state": "running"}`, `{"state": "failed", "a_later_field": 1}`)
	if job, err := c.Wait(t.Context(), 1); err != nil || job.State != api.Failed {
		t.Errorf("got %+v, %v", job, err)
	}
}

func TestLogsResumeWhereTheyWereCut(t *testing.T) {
	c, queries := scripted(t,
		`{"output": {"task": 1, "attempt": 1, "stream": "stdout", "data": "YQ=="}}
		{"output": {"task": 2, "attempt": 1, "stream": "stderr", "data": "YmM="}}
		{"ended": {"task": 1, "attempt": 1}, "cursor": "7"}
		{"a_later_kind": true}
		{"output": {"task": 2, "att`,
		`{"end": true}`)
	frames := 0
	err := c.Logs(t.Context(), 1, api.LogQuery{}, func(api.LogFrame) error {
		frames++
		return nil
	})
	if err != nil || frames != 3 || len(queries) != 2 {
		t.Fatalf("got %d frames from %d requests, and %v", frames, len(queries), err)
	}
	if got, want := []string{<-queries, <-queries}, []string{"", "cursor=7&from=0%3A2%3A1%3A0%3A2%3Astderr"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLocalStartsNoServer(t *testing.T) {
	t.Setenv("CHARTER_HOME", t.TempDir())
	c, err := client.Local()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Status(t.Context()); !errors.Is(err, client.ErrNoServer) {
		t.Errorf("got %v", err)
	}
}
