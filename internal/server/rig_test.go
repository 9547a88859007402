package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"charter/api"
	"charter/client"
	"charter/internal/driver/drivertest"
	"charter/internal/home"
	"charter/internal/server"
)

func TestMain(m *testing.M) {
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or under -race each runner takes a second to leave
	drivertest.Main(m)
}

// twoHosts is the site of every test, whatever the machine has.
const twoHosts = "pools: {lab: {driver: local, hosts: [a, b], cpus: 2, memory: 4G}}"

// patience is how long a test waits before it fails.
const patience = time.Minute

// rig is a real server, with its store and runner, and a client on its socket.
// Its lower-case methods are those of the client, for calls that must succeed.
type rig struct {
	*client.Client
	t      testing.TB
	ctx    context.Context
	config server.Config
	dir    string     // where tasks run
	exited chan error // nil while no server runs
}

// newRig starts a server. When the test ends, its jobs are cancelled and no process remains.
func newRig(t testing.TB) *rig {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*patience)
	dir := home.Dir(t.TempDir())
	r := &rig{Client: client.New(dir.Dial), t: t, ctx: ctx, config: server.Config{Home: dir, Version: "test"}, dir: t.TempDir()}
	r.writeSite(twoHosts)
	r.start()
	t.Cleanup(func() {
		defer cancel()
		if r.exited == nil {
			r.config.IdleExit = 0
			r.start()
		}
		for _, id := range r.list(api.ListQuery{States: []api.State{api.Waiting, api.Running}}) {
			_, _ = r.Cancel(ctx, id) // it may just have finished
			r.wait(id)
		}
		r.stop()
	})
	return r
}

func (r *rig) writeSite(text string) {
	check(r.t, os.WriteFile(r.config.Home.Site(), []byte(text), 0o600))
}

func (r *rig) start() {
	r.t.Helper()
	check(r.t, r.tryToStart())
}

func (r *rig) tryToStart() error {
	config, ready, exited := r.config, make(chan struct{}), make(chan error, 1)
	config.Ready = func() { close(ready) }
	go func() { exited <- server.Run(r.ctx, config) }()
	select {
	case <-ready:
		r.exited = exited
		return nil
	case err := <-exited:
		return err
	}
}

func (r *rig) stop() {
	r.t.Helper()
	_, err := r.Stop(r.ctx)
	check(r.t, err)
	r.awaitExit()
}

func (r *rig) awaitExit() {
	r.t.Helper()
	r.Close()
	err := <-r.exited
	r.exited = nil
	check(r.t, errors.Join(err, r.ctx.Err()))
}

// abandon stops the server and deletes its jobs, which is quicker than to cancel many. None may be running.
func (r *rig) abandon() {
	r.stop()
	check(r.t, os.Remove(r.config.Home.Store()))
}

func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	r.start()
}

// script returns a request for a shell script, in which "await FILE" waits for a file to exist.
func (r *rig) script(text string) api.JobRequest {
	const prelude = `await() { while [ ! -e "$1" ]; do sleep 0.01; done; }; `
	return api.JobRequest{Command: []string{"sh", "-c", prelude + text}, Dir: r.dir, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

// parked returns a request for a job that waits for longer than any test.
func (r *rig) parked() api.JobRequest {
	request := r.script("true")
	request.Start = inHours(24)
	return request
}

// run returns once a script runs. Its output begins with an empty line, and a TERM makes the file "stopped".
func (r *rig) run(text string) int64 {
	r.t.Helper()
	id := r.submit(r.script("trap 'echo > stopped; exit' TERM; echo; " + text))
	r.awaitOutput(id)
	return id
}

func (r *rig) awaitOutput(id int64) {
	r.t.Helper()
	r.until("the task writes", func() bool { return r.output(id, api.LogQuery{}) != "" })
}

// fillSite starts a job that holds every CPU for two hours.
func (r *rig) fillSite() int64 {
	r.t.Helper()
	request := r.script("sleep 7200")
	request.Nodes, request.CPUs, request.Time, request.Now = 2, "2", "2h", true
	return r.submit(request)
}

func (r *rig) touch(name string) { check(r.t, os.WriteFile(filepath.Join(r.dir, name), nil, 0o600)) }

// read returns the text of a file that a task writes, which is empty until then.
func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(text)
}

func (r *rig) awaitFile(name string) {
	r.t.Helper()
	r.until("a task writes "+name, func() bool { return r.read(name) != "" })
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) submit(request api.JobRequest) int64 {
	r.t.Helper()
	return r.accepted(r.Submit(r.ctx, request)).ID
}

func (r *rig) accepted(answer *api.Answer, err error) *api.Answer {
	r.t.Helper()
	if check(r.t, err); !answer.Accepted {
		r.t.Fatalf("refused: %s", answer.Reason)
	}
	return answer
}

func (r *rig) refused(answer *api.Answer, err error) *api.Answer {
	r.t.Helper()
	if check(r.t, err); answer.Accepted || answer.Reason == "" {
		r.t.Fatalf("want a refusal with a reason, got %+v", answer)
	}
	return answer
}

func (r *rig) job(id int64) *api.JobDetail {
	r.t.Helper()
	detail, err := r.Job(r.ctx, id)
	check(r.t, err)
	return detail
}

func (r *rig) wait(id int64) *api.JobDetail {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	detail, err := r.Wait(ctx, id)
	check(r.t, err)
	return detail
}

func (r *rig) cancel(id int64) *api.Job {
	r.t.Helper()
	job, err := r.Cancel(r.ctx, id)
	check(r.t, err)
	return job
}

func (r *rig) list(q api.ListQuery) (ids []int64) {
	r.t.Helper()
	for job, err := range r.Jobs(r.ctx, q) {
		check(r.t, err)
		ids = append(ids, job.ID)
	}
	return ids
}

func (r *rig) allJobs() []int64 { return r.list(api.ListQuery{All: true}) }

func (r *rig) status() *api.Status {
	r.t.Helper()
	status, err := r.Status(r.ctx)
	check(r.t, err)
	return status
}

func (r *rig) output(id int64, q api.LogQuery) string {
	r.t.Helper()
	var output strings.Builder
	check(r.t, r.Logs(r.ctx, id, q, collect(&output)))
	return output.String()
}

func collect(output *strings.Builder) func(api.LogFrame) error {
	return func(frame api.LogFrame) error {
		if frame.Output != nil {
			output.Write(frame.Output.Data)
		}
		return nil
	}
}

// send makes a request, such as "GET /v1/jobs", that the client would not. An error is an *api.Error.
func (r *rig) send(line, body string) ([]byte, error) {
	r.t.Helper()
	return r.sendAs("application/json", line, body)
}

func (r *rig) sendAs(mediaType, line, body string) ([]byte, error) {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.ctx, method, "http://charter"+path, strings.NewReader(body))
	check(r.t, err)
	request.Header.Set("Content-Type", mediaType)
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return r.config.Home.Dial(ctx) },
	}
	defer transport.CloseIdleConnections()
	reply, err := transport.RoundTrip(request)
	check(r.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if check(r.t, err); reply.StatusCode == http.StatusOK {
		return text, nil
	}
	problem := new(api.Error)
	check(r.t, json.Unmarshal(text, problem))
	equal(r.t, problem.Status, reply.StatusCode)
	return nil, problem
}

func inHours(n time.Duration) time.Time {
	return time.Now().Add(n * time.Hour).Truncate(time.Second).UTC()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%q lacks %q", got, part)
	}
}

// expectError checks an error's code and field, and a part of its message.
func expectError(t testing.TB, err error, code api.Code, field, part string) {
	t.Helper()
	problem, ok := errors.AsType[*api.Error](err)
	if !ok || problem.Code != code || problem.Field != field || !strings.Contains(problem.Message, part) {
		t.Errorf("got %#v, want %s in %q with %q", err, code, field, part)
	}
}
