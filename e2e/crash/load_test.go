//go:build e2e

package crash

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"charter/e2e/rig"
)

// taskScript takes a folder, a job's name, a command to pause with and an exit code. It appends a line to
// the folder's traces as it begins and as it ends, so the file shows whether two runs of a task overlapped.
const taskScript = `
cd "$1"
name=$2 task=${CHARTER_TASK:-0}
trace() { echo "$1 $name $task $CHARTER_ATTEMPT $PPID" >>traces; }
trace began
echo "out $name $task"
eval "$3"
echo "err $name $task" >&2
trace ended
exit "$4"
`

// The events in a trace.
const (
	began = "began"
	ended = "ended"
)

const awaitGate = "until [ -e gate ]; do sleep 0.05; done"

// testJob is a job, with what it should do.
type testJob struct {
	id       int64
	name     string
	tasks    int
	pause    string
	code     int // of every task
	promised bool
	restarts bool // --interrupt restart
	retries  bool // enough for any number of losses
}

func randomJob(name string, random *rand.Rand) testJob {
	j := testJob{name: name, tasks: 1, promised: random.IntN(2) == 0}
	if random.IntN(3) == 0 {
		j.tasks, j.pause = 2+random.IntN(40), ":"
	} else {
		j.pause = fmt.Sprintf("sleep 0.%02d", random.IntN(60))
	}
	switch random.IntN(4) {
	case 0:
		j.code = 1 + random.IntN(100)
	case 1:
		j.restarts = true
	case 2:
		j.retries = true
	}
	return j
}

// submit has the real command book j, and notes its id.
func (tr trial) submit(j *testJob) error {
	args := []string{"submit", "-q", "--name", j.name, "--time", "5m"}
	if j.tasks > 1 {
		args = append(args, "--array", fmt.Sprint("0-", j.tasks-1))
	}
	if j.promised {
		args = append(args, "--deadline", "+30d")
	}
	if j.restarts {
		args = append(args, "--interrupt", "restart")
	}
	if j.retries {
		args = append(args, "--retries", "100")
	}
	id, err := tr.Run(append(args, "--", "sh", "-c", taskScript, "sh", tr.work, j.name, j.pause, strconv.Itoa(j.code))...)
	if err == nil {
		j.id, err = strconv.ParseInt(strings.TrimSpace(id), 10, 64)
	}
	return err
}

// submitUntil submits jobs until ctx ends. Kills must not make a single submit fail.
func (tr trial) submitUntil(ctx context.Context, submitter int, random *rand.Rand) (jobs []testJob, _ error) {
	for ctx.Err() == nil {
		j := randomJob(fmt.Sprintf("job-%d-%d", submitter, len(jobs)), random)
		if err := tr.submit(&j); err != nil {
			return jobs, err
		}
		jobs = append(jobs, j)
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	}
	return jobs, nil
}

// trace is a line that a task wrote.
type trace struct {
	event, job            string
	task, attempt, keeper int
}

func readTraces(work string) ([]trace, error) {
	text, err := os.ReadFile(filepath.Join(work, "traces"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var traces []trace
	for line := range strings.Lines(string(text)) {
		if !strings.HasSuffix(line, "\n") {
			break // it is being written
		}
		var e trace
		if _, err := fmt.Sscan(line, &e.event, &e.job, &e.task, &e.attempt, &e.keeper); err != nil {
			return nil, fmt.Errorf("trace %q: %w", line, err)
		}
		traces = append(traces, e)
	}
	return traces, nil
}

func (tr trial) awaitTraces(event string, want int) error {
	return rig.Eventually(func() error {
		traces, err := readTraces(tr.work)
		got := 0
		for _, e := range traces {
			if e.event == event {
				got++
			}
		}
		if got < want {
			return errors.Join(err, fmt.Errorf("%d tasks have %s, want %d", got, event, want))
		}
		return nil
	})
}
