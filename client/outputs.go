package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"time"

	"charter/api"
	"charter/internal/cargo"
)

// Outputs describes what has come back from a job's hosts.
func (c *Client) Outputs(ctx context.Context, id int64) (*api.Outputs, error) {
	return call[api.Outputs](ctx, c, request{method: http.MethodGet, path: jobPath(id) + "/outputs"})
}

// Checkpoints describes the checkpoints that the server has of a job's tasks.
func (c *Client) Checkpoints(ctx context.Context, id int64) (*api.Outputs, error) {
	return call[api.Outputs](ctx, c, request{method: http.MethodGet, path: jobPath(id) + "/checkpoints"})
}

// Discard drops a finished job's outputs, fetched or not, and its checkpoints. It returns what they came to.
func (c *Client) Discard(ctx context.Context, id int64) (*api.Outputs, error) {
	return call[api.Outputs](ctx, c, request{method: http.MethodDelete, path: jobPath(id) + "/outputs"})
}

// FetchOptions says where outputs go.
type FetchOptions struct {
	Into        string // a folder, made if need be; empty for the job's own
	Force       bool   // replace files that the job did not see
	AllVersions bool   // of paths that hosts have written differently
	Checkpoints bool   // in the place of the outputs
}

// Fetched is what Fetch has done.
type Fetched struct {
	Dir       string     `json:"dir"`
	Files     int        `json:"files"` // written
	SizeBytes int64      `json:"size_bytes"`
	Same      int        `json:"same"` // files that were in place already
	Conflicts []Conflict `json:"conflicts,omitempty"`
	Contested []string   `json:"contested,omitempty"` // as in api.Outputs, unless all versions were fetched
	KeptUntil time.Time  `json:"kept_until,omitzero"` // as in api.Outputs
}

// Conflict is local work that is newer than a job. It has been kept, and the job's version is beside it.
type Conflict struct {
	Path   string `json:"path"`
	Beside string `json:"beside"`
}

// Fetch puts a job's outputs in place, as far as they have come back. It returns nil if the server has none.
func (c *Client) Fetch(ctx context.Context, id int64, options FetchOptions) (*Fetched, error) {
	describe := c.Outputs
	if options.Checkpoints {
		describe = c.Checkpoints
	}
	outputs, err := describe(ctx, id)
	if err != nil || outputs.Manifest == "" {
		return nil, err
	}
	how := cargo.Placing{Dir: cmp.Or(options.Into, string(outputs.Dir)), Force: options.Force, Suffix: fmt.Sprint(".job", id)}
	if options.Into != "" { // the job never saw that folder, so nothing there is its to replace
		err = os.MkdirAll(options.Into, 0o777)
	} else if how.Since = outputs.Since; isMissing(how.Dir) {
		err = invalid("into", "the job's folder %s is not on this machine; name another", how.Dir)
	}
	wanted, contested := outputs.Manifest, outputs.Contested
	if options.AllVersions {
		wanted, contested = cmp.Or(outputs.AllVersions, wanted), nil
	}
	manifest, parseErr := cargo.ParseID(wanted)
	if outputs.Sent != "" && options.Into == "" && parseErr == nil {
		how.Sent, parseErr = cargo.ParseID(outputs.Sent)
	}
	if outputs.Inherited != "" {
		outputs.Fetched = append(outputs.Fetched, outputs.Inherited)
	}
	for _, text := range outputs.Fetched {
		earlier, err := cargo.ParseID(text)
		how.Earlier, parseErr = append(how.Earlier, earlier), cmp.Or(parseErr, err)
	}
	if err = cmp.Or(err, parseErr); err != nil {
		return nil, err
	}
	var placed *cargo.Placed
	err = c.transfer(ctx, func(server *cargo.Remote, progress cargo.Progress) (err error) {
		placed, err = server.Fetch(ctx, manifest, how, progress)
		return err
	})
	if err == nil && !options.Checkpoints {
		outputs, err = call[api.Outputs](ctx, c, request{
			method: http.MethodPost, path: jobPath(id) + "/fetched", body: api.FetchedRequest{Manifest: outputs.Manifest},
		})
	}
	if err != nil {
		return nil, err
	}
	fetched := &Fetched{Dir: how.Dir, Files: placed.Written, SizeBytes: placed.Size, Same: placed.Same, Contested: contested, KeptUntil: outputs.KeptUntil}
	for _, conflict := range placed.Conflicts {
		fetched.Conflicts = append(fetched.Conflicts, Conflict(conflict))
	}
	return fetched, nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
