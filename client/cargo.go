package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"charter/api"
	"charter/internal/cargo"
	"charter/internal/home"
	"charter/internal/unit"
)

// snapshotTries is how often a folder that will not keep still is read before Submit gives up.
const snapshotTries = 3

// askWithCargo repeats a request for which the server wants the job's folder. A quote sends only its size.
func (c *Client) askWithCargo(ctx context.Context, job api.JobRequest, shared []string, quote bool, ask func(api.JobRequest) (*api.Answer, error)) (answer *api.Answer, err error) {
	for range snapshotTries {
		if job.Cargo, err = c.sendFolder(ctx, &job, shared, quote); err == nil {
			answer, err = ask(job)
		}
		if !errors.Is(err, cargo.ErrChanged) && cargoWanted(err) == nil {
			return answer, err
		}
	}
	return nil, fmt.Errorf("cannot send %s: %w; submit again once nothing writes there, or have git ignore what is written", job.Dir, err)
}

func cargoWanted(err error) *api.Error {
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Code == api.NeedsCargo {
		return problem
	}
	return nil
}

func (c *Client) sendFolder(ctx context.Context, job *api.JobRequest, shared []string, quote bool) (*api.Cargo, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.StopSending != nil {
		defer context.AfterFunc(c.StopSending, cancel)()
	}
	listing, err := listFolder(ctx, job, shared)
	if err != nil {
		return nil, err
	}
	sent := &api.Cargo{Taken: listing.Taken}
	if sent.Files, sent.SizeBytes = listing.Manifest.Total(); quote {
		return sent, nil
	}
	snapshot, err := listing.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	sent.Manifest = snapshot.ID.String()
	return sent, c.transfer(ctx, func(server *cargo.Remote, progress cargo.Progress) error {
		return server.Push(ctx, snapshot, snapshot.ID, progress)
	})
}

func listFolder(ctx context.Context, job *api.JobRequest, shared []string) (*cargo.Listing, error) {
	limit, err := unit.ParseBytes(cmp.Or(job.FolderLimit, api.DefaultFolderLimit))
	if err != nil {
		return nil, invalid("folder_limit", "%v", err)
	}
	state, _ := home.Find() // if there is none, there is none to leave out
	listing, err := cargo.List(ctx, job.Dir, cargo.Choice{Inputs: job.Input, Outputs: job.Outputs(), Shared: shared, Skip: state.Private(job.Dir), Limit: int64(limit)})
	if missing, ok := errors.AsType[*cargo.NoInputError](err); ok {
		return nil, invalid("input", "there is no %q in %s", missing.Input, job.Dir)
	}
	if large, ok := errors.AsType[*cargo.TooLargeError](err); ok {
		var largest strings.Builder
		for _, file := range large.Largest {
			fmt.Fprintf(&largest, "\n%s %q", humanize.IBytes(uint64(file.Size)), file.Path)
		}
		return nil, invalid("folder_limit", "%s would go to other machines, but it holds %s, and the limit is %v. The largest files:%s\n"+
			"list what the job does not need in .gitignore, name what it needs with --input, name a local --pool, or add --folder-limit %dM",
			job.Dir, humanize.IBytes(uint64(large.Size)), limit, &largest, large.Size>>20+1)
	}
	return listing, err
}

func invalid(field, format string, args ...any) *api.Error {
	return &api.Error{Status: http.StatusUnprocessableEntity, Code: api.Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// transfer does something with the server's cargo store, and goes on with it if the connection breaks.
func (c *Client) transfer(ctx context.Context, do func(*cargo.Remote, cargo.Progress) error) error {
	server := cargo.NewRemote(c.dialCargo)
	defer server.Close()
	for retry := (retrier{}); ; {
		err := do(server, c.Progress)
		if broken, ok := errors.AsType[*cargo.LinkError](err); ok {
			err = lostError{broken}
		} else if refused, ok := errors.AsType[*cargo.RefusedError](err); ok {
			err = fmt.Errorf("on the server: %s", refused.Reason)
		}
		if err == nil {
			return nil
		}
		if err := retry.pause(ctx, err); err != nil {
			return err
		}
	}
}

func (c *Client) dialCargo(ctx context.Context) (io.ReadWriteCloser, error) {
	body, err := c.open(ctx, request{method: http.MethodGet, path: "/cargo", upgrade: api.CargoProtocol})
	if err != nil {
		return nil, err
	}
	stream, upgraded := body.(io.ReadWriteCloser)
	if !upgraded {
		body.Close()
		return nil, errors.New("the server did not switch to " + api.CargoProtocol)
	}
	return stream, nil
}
