package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"charter/api"
	"charter/client"
	"charter/internal/cargo"
	"charter/internal/job"
)

// away returns a script as a client on another machine would send it, so that even local hosts need its cargo.
func (r *rig) away(text string, outputs ...string) api.JobRequest {
	request := r.script(text)
	request.Away, request.Export, request.Output = true, []string{"PATH"}, outputs
	return request
}

func (r *rig) write(name, text string) {
	check(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func (r *rig) fetch(id int64) *client.Fetched {
	r.t.Helper()
	fetched, err := r.Fetch(r.ctx, id, client.FetchOptions{})
	check(r.t, err)
	return fetched
}

// age makes all in the cargo store a month old, and has the server sweep it.
func (r *rig) age() {
	r.stop()
	files, err := filepath.Glob(filepath.Join(r.config.Home.Cargo(), "*", "*"))
	check(r.t, err)
	long := time.Now().AddDate(0, -1, 0)
	for _, file := range files {
		check(r.t, os.Chtimes(file, long, long))
	}
	r.start()
	r.restart() // a server sweeps when it starts, and finishes that before it leaves
}

func TestAJobFromAwayHasItsFolderAndOnlyItsNamedVariables(t *testing.T) {
	r := newRig(t)
	r.write("in", "text")
	request := r.away(`echo "$(cat in) [$SECRET]" >"$0"`, "café")
	request.Command, request.Env = append(request.Command, request.Output[0]), append(request.Env, "SECRET=x")
	id := r.submit(request)
	equal(t, r.wait(id).State, api.Done)
	equal(t, r.read("café"), "")
	equal(t, r.fetch(id).Files, 1)
	equal(t, r.read("café"), "text []\n")
}

func TestPathsThatAreNotTextAreStored(t *testing.T) {
	r := newRig(t)
	request := r.parked()
	request.Output, request.Setup = []string{"a\xff"}, "b\xfe"
	id := r.submit(request)
	r.restart()
	equal(t, r.job(id).Output, []string{`a\xff`})
	equal(t, r.job(id).Setup, `b\xfe`)
	equal(t, request.Output[0], "a\xff")
}

func TestAFolderIsSentOnce(t *testing.T) {
	r := newRig(t)
	r.write("in", strings.Repeat("x", 1<<20))
	var sent int64
	r.Progress = func(done, _ int64) { sent = done }

	equal(t, r.accepted(r.Quote(r.ctx, r.away("true"))).Cargo.SizeBytes, 1<<20)
	equal(t, sent, 0)
	r.wait(r.submit(r.away("true")))
	equal(t, sent > 1<<20, true)

	r.restart()
	sent = 0
	r.wait(r.submit(r.away("true")))
	equal(t, sent, 0)
}

func TestASubmitGoesOnThroughARestartInMidUpload(t *testing.T) {
	r := newRig(t)
	r.write("in", strings.Repeat("x", 20<<20))
	restart := sync.OnceFunc(r.restart)
	r.Progress = func(done, _ int64) {
		if done > 9<<20 {
			restart()
		}
	}
	id := r.submit(r.away("wc -c <in"))
	r.wait(id)
	contains(t, r.output(id, api.LogQuery{}), "20971520")
}

func TestARetryIsTheSameRequestThoughTheFolderHasChanged(t *testing.T) {
	r := newRig(t)
	first := r.accepted(r.SubmitOnce(r.ctx, "key", r.away("true")))
	r.write("new", "x")
	equal(t, r.accepted(r.SubmitOnce(r.ctx, "key", r.away("true"))).ID, first.ID)
}

func TestCargoThatTheServerLacksIsRefused(t *testing.T) {
	r := newRig(t)
	const request = `{"command": ["true"], "dir": "/x", "away": true`
	_, err := r.send("POST /v1/jobs", request+`}`)
	expectError(t, err, api.NeedsCargo, "cargo", "/v1/cargo")
	_, err = r.send("POST /v1/jobs", request+`, "cargo": {"manifest": "`+cargo.ID{1}.String()+`"}}`)
	expectError(t, err, api.NeedsCargo, "cargo", "lacks")
	_, err = r.send("POST /v1/jobs", request+`, "cargo": {"manifest": "../x"}}`)
	expectError(t, err, api.Invalid, "cargo", "SHA-256")
	_, err = r.send("POST /v1/quotes", request+`, "cargo": {"size_bytes": -1}}`)
	expectError(t, err, api.Invalid, "cargo", "out of range")
	_, err = r.send("POST /v1/jobs", request+`, "output": ["a\u0000"]}`)
	expectError(t, err, api.Invalid, "output", "NUL")
}

func TestWhatJobsNeedOutlastsTheCache(t *testing.T) {
	r := newRig(t)
	r.write("in", "of a finished job")
	finished := r.wait(r.submit(r.away("echo made >out", "out")))
	r.write("in", "of a waiting job")
	request := r.away("true")
	request.Start = inHours(24)
	waiting := r.job(r.submit(request))
	_, err := r.Discard(r.ctx, waiting.ID)
	expectError(t, err, api.Conflict, "", "has not finished")

	r.age()
	store, err := cargo.Open(r.config.Home.Cargo())
	check(t, err)
	has := func(j *api.JobDetail) bool {
		id, err := cargo.ParseID(j.Cargo.Manifest)
		check(t, err)
		_, err = store.Whole(id)
		return err == nil
	}
	equal(t, [2]bool{has(finished), has(waiting)}, [2]bool{false, true})
	equal(t, r.fetch(finished.ID).KeptUntil.After(time.Now().Add(api.KeptAfterFetch-time.Hour)), true)
	equal(t, r.read("out"), "made\n")

	r.restart()
	r.restart()
	equal(t, r.fetch(finished.ID).Same, 1)
}

func TestOutputsAreDroppedAWeekAfterTheirFetch(t *testing.T) {
	r := newRig(t)
	id := r.wait(r.submit(r.away("echo made >out", "out"))).ID
	r.fetch(id)
	r.age()
	equal(t, r.fetch(id), nil)
	blobs, err := os.ReadDir(filepath.Join(r.config.Home.Cargo(), "blobs"))
	check(t, err)
	equal(t, len(blobs), 0)
}

func TestAHostCannotSendBackWhatTheJobDidNotName(t *testing.T) {
	r := newRig(t)
	id := r.wait(r.submit(r.away("true", "out"))).ID
	store, err := cargo.Open(r.config.Home.Cargo())
	check(t, err)
	harvest, err := store.Save(cargo.Manifest{{Path: ".profile", Mode: 0o600}, {Path: "out", Mode: 0o600}})
	check(t, err)
	check(t, store.Hold(job.ID(id).OutputsHold(), harvest))

	equal(t, r.fetch(id).Files, 1)
	files, err := os.ReadDir(r.dir)
	check(t, err)
	equal(t, len(files), 1)
}
