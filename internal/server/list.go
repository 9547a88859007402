package server

import (
	"context"
	"errors"
	"strconv"

	"charter/api"
	"charter/internal/job"
	"charter/internal/store"
)

// recentlyFinished is how many finished jobs a listing without a filter has.
const recentlyFinished = 20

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
	page.Jobs = each(jobs, s.renderJob)
	listed := make([]*api.Job, len(jobs))
	for i := range listed {
		listed[i] = &page.Jobs[i]
	}
	return page, s.addCosts(ctx, listed...)
}

func renderCursor[T ~int64](position T) string { return strconv.FormatInt(int64(position), 10) }

func parseCursor[T ~int64](text string) (T, error) {
	position, err := strconv.ParseInt(text, 10, 64)
	if err != nil || position < 1 {
		return 0, errors.New("give the cursor of an earlier reply, or none")
	}
	return T(position), nil
}
