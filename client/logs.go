package client

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"charter/api"
)

// Logs calls each with a job's output, and with each attempt once all of its output has been given.
// Exactly one of a frame's Output and Ended is set. Attempts that have ended come first, in the order in
// which they ended; the output of tasks that run side by side is interleaved.
//
// No byte is given twice or left out, even if the server restarts. An error from each ends the call.
func (c *Client) Logs(ctx context.Context, id int64, q api.LogQuery, each func(api.LogFrame) error) error {
	reader := logReader{each: each, offsets: map[api.LogSource]int64{}}
	for {
		err := reader.read(ctx, c, request{method: http.MethodGet, path: jobPath(id) + "/logs", query: reader.query(q)})
		if err == nil {
			return nil
		}
		if err := reader.retry.pause(ctx, err); err != nil {
			return err
		}
	}
}

// logReader knows how much of a job's logs has been given out. Its size depends on how many tasks run
// at once, not on how many there are.
type logReader struct {
	each    func(api.LogFrame) error
	cursor  string                  // past the attempts that are complete
	offsets map[api.LogSource]int64 // in the others
	retry   retrier
}

func (r *logReader) query(q api.LogQuery) url.Values {
	var positions []string
	for source, offset := range r.offsets {
		positions = append(positions, api.LogPosition{LogSource: source, Offset: offset}.String())
	}
	query := url.Values{}
	set(query, "step", q.Step)
	setGiven(query, "task", q.Task)
	set(query, "attempt", q.Attempt)
	setGiven(query, "rank", q.Rank)
	set(query, "stream", q.Stream)
	set(query, "follow", q.Follow)
	set(query, "cursor", r.cursor)
	set(query, "from", strings.Join(positions, ","))
	return query
}

// read gives out the frames of one reply.
func (r *logReader) read(ctx context.Context, c *Client, req request) error {
	body, err := c.open(ctx, req)
	if err != nil {
		return err
	}
	defer body.Close()
	r.retry = retrier{}
	frames := json.NewDecoder(body)
	for {
		var frame api.LogFrame
		if err := frames.Decode(&frame); err != nil {
			return lostError{err}
		}
		switch {
		case frame.Error != nil:
			return frame.Error
		case frame.End:
			return nil
		case frame.Output != nil:
			r.offsets[frame.Output.LogSource] = frame.Output.Offset + int64(len(frame.Output.Data))
		case frame.Ended != nil:
			r.cursor = frame.Cursor
			maps.DeleteFunc(r.offsets, func(source api.LogSource, _ int64) bool {
				return source.Step == frame.Ended.Step && source.Task == frame.Ended.Task && source.Attempt == frame.Ended.Attempt
			})
		default: // of a kind that a later release added
			continue
		}
		if err := r.each(frame); err != nil {
			return err
		}
	}
}
