package server_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"charter/api"
)

func TestAJobRunsInItsFolderAndEnvironment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script(`echo "$GREETING $CHARTER_JOB" > said`)
	request.Name, request.Env = "greet", append(request.Env, "GREETING=hello")
	request.Time, request.Deadline, request.CPUs, request.Memory = "1m", inHours(1), "0.5", "1G"
	answer := r.accepted(r.Submit(r.ctx, request))
	equal(t, answer.DoneBy, request.Deadline)
	equal(t, answer.AtMost, new(0.0))
	equal(t, answer.Plan[0].Pool, "lab")

	job := r.wait(answer.ID)
	equal(t, r.read("said"), "hello 1\n")
	equal(t, job.Job, api.Job{
		ID: 1, Name: "greet", State: api.Done, Tasks: api.TaskCounts{Total: 1, Done: 1}, Kind: "deadline",
		Submitted: job.Submitted, Finished: job.Finished, Deadline: request.Deadline, DoneBy: request.Deadline,
		Dir: r.dir, Work: api.Work{
			Command: request.Command, TimeSeconds: 60, Nodes: 1, Interrupt: "never", GraceSeconds: 5,
			Need: api.Resources{CPUs: 0.5, MemoryBytes: 1 << 30},
		},
	})
	equal(t, job.ExitCode, new(0))
}

func TestBytesThatAreNotTextReachTheTask(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.run("await go")
	request := r.script(`printf '%s %s' "$0" "$WORD"`)
	request.Command, request.Env = append(request.Command, "caf\xe9"), append(request.Env, "WORD=\xff")
	request.After = []int64{first}
	id := r.submit(request)
	r.restart() // so that it runs from what was stored
	r.touch("go")
	equal(t, r.wait(id).Command[3], `caf\xe9`)
	equal(t, r.output(id, api.LogQuery{}), "caf\xe9 \xff")
}

func TestTheLastAttemptDecides(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for script, want := range map[string]int{"exit $((CHARTER_ATTEMPT + 4))": 6, "exit $((2 - CHARTER_ATTEMPT))": 0} {
		request := r.script(script)
		request.Retries = 1
		job := r.wait(r.submit(request))
		equal(t, *job.ExitCode, want)
		equal(t, job.State == api.Done, want == 0)
		equal(t, len(job.Attempts), 2)
		equal(t, job.Attempts[0].Outcome, "failed")
	}
}

func TestAttemptsComeInPages(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("true")
	request.Array = "1-105"
	job := r.wait(r.submit(request))
	rest, err := r.Attempts(r.ctx, job.ID, job.NextAttempts)
	check(t, err)
	equal(t, []int{len(job.Attempts), len(rest.Attempts), len(rest.NextAttempts)}, []int{100, 5, 0})
	all := slices.SortedFunc(slices.Values(append(job.Attempts, rest.Attempts...)), func(a, b api.Attempt) int { return a.Task - b.Task })
	for i, attempt := range all {
		equal(t, attempt.Task, i+1)
	}

	text, err := r.send("GET /v1/jobs/1/attempts?task=7", "")
	check(t, err)
	var page api.AttemptPage
	check(t, json.Unmarshal(text, &page))
	equal(t, page.Attempts, all[6:7])
}

func TestAnUnfinishedJobSaysWhereItRunsOrWhyItWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	running := r.run("await never")
	equal(t, r.job(running).Running[0].Hosts, []string{"a"})

	request := r.script("true")
	request.After = []int64{running}
	text, err := r.send(fmt.Sprintf("GET /v1/jobs/%d/wait?timeout=0s", r.submit(request)), "")
	check(t, err)
	var waiting api.JobDetail
	check(t, json.Unmarshal(text, &waiting))
	equal(t, waiting.State, api.Waiting)
	contains(t, waiting.Why, "waits for job 1")
}

func TestList(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	named := r.parked()
	named.Name = "x y&z"
	waiting, oldest := r.submit(named), r.cancel(r.submit(named)).ID
	var recent []int64
	for range 20 {
		recent = slices.Insert(recent, 0, r.cancel(r.submit(r.parked())).ID)
	}
	equal(t, r.list(api.ListQuery{}), slices.Concat(recent, []int64{waiting}))
	equal(t, r.list(api.ListQuery{All: true, Limit: 3}), slices.Concat(recent, []int64{oldest, waiting}))
	equal(t, r.list(api.ListQuery{Name: named.Name}), []int64{oldest, waiting})
	equal(t, r.list(api.ListQuery{States: []api.State{api.Waiting, api.Done}}), []int64{waiting})
	status := r.status()
	equal(t, []int{status.Waiting, status.Running, int(status.Finished)}, []int{1, 0, 21})
}

func TestCancel(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("trap 'echo > stopped' TERM; echo; await go")
	request.Grace = "1h"
	id := r.submit(request)
	r.awaitOutput(id)
	equal(t, r.cancel(id).Stopping, true)
	r.awaitFile("stopped")
	r.touch("go")
	job := r.wait(id)
	equal(t, []string{string(job.State), job.Attempts[0].Outcome}, []string{"cancelled", "cancelled"})
	equal(t, r.cancel(id).State, api.Cancelled) // as a retry would

	_, err := r.Cancel(r.ctx, r.wait(r.submit(r.script("true"))).ID)
	expectError(t, err, api.Conflict, "", "already finished (done)")
}

func TestExtend(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script("await go")
	request.Time, request.Deadline = "10m", inHours(1)
	id := r.submit(request)

	refusal := r.refused(r.Extend(r.ctx, id, api.ExtendRequest{Time: "2h"}))
	equal(t, r.job(id).TimeSeconds, 600)
	offered := api.ExtendRequest{Time: "2h", Deadline: refusal.Offers[0].Fields.Deadline}
	equal(t, r.accepted(r.Extend(r.ctx, id, offered)).DoneBy, offered.Deadline)
	r.restart()
	equal(t, r.job(id).TimeSeconds, 7200)

	_, err := r.Extend(r.ctx, id, api.ExtendRequest{Time: "1m"})
	expectError(t, err, api.Invalid, "time", "give the new total")
	r.touch("go")
	r.wait(id)
	_, err = r.Extend(r.ctx, id, offered)
	expectError(t, err, api.Conflict, "", "already finished")
}
