package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"charter/api"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/store"
)

const (
	largestFrameData = 64 << 10
	attemptsPerRound = 500

	// Tasks write straight to their files, so a follower has to look: often while output comes, then less so.
	shortestLogPoll = 5 * time.Millisecond
	longestLogPoll  = 200 * time.Millisecond
)

// tail sends the logs of one job. It goes by the store alone: an attempt's files are complete before its
// end is stored, and attempts keep the order in which they ended, so one number says which have been sent.
type tail struct {
	*server
	*logsInput
	step    int                     // the one that was asked for; -1 for all
	ended   store.AttemptFilter     // selects the attempts that have ended and are yet to be sent
	offsets map[api.LogSource]int64 // in the logs of those that had not ended when last read
	frames  *json.Encoder
	buffer  []byte
	active  bool // output was sent since the last pause
}

func (t *tail) serve(ctx context.Context, w http.ResponseWriter) {
	buffered := bufio.NewWriterSize(w, largestFrameData)
	t.frames = json.NewEncoder(buffered)
	flush := func() error { return errors.Join(buffered.Flush(), http.NewResponseController(w).Flush()) }
	last := api.LogFrame{End: true}
	if err := t.follow(ctx, flush); err != nil {
		last.Error = t.publicError(err)
	}
	_ = t.frames.Encode(last) // these fail only if the client has gone
	_ = flush()
}

func (t *tail) follow(ctx context.Context, flush func() error) error {
	changed, stop := t.loop.watchers.watch(t.ID)
	defer stop()
	var history store.History
	stale, poll := true, shortestLogPoll
	for {
		if stale {
			var err error
			if history, err = t.sendEnded(ctx); err != nil {
				return err
			}
		}
		if err := t.sendRunning(history.Grants); err != nil || !t.Follow || history.Job.State.Final() {
			return err
		}
		if err := flush(); err != nil {
			return err
		}
		if poll = min(poll+poll/2, longestLogPoll); t.active {
			poll = shortestLogPoll
		}
		stale, t.active = false, false
		select {
		case <-changed:
			stale, poll = true, shortestLogPoll
		case <-time.After(poll):
		case <-t.gate.open.Done():
			return errLeaving
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// sendEnded sends the rest of each attempt that has ended, and returns the job as of the last of them.
func (t *tail) sendEnded(ctx context.Context) (store.History, error) {
	for {
		history, err := t.history(ctx, t.ID, t.ended)
		if err != nil {
			return history, err
		}
		for _, attempt := range history.Attempts {
			t.ended.After = attempt.Sequence
			if !t.selects(attempt.Step, attempt.Task) {
				continue
			}
			for _, source := range t.sources(attempt.Step, attempt.Task, len(attempt.Hosts)) {
				if err := t.send(source); err != nil {
					return history, err
				}
				delete(t.offsets, source)
			}
			frame := api.LogFrame{Ended: new(renderAttempt(attempt)), Cursor: renderCursor(attempt.Sequence)}
			if err := t.frames.Encode(frame); err != nil {
				return history, err
			}
		}
		if !history.More {
			return history, nil
		}
	}
}

func (t *tail) sendRunning(grants []store.Grant) error {
	for _, grant := range grants {
		if len(grant.Tasks) == 0 || !t.selects(grant.Step, grant.Tasks[0]) {
			continue
		}
		for _, source := range t.sources(grant.Step, grant.Tasks[0], len(grant.HostNames)) {
			if err := t.send(source); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tail) selects(step int, task job.Task) bool {
	return (t.step < 0 || step == t.step) && (!t.Task.given || task.Index == t.Task.value) && (t.Attempt == 0 || task.Attempt == t.Attempt)
}

// sources returns those of an attempt's logs that were asked for.
func (t *tail) sources(step int, task job.Task, ranks int) (sources []api.LogSource) {
	for rank := range ranks {
		for _, stream := range []api.Stream{api.Stdout, api.Stderr} {
			if (!t.Rank.given || rank == t.Rank.value) && (t.Stream == "" || stream == t.Stream) {
				sources = append(sources, api.LogSource{Step: step, Task: task.Index, Attempt: task.Attempt, Rank: rank, Stream: stream})
			}
		}
	}
	return sources
}

var runnerStreams = map[api.Stream]runner.Stream{api.Stdout: runner.Stdout, api.Stderr: runner.Stderr}

// send sends what a log has gained. It stops at the size that it found, so that a task which writes
// without pause does not starve the others.
func (t *tail) send(source api.LogSource) error {
	path := runner.LogPath(string(t.config.Home), t.ID, source.Step, source.Task, source.Attempt, source.Rank, runnerStreams[source.Stream])
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || info.Size() <= t.offsets[source] {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for offset := t.offsets[source]; offset < info.Size(); offset = t.offsets[source] {
		n, err := file.ReadAt(t.buffer, offset)
		if n == 0 && errors.Is(err, io.EOF) { // the task has truncated it
			return nil
		} else if n == 0 {
			return err
		}
		output := &api.LogOutput{LogSource: source, Offset: offset, Data: t.buffer[:n]}
		if err := t.frames.Encode(api.LogFrame{Output: output}); err != nil {
			return err
		}
		t.offsets[source], t.active = offset+int64(n), true
	}
	return nil
}
