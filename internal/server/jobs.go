package server

import (
	"context"
	"errors"
	"strconv"
	"time"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/store"
	"charter/internal/unit"
	"charter/internal/world"
)

const (
	recentlyFinished = 20 // jobs in a listing that has no filter
	attemptsInDetail = 100
)

type listInput struct {
	States []job.State `query:"state" enum:"waiting,running,done,failed,cancelled"`
	Name   string      `query:"name"`
	All    bool        `query:"all" doc:"Every finished job too."`
	Limit  int         `query:"limit" default:"500" minimum:"1" maximum:"5000" doc:"The most jobs in a page."`
	Cursor string      `query:"cursor" doc:"The next of the page before."`
}

func (s *server) list(ctx context.Context, in *listInput) (*api.JobPage, error) {
	filter := store.Filter{States: in.States, Name: in.Name, Limit: in.Limit + 1}
	if err := parseField("cursor", in.Cursor, parseCursor, &filter.Before); err != nil {
		return nil, err
	}
	switch {
	case len(in.States) > 0:
	case in.All || in.Name != "":
		filter.States = []job.State{job.Waiting, job.Running, job.Done, job.Failed, job.Cancelled}
	default:
		filter.States, filter.Recent = []job.State{job.Waiting, job.Running}, recentlyFinished
	}
	jobs, err := s.store.List(ctx, filter)
	if err != nil {
		return nil, err
	}
	page := new(api.JobPage)
	if len(jobs) > in.Limit {
		jobs = jobs[:in.Limit]
		page.Next = renderCursor(jobs[in.Limit-1].ID)
	}
	page.Jobs = each(jobs, renderJob)
	return page, nil
}

func renderCursor[T ~int64](position T) string { return strconv.FormatInt(int64(position), 10) }

func parseCursor[T ~int64](text string) (T, error) {
	position, err := strconv.ParseInt(text, 10, 64)
	if err != nil || position < 1 {
		return 0, errors.New("give the cursor of an earlier reply, or none")
	}
	return T(position), nil
}

type jobInput struct {
	ID job.ID `path:"id"`
}

func (s *server) get(ctx context.Context, in *jobInput) (*api.JobDetail, error) {
	history, err := s.history(ctx, in.ID, store.AttemptFilter{Limit: attemptsInDetail})
	if err != nil {
		return nil, err
	}
	detail := &api.JobDetail{Job: renderJob(history.Job), AttemptPage: renderAttempts(history)}
	if history.Job.State.Final() {
		detail.ExitCode, err = s.exitCode(ctx, history.Job)
		return detail, err
	}
	return detail, s.loop.view(func(e *engine.Engine) {
		// A job's end is told only once it is stored.
		if live, ok := e.Explain(in.ID); ok && !live.Job.State.Final() {
			detail.Job, detail.Why, detail.Expected = renderJob(&live.Job), live.Why, renderEnd(live.Expected)
			detail.Plan, detail.Running = renderPlan(e, live.Plan), s.renderRunning(live.Grants)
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

func (s *server) cancel(ctx context.Context, in *jobInput) (*api.Job, error) {
	_, refusal := s.loop.ask(&request{event: func(ticket world.Ticket) world.Event {
		return world.Cancel{Ticket: ticket, Job: in.ID}
	}})
	if refusal != nil && !errors.Is(refusal, world.ErrNoSuchJob) {
		return nil, rejected(refusal)
	}
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	// A second cancel succeeds, since it may be a retry of the first.
	if refusal != nil && history.Job.State != job.Cancelled {
		return nil, alreadyFinished(history.Job)
	}
	return new(renderJob(history.Job)), nil
}

type extendInput struct {
	ID   job.ID `path:"id"`
	Body strict[api.ExtendRequest]
}

func (s *server) extend(ctx context.Context, in *extendInput) (*api.Answer, error) {
	terms := world.Extend{Job: in.ID, Deadline: moment(in.Body.value.Deadline)}
	if err := parseField("time", in.Body.value.Time, parseLimit, &terms.Limit); err != nil {
		return nil, err
	}
	if terms.Limit == 0 && terms.Deadline == 0 {
		return nil, invalid(wholeBody, "there is nothing to change; give a time or a deadline")
	}
	answer, refusal := s.loop.ask(&request{event: func(ticket world.Ticket) world.Event {
		terms.Ticket = ticket
		return terms
	}})
	switch {
	case refusal == nil:
		return answer, nil
	case !errors.Is(refusal, world.ErrNoSuchJob):
		return nil, rejected(refusal)
	}
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	return nil, alreadyFinished(history.Job)
}

func alreadyFinished(j *job.Job) error {
	return conflict("", "job %d has already finished (%s)", j.ID, j.State)
}
