package server

import (
	"cmp"
	"context"
	"errors"
	"math"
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

type getInput struct {
	ID    job.ID     `path:"id"`
	Range api.Method `query:"range" enum:"replay,bollinger" doc:"If the job uses spot machines, says what to expect, by this method. That takes a moment."`
}

func (s *server) get(ctx context.Context, in *getInput) (*api.JobDetail, error) {
	history, err := s.history(ctx, in.ID, store.AttemptFilter{Limit: attemptsInDetail})
	if err != nil {
		return nil, err
	}
	detail := &api.JobDetail{Job: s.renderJob(history.Job), Steps: s.renderSteps(history.Job), AttemptPage: renderAttempts(history)}
	var ahead outlook
	if history.Job.State.Final() {
		detail.ExitCode, err = s.exitCode(ctx, history.Job)
	} else {
		detail.Transfers = each(s.loop.traffic.Transfers(in.ID), renderTransfer)
		err = s.loop.view(func(e *engine.Engine) { ahead = s.explain(e, detail) })
	}
	if err = cmp.Or(err, s.addCosts(ctx, &detail.Job)); err != nil {
		return nil, err
	}
	ahead.spent = unit.Money(math.Round(detail.Cost * float64(unit.Dollar)))
	ahead.addRange(&detail.Prospect, in.Range, s.loop.policies)
	return detail, nil
}

// explain adds what the engine knows of a job. Its end is told only once that is stored.
func (s *server) explain(e *engine.Engine, detail *api.JobDetail) (ahead outlook) {
	live, ok := e.Explain(job.ID(detail.ID))
	if !ok || live.Job.State.Final() {
		return ahead
	}
	detail.Job, detail.Steps, detail.Why = s.renderJob(&live.Job), s.renderSteps(&live.Job), live.Why
	detail.Prospect = prospectOf(live).render(e, s.site)
	detail.Running, detail.NeedsBudget = s.renderRunning(live.Grants, live.Plan.Rentals), dollars(live.Needs)
	detail.Pretended = live.Job.Fleet != nil && pretends(s.site, live.Plan.Rentals)
	if live.Needs == 0 && !live.Job.Stopping {
		ahead.stance, ahead.cap = live.Stance, live.Job.Spec.Budget
	}
	if live.Job.Risk == "" {
		ahead.doneBy = live.Job.DoneBy
	}
	return ahead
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
			return s.get(ctx, &getInput{ID: in.ID})
		}
		select {
		case <-changed:
		case <-expired:
			return s.get(ctx, &getInput{ID: in.ID})
		case <-s.gate.open.Done():
			return nil, errLeaving
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
