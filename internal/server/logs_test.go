package server_test

import (
	"fmt"
	"strings"
	"testing"

	"charter/api"
)

func TestLogsAreSelected(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script(`name=$CHARTER_TASK.$CHARTER_ATTEMPT; echo out $name; echo err $name >&2; test $name != 5.1`)
	request.Array, request.Retries = "3,5%1", 1
	id := r.wait(r.submit(request)).ID
	for want, q := range map[string]api.LogQuery{
		"out 3.1\nout 5.1\nout 5.2\n": {Stream: api.Stdout},
		"out 3.1\nerr 3.1\n":          {Task: new(3), Follow: true},
		"err 5.2\n":                   {Attempt: 2, Stream: api.Stderr},
	} {
		equal(t, r.output(id, q), want)
	}
	expectError(t, r.Logs(r.ctx, id, api.LogQuery{Task: new(4)}, nil), api.Invalid, "task", "no task 4")

	request = r.script("echo $CHARTER_RANK")
	request.Nodes = 2
	equal(t, r.output(r.submit(request), api.LogQuery{Rank: new(1), Follow: true}), "1\n")
}

func TestAFollowerGetsEachByteOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := r.script(`seq 30000; echo pause; await go$CHARTER_TASK; echo end`)
	request.Array = "1-2%1"
	id := r.submit(request)

	var output strings.Builder
	err := r.Logs(r.ctx, id, api.LogQuery{Follow: true}, func(frame api.LogFrame) error {
		if frame.Ended != nil {
			fmt.Fprintf(&output, "[task %d is %s]", frame.Ended.Task, frame.Ended.Outcome)
		} else if output.Write(frame.Output.Data); strings.HasSuffix(output.String(), "pause\n") {
			r.restart()
			r.touch(fmt.Sprint("go", frame.Output.Task))
		}
		return nil
	})
	check(t, err)

	var numbers strings.Builder
	for n := range 30000 {
		fmt.Fprintln(&numbers, n+1)
	}
	equal(t, strings.ReplaceAll(output.String(), numbers.String(), "numbers\n"),
		"numbers\npause\nend\n[task 1 is done]numbers\npause\nend\n[task 2 is done]")
}

func TestFollowingEndsWithAJobThatNeverRan(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.submit(r.parked())
	var output strings.Builder
	followed := make(chan error)
	go func() { followed <- r.Logs(r.ctx, id, api.LogQuery{Follow: true}, collect(&output)) }()
	r.cancel(id)
	check(t, <-followed)
	equal(t, output.String(), "")
}
