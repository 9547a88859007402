package server_test

import (
	"strings"
	"testing"

	"charter/api"
)

func TestABadJobGetsAnErrorThatNamesTheField(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct{ field, value, want string }{
		{"memroy", `"1G"`, "memory"},
		{"command", `[]`, "nothing to run"},
		{"command", `"ls -l"`, "an array"},
		{"command", `["a\u0000b"]`, "NUL"},
		{"command", `["caf\udce9"]`, "base64"},
		{"command", `["` + strings.Repeat("x", 2<<20) + `"]`, "too long"},
		{"name", "\"caf\xe9\"", "UTF-8"},
		{"name", `unquoted`, "not JSON"},
		{"dir", `"relative"`, "absolute"},
		{"env", `["secret"]`, "item 1"},
		{"env", nested(100), "an array, each item a string"},
		{"env", nested(100_000), "depth"},
		{"nodes", `99999999999999999999`, "64 bits"},
		{"nodes", `-1`, "out of range"},
		{"retries", `1.5`, "whole number"},
		{"cpus", `2`, "in quotes"},
		{"cpus", `"0"`, "0"},
		{"memory", `"99999999999999999999G"`, ""},
		{"time", `"99999999999999999999h"`, ""},
		{"time", `"0s"`, "more than zero"},
		{"budget", `"-1"`, ""},
		{"array", `"1-99999999"`, "tasks"},
		{"gpus", `"V100:"`, ""},
		{"pool", `"lav"`, "no pool"},
		{"interrupt", `"sometimes"`, "restart"},
		{"signal", `"KILL"`, "USR1"},
		{"signal", `"USR1"`, "checkpoint"},
		{"trust_checkpoint", `true`, "checkpoint"},
		{"after", `[0]`, "start at 1"},
		{"deadline", `"Friday"`, "RFC 3339"},
		{"deadline", `"2001-01-01T00:00:00Z"`, "in the past"},
		{"deadline", `"9999-01-01T00:00:00Z"`, "years ahead"},
		{"at", `"1901-01-01T00:00:00Z"`, "in the past"},
		{"now", `true, "at": "2001-01-01T00:00:00Z"`, "leave one out"},
	} {
		body := `{"command": ["true"], "dir": "/", "time": "1m", "` + c.field + `": ` + c.value + `}`
		for _, route := range []string{"POST /v1/jobs", "POST /v1/quotes"} {
			_, err := r.send(route, body)
			expectError(t, err, api.Invalid, c.field, c.want)
		}
	}
	equal(t, r.allJobs(), nil)
	equal(t, r.submit(r.parked()), 1)
}

func TestABadRequestGetsAnErrorThatNamesThePlace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	before := r.job(r.submit(r.parked())).Job
	for _, c := range []struct{ request, body, field, want string }{
		{"POST /v1/jobs", ``, "body", "required"},
		{"POST /v1/jobs", `[]`, "body", "one JSON object"},
		{"POST /v1/jobs", `{"command": ["true"], "dir": "/"`, "body", "one JSON object"},
		{"POST /v1/jobs", `{"command": ["true"], "dir": "/"} {}`, "body", "more follows"},
		{"POST /v1/jobs", `{"command": ["!"], "dir": "Lw==", "base64": true}`, "command", "base64"},
		{"POST /v1/jobs", `{"name": "` + strings.Repeat("x", api.LargestBody) + `"}`, "body", "4 MiB"},
		{"GET /v1/jobs?stat=done", ``, "stat", "unknown"},
		{"GET /v1/jobs?state=done,gone", ``, "state", "waiting"},
		{"GET /v1/jobs?limit=0", ``, "limit", ">= 1"},
		{"GET /v1/jobs?cursor=x", ``, "cursor", "earlier reply"},
		{"GET /v1/jobs/99999999999999999999", ``, "id", "integer"},
		{"GET /v1/jobs/1/wait?timeout=soon", ``, "timeout", "soon"},
		{"GET /v1/jobs/1/logs?task=3", ``, "task", "not an array"},
		{"GET /v1/jobs/1/logs?rank=1", ``, "rank", "no rank 1"},
		{"GET /v1/jobs/1/logs?from=0:1", ``, "from", "not a position"},
		{"POST /v1/jobs/1/extend", `{}`, "body", "nothing to change"},
		{"POST /v1/jobs/1/extend", `{"deadline": "2001-01-01T00:00:00Z"}`, "deadline", "no deadline"},
		{"GET /v1/calendar?to=2001-01-01T00:00:00Z", ``, "to", "later time"},
		{"POST /v1/hosts/drain", `{"hosts": []}`, "hosts", "at least one"},
		{"POST /v1/hosts/drain", `{"hosts": ["a", "c"]}`, "hosts", `no host "c"`},
		{"POST /v1/hosts/maintenance", `{"hosts": ["a"], "force": 1}`, "force", "true or false"},
		{"POST /v1/hosts/maintenance", `{"hosts": ["a"]}`, "end", "in the future"},
		{"POST /v1/hosts/maintenance", `{"hosts": ["a"], "end": "9999-01-01T00:00:00Z"}`, "end", "drain"},
	} {
		_, err := r.send(c.request, c.body)
		expectError(t, err, api.Invalid, c.field, c.want)
	}
	equal(t, r.allJobs(), []int64{1})
	equal(t, r.job(1).Job, before)
	equal(t, r.hostStates(), []string{"up", "up"})
}

func TestABodyMustBeJSON(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, err := r.sendAs("application/x-www-form-urlencoded", "POST /v1/jobs", `{"command": ["true"], "dir": "/"}`)
	expectError(t, err, api.Invalid, "Content-Type", "give application/json")
}

func TestTheClientGetsAnErrorForAnOversizedJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("true")
	request.Env = []string{"A=" + strings.Repeat("x", 4*api.LargestBody)}
	_, err := r.Submit(r.ctx, request)
	expectError(t, err, api.Invalid, "body", "4 MiB")
}

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, request := range []string{
		"GET /v1/jobs/7", "GET /v1/jobs/7/attempts", "GET /v1/jobs/7/wait", "GET /v1/jobs/7/logs",
		"POST /v1/jobs/7/cancel", "POST /v1/jobs/7/extend",
	} {
		_, err := r.send(request, `{"time": "1h"}`)
		expectError(t, err, api.NotFound, "", "there is no job 7")
	}
	_, err := r.send("DELETE /v1/jobs/7", "")
	expectError(t, err, api.NotFound, "", "/openapi.yaml")
}
