package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"charter/api"
	"charter/client"
)

func TestAQuoteBooksNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("true")
	request.Time, request.At = "1h", inHours(1)
	quote := r.accepted(r.Quote(r.ctx, request))
	equal(t, r.allJobs(), nil)
	equal(t, r.calendar(api.CalendarQuery{}).Bookings, []api.Booking{})

	quote.ID = 1
	equal(t, r.accepted(r.Submit(r.ctx, request)), quote)
}

func TestAnOfferThatIsTakenIsAccepted(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{
		"deadline": fmt.Sprintf(`{"deadline": %q}`, inHours(1).Format(time.RFC3339)),
		"at":       fmt.Sprintf(`{"at": %q}`, inHours(1).Format(time.RFC3339)),
		"now":      `{"now": true}`,
		"cpus":     `{"cpus": "3"}`,
		"memory":   `{"memory": "5G"}`,
		"nodes":    `{"nodes": 3}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.fillSite()
			request := r.script("true")
			request.Time = "1m"
			check(t, json.Unmarshal([]byte(fields), &request))
			offer := r.refused(r.Submit(r.ctx, request)).Offers[0]
			contains(t, offer.Flags[0], "--"+name)
			equal(t, r.allJobs(), []int64{1})

			offered, err := json.Marshal(offer.Fields)
			check(t, err)
			check(t, json.Unmarshal(offered, &request))
			r.submit(request)
		})
	}
}

func TestARetriedSubmitMakesOneJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("echo ran >> runs")
	request.Time, request.Deadline = "1m", inHours(1)

	answers, errs := make([]*api.Answer, 20), make([]error, 20)
	var clients sync.WaitGroup
	for i := range answers {
		clients.Go(func() { answers[i], errs[i] = r.SubmitOnce(r.ctx, "key", request) })
	}
	clients.Wait()
	for i := range answers {
		equal(t, r.accepted(answers[i], errs[i]), answers[0])
	}

	r.wait(answers[0].ID)
	r.restart()
	equal(t, r.accepted(r.SubmitOnce(r.ctx, "key", request)), answers[0])
	equal(t, r.allJobs(), []int64{1})
	equal(t, r.read("runs"), "ran\n")
}

// deaf is a connection that breaks just as the reply arrives.
type deaf struct{ net.Conn }

func (d deaf) Read(p []byte) (int, error) {
	_, _ = d.Conn.Read(p)
	return 0, io.ErrUnexpectedEOF
}

func TestTheClientAsksAgainForALostReply(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var dials atomic.Int32
	unlucky := client.New(func(ctx context.Context) (net.Conn, error) {
		conn, err := r.config.Home.Dial(ctx)
		if dials.Add(1) <= 3 {
			return deaf{conn}, err
		}
		return conn, err
	})
	defer unlucky.Close()
	equal(t, r.accepted(unlucky.Submit(r.ctx, r.parked())).ID, 1)
	equal(t, r.allJobs(), []int64{1})
}

func TestAKeyBelongsToOneRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.parked()
	tooLarge, otherEnv := first, first
	tooLarge.CPUs, otherEnv.Env = "3", []string{"A=1"}

	r.refused(r.SubmitOnce(r.ctx, "key", tooLarge)) // which does not use it up
	r.accepted(r.SubmitOnce(r.ctx, "key", first))
	for _, other := range []api.JobRequest{tooLarge, otherEnv, r.script("false")} {
		_, err := r.SubmitOnce(r.ctx, "key", other)
		expectError(t, err, api.Conflict, api.KeyHeader, "job 1")
	}
	equal(t, r.accepted(r.SubmitOnce(r.ctx, "an earlier key", first)).ID, 2)
}

func TestSubmitsThatOutliveTheirServersMakeOneJobEach(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.parked()
	var acknowledged sync.Map
	var clients sync.WaitGroup
	enough := make(chan struct{})
	for range 8 {
		clients.Go(func() {
			for !closed(enough) {
				// A call that begins between two servers fails, and has sent nothing.
				if answer, err := r.Submit(r.ctx, request); err == nil {
					acknowledged.Store(answer.ID, true)
				}
				time.Sleep(time.Millisecond)
			}
		})
	}
	for range 3 {
		before := r.status().Waiting
		r.until("more jobs have come", func() bool { return r.status().Waiting > before })
		r.restart()
	}
	close(enough)
	clients.Wait()
	for _, id := range r.allJobs() {
		if _, ok := acknowledged.LoadAndDelete(id); !ok {
			t.Errorf("no client was told of job %d", id)
		}
	}
	for id := range acknowledged.Range {
		t.Errorf("job %d was lost", id)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (r *rig) after(ids ...int64) api.JobRequest {
	request := r.script("true")
	request.After = ids
	return request
}

func TestAfterJobsThatHaveFinished(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	done, failed := r.wait(r.submit(r.script("true"))).ID, r.wait(r.submit(r.script("false"))).ID
	cancelled := r.cancel(r.submit(r.parked())).ID
	for id, want := range map[int64]string{failed: "ended as failed", cancelled: "ended as cancelled", 99: "there is no job 99"} {
		_, err := r.Submit(r.ctx, r.after(done, id))
		expectError(t, err, api.Invalid, "after", want)
	}
	equal(t, len(r.allJobs()), 3)
	equal(t, r.wait(r.submit(r.after(done))).State, api.Done)
}

func TestAfterAJobThatFailsLater(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	dependent := r.submit(r.after(r.run("await go; false")))
	r.touch("go")
	job := r.wait(dependent)
	equal(t, job.State == api.Done || len(job.Attempts) > 0, false)
	equal(t, job.ExitCode, new(1))
	contains(t, job.Reason, "job 1")
}

// Some of these name a job that has left the engine, and whose end is not yet stored.
func TestAfterAJobThatIsJustFinishing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	last := r.submit(r.script("true"))
	for range 50 {
		last = r.submit(r.after(last))
	}
	equal(t, r.wait(last).State, api.Done)
}
