package server

import (
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"charter/api"
	"charter/internal/job"
	"charter/internal/store"
)

const framesMediaType = "application/x-ndjson"

type logsInput struct {
	ID      job.ID        `path:"id"`
	Step    string        `query:"step" doc:"Only the step of a graph with this name."`
	Task    optional[int] `query:"task" doc:"Only this task of an array."`
	Attempt int           `query:"attempt" minimum:"1" doc:"Only this attempt at each task."`
	Rank    optional[int] `query:"rank" doc:"Only this one of each task's nodes, from 0."`
	Stream  api.Stream    `query:"stream" enum:"stdout,stderr" doc:"Both by default."`
	Follow  bool          `query:"follow" doc:"Go on until the job has finished."`
	Cursor  string        `query:"cursor" doc:"To resume: the last cursor that came."`
	From    []string      `query:"from" doc:"To resume: STEP:TASK:ATTEMPT:RANK:OFFSET:STREAM for each log that has begun and whose attempt has not ended."`
}

func (s *server) logs(ctx context.Context, in *logsInput) (*huma.StreamResponse, error) {
	tail, err := s.newTail(ctx, in)
	if err != nil {
		return nil, s.publicError(err)
	}
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		_, w := humago.Unwrap(reply)
		w.Header().Set("Content-Type", framesMediaType)
		tail.serve(ctx, w)
	}}, nil
}

func (s *server) newTail(ctx context.Context, in *logsInput) (*tail, error) {
	t := &tail{
		server: s, logsInput: in,
		ended:   store.AttemptFilter{Task: in.Task.pointer(), Limit: attemptsPerRound},
		offsets: map[api.LogSource]int64{},
		buffer:  make([]byte, largestFrameData),
	}
	if err := parseField("cursor", in.Cursor, parseCursor, &t.ended.After); err != nil {
		return nil, err
	}
	for _, text := range in.From {
		position, err := api.ParseLogPosition(text)
		if err != nil {
			return nil, invalid("from", "%v", err)
		}
		t.offsets[position.LogSource] = position.Offset
	}
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	steps := history.Job.Spec.Steps
	if t.step = slices.IndexFunc(steps, func(step job.Step) bool { return step.Name == in.Step }); in.Step != "" && t.step < 0 {
		return nil, invalid("step", "job %d has no step %.100q; \"charter show %[1]d\" lists any that it has", in.ID, in.Step)
	}
	switch step := &steps[max(t.step, 0)]; {
	case t.step < 0 && (in.Task.given || in.Rank.given):
		return nil, invalid("step", "job %d is a graph; name the step that the task or the rank is of", in.ID)
	case in.Task.given && step.Array == nil && in.Task.value != 0:
		return nil, invalid("task", "job %d is not an array; leave the task out", in.ID)
	case in.Task.given && step.Array != nil && !hasIndex(step.Array, in.Task.value):
		return nil, invalid("task", "job %d has no task %d; its array is %.100s", in.ID, in.Task.value, step.Array)
	case in.Rank.value < 0 || in.Rank.value >= step.Nodes:
		return nil, invalid("rank", "job %d has no rank %d; give from 0 to %d", in.ID, in.Rank.value, step.Nodes-1)
	}
	return t, nil
}

func hasIndex(array *job.Array, index int) bool {
	for _, run := range array.Runs {
		if past := index - run.First; past >= 0 && past%run.Stride == 0 && past/run.Stride < run.Count {
			return true
		}
	}
	return false
}
