package client

import (
	"context"
	"encoding/base64"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"charter/api"
)

// Submit asks for a job to be accepted. One call makes at most one job. If the job may run where its folder
// is not, Submit sends the server what it lacks of that.
func (c *Client) Submit(ctx context.Context, job api.JobRequest) (*api.Answer, error) {
	key, err := uuid.NewV7()
	if err != nil {
		return nil, err
	}
	return c.SubmitOnce(ctx, key.String(), job)
}

// SubmitOnce is Submit with the caller's own key. All calls with one key make at most one job.
func (c *Client) SubmitOnce(ctx context.Context, key string, job api.JobRequest) (*api.Answer, error) {
	return c.ask(ctx, jobsPath, key, job)
}

// Quote returns what Submit would, and books and sends nothing.
func (c *Client) Quote(ctx context.Context, job api.JobRequest) (*api.Answer, error) {
	return c.ask(ctx, "/quotes", "", job)
}

// Frontier returns, as the Offers of a no, terms for a job that trade time for money: the soonest first, and
// the cheapest last. The job's own deadline and budget do not matter. It books and sends nothing.
func (c *Client) Frontier(ctx context.Context, job api.JobRequest) (*api.Answer, error) {
	return c.ask(ctx, "/frontiers", "", job)
}

func (c *Client) ask(ctx context.Context, path, key string, job api.JobRequest) (*api.Answer, error) {
	if notText(job.Name) {
		return nil, invalid("name", "is not valid UTF-8")
	}
	if job.Away {
		job.Env = job.Exported()
	}
	ask := func(job api.JobRequest) (*api.Answer, error) {
		return call[api.Answer](ctx, c, request{method: http.MethodPost, path: path, body: exactly(job), key: key})
	}
	answer, err := ask(job)
	if wanted := cargoWanted(err); wanted != nil {
		return c.askWithCargo(ctx, job, wanted.Shared, path != jobsPath, ask)
	}
	return answer, err
}

const jobsPath = "/jobs"

// exactly keeps JSON from putting U+FFFD in the place of each byte that is not UTF-8.
func exactly(job api.JobRequest) api.JobRequest {
	for _, text := range job.Exact() {
		if notText(*text) {
			return inBase64(job)
		}
	}
	return job
}

func notText(s string) bool { return !utf8.ValidString(s) }

func inBase64(job api.JobRequest) api.JobRequest {
	job.Base64 = true
	job.Command, job.Env = slices.Clone(job.Command), slices.Clone(job.Env)
	job.Input, job.Output = slices.Clone(job.Input), slices.Clone(job.Output)
	job.Steps = slices.Clone(job.Steps)
	for i, step := range job.Steps {
		job.Steps[i].Command, job.Steps[i].Output = slices.Clone(step.Command), slices.Clone(step.Output)
	}
	for _, text := range job.Exact() {
		*text = base64.StdEncoding.EncodeToString([]byte(*text))
	}
	return job
}

// List returns one page of jobs, newest first.
func (c *Client) List(ctx context.Context, q api.ListQuery) (*api.JobPage, error) {
	states := make([]string, len(q.States))
	for i, state := range q.States {
		states[i] = string(state)
	}
	query := url.Values{}
	set(query, "state", strings.Join(states, ","))
	set(query, "name", q.Name)
	set(query, "all", q.All)
	set(query, "limit", q.Limit)
	set(query, "cursor", q.Cursor)
	return call[api.JobPage](ctx, c, request{method: http.MethodGet, path: jobsPath, query: query})
}

// Jobs yields the jobs of every page, newest first. An error is the last thing that it yields.
func (c *Client) Jobs(ctx context.Context, q api.ListQuery) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) {
		for q := q; ; {
			page, err := c.List(ctx, q)
			if err != nil {
				yield(api.Job{}, err)
				return
			}
			for _, job := range page.Jobs {
				if !yield(job, nil) {
					return
				}
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				return
			}
		}
	}
}

// Job returns a job with the first page of its attempts.
func (c *Client) Job(ctx context.Context, id int64) (*api.JobDetail, error) {
	return c.JobWithRange(ctx, id, "")
}

// JobWithRange is Job with what to expect, by some method, if it uses spot machines. That takes a moment.
func (c *Client) JobWithRange(ctx context.Context, id int64, method api.Method) (*api.JobDetail, error) {
	query := url.Values{}
	set(query, "range", string(method))
	return call[api.JobDetail](ctx, c, request{method: http.MethodGet, path: jobPath(id), query: query})
}

// Attempts returns the page of a job's attempts at cursor, which is empty for the first.
func (c *Client) Attempts(ctx context.Context, id int64, cursor string) (*api.AttemptPage, error) {
	query := url.Values{}
	set(query, "cursor", cursor)
	return call[api.AttemptPage](ctx, c, request{method: http.MethodGet, path: jobPath(id) + "/attempts", query: query})
}

// Wait returns a job once it has finished.
func (c *Client) Wait(ctx context.Context, id int64) (*api.JobDetail, error) {
	for {
		job, err := call[api.JobDetail](ctx, c, request{method: http.MethodGet, path: jobPath(id) + "/wait"})
		if err != nil || job.State.Final() {
			return job, err
		}
	}
}

// Cancel orders a job to stop, and returns it as it then is; Wait tells when its tasks are gone.
// For a job that is already done or has failed, the error's code is api.Conflict.
func (c *Client) Cancel(ctx context.Context, id int64) (*api.Job, error) {
	return call[api.Job](ctx, c, request{method: http.MethodPost, path: jobPath(id) + "/cancel"})
}

// Extend asks for new terms for a job. After a refusal the old ones stand.
func (c *Client) Extend(ctx context.Context, id int64, terms api.ExtendRequest) (*api.Answer, error) {
	return call[api.Answer](ctx, c, request{method: http.MethodPost, path: jobPath(id) + "/extend", body: terms})
}

func jobPath(id int64) string { return jobsPath + "/" + strconv.FormatInt(id, 10) }
