package server

import (
	"context"
	"errors"
	"time"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/store"
	"charter/internal/unit"
)

const attemptsInDetail = 100

type jobInput struct {
	ID job.ID `path:"id"`
}

func (s *server) get(ctx context.Context, in *jobInput) (*api.JobDetail, error) {
	history, err := s.history(ctx, in.ID, store.AttemptFilter{Limit: attemptsInDetail})
	if err != nil {
		return nil, err
	}
	detail := &api.JobDetail{Job: s.renderJob(history.Job), AttemptPage: renderAttempts(history)}
	if history.Job.State.Final() {
		detail.ExitCode, err = s.exitCode(ctx, history.Job)
		return detail, err
	}
	detail.Transfers = each(s.loop.traffic.Transfers(in.ID), renderTransfer)
	return detail, s.loop.view(func(e *engine.Engine) {
		// A job's end is told only once it is stored.
		if live, ok := e.Explain(in.ID); ok && !live.Job.State.Final() {
			detail.Job, detail.Why, detail.Expected = s.renderJob(&live.Job), live.Why, renderEnd(live.Expected)
			detail.Plan, detail.Running = renderPlan(e, live.Plan.Segments), s.renderRunning(live.Grants)
		}
	})
}

func (s *server) history(ctx context.Context, id job.ID, filter store.AttemptFilter) (store.History, error) {
	history, err := s.store.History(ctx, id, filter)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchJob(id)
	}
	return history, err
}

func (s *server) exitCode(ctx context.Context, finished *job.Job) (*int, error) {
	if finished.State == job.Done {
		return new(0), nil
	}
	failure, err := s.store.FirstFailure(ctx, finished.ID)
	if failure == nil { // nothing ran
		return new(1), err
	}
	// A task that is stopped may still exit with 0, and a lost one has no code.
	return new(max(failure.Result.ExitCode, 1)), nil
}

type attemptsInput struct {
	ID     job.ID        `path:"id"`
	Task   optional[int] `query:"task" doc:"Only those of this task."`
	Limit  int           `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
	Cursor string        `query:"cursor" doc:"The next_attempts of the page before."`
}

func (s *server) attempts(ctx context.Context, in *attemptsInput) (*api.AttemptPage, error) {
	filter := store.AttemptFilter{Task: in.Task.pointer(), Limit: in.Limit}
	if err := parseField("cursor", in.Cursor, parseCursor, &filter.After); err != nil {
		return nil, err
	}
	history, err := s.history(ctx, in.ID, filter)
	return new(renderAttempts(history)), err
}

type waitInput struct {
	ID      job.ID `path:"id"`
	Timeout string `query:"timeout" default:"10m"`
}

func (s *server) wait(ctx context.Context, in *waitInput) (*api.JobDetail, error) {
	var timeout unit.Duration
	if err := parseField("timeout", in.Timeout, unit.ParseDuration, &timeout); err != nil {
		return nil, err
	}
	expired := time.After(timeout.Std())
	changed, stop := s.loop.watchers.watch(in.ID)
	defer stop()
	for {
		states, err := s.store.States(ctx, in.ID)
		if err != nil {
			return nil, err
		}
		if state, ok := states[in.ID]; !ok || state.Final() {
			return s.get(ctx, &jobInput{in.ID})
		}
		select {
		case <-changed:
		case <-expired:
			return s.get(ctx, &jobInput{in.ID})
		case <-s.gate.open.Done():
			return nil, errLeaving
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
