package server

import (
	"cmp"
	"context"
	"errors"

	"charter/api"
	"charter/internal/job"
	"charter/internal/store"
	"charter/internal/unit"
	"charter/internal/world"
)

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
	cancelled := s.renderJob(history.Job)
	return &cancelled, s.addCosts(ctx, &cancelled)
}

type extendInput struct {
	ID   job.ID `path:"id"`
	Body strict[api.ExtendRequest]
}

func (s *server) extend(ctx context.Context, in *extendInput) (*api.Answer, error) {
	terms := world.Extend{Job: in.ID, Deadline: moment(in.Body.value.Deadline)}
	if err := cmp.Or(
		parseField("time", in.Body.value.Time, parseLimit, &terms.Limit),
		parseField("budget", in.Body.value.Budget, unit.ParseMoney, &terms.Budget),
	); err != nil {
		return nil, err
	}
	if in.Body.value.Budget != "" && terms.Budget == 0 {
		return nil, invalid("budget", "it can only be raised; give the new total")
	}
	if terms.Limit == 0 && terms.Deadline == 0 && terms.Budget == 0 {
		return nil, invalid(wholeBody, "there is nothing to change; give a time, a deadline or a budget")
	}
	s.loop.awaitHosts(ctx)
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
