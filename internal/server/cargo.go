package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"charter/api"
	"charter/internal/cargo"
	"charter/internal/driver"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// travel says whether a job may run on another machine than its submitter's, and whether any such machine
// cannot see its folder.
func travel(r *api.JobRequest, spec *job.Spec, s *site.Site) (leaves, needsFolder bool) {
	for _, pool := range poolsOf(spec, s) {
		if remote := pool.Driver == site.SSHDriver; remote || r.Away {
			leaves, needsFolder = true, needsFolder || !remote || !driver.Shares(pool, r.Dir)
		}
	}
	return leaves, needsFolder
}

// poolsOf returns the pools that any of a job's steps may be put in.
func poolsOf(spec *job.Spec, s *site.Site) (pools []*site.Pool) {
	named := map[string]bool{}
	for i := range spec.Steps {
		if step := &spec.Steps[i]; !named[step.Pool] {
			named[step.Pool], pools = true, append(pools, driver.PoolsOf(s, step)...)
		}
	}
	return pools
}

// sharedName returns the name by which a pool shares a job's folder, if the submitter got there through a link.
func sharedName(r *api.JobRequest, s *site.Site) string {
	for i := range s.Pools {
		if pool := &s.Pools[i]; !r.Away && len(pool.SSH.Shared) > 0 && !driver.Shares(pool, r.Dir) {
			if resolved, err := filepath.EvalSymlinks(r.Dir); err == nil && driver.Shares(pool, resolved) {
				return resolved
			}
		}
	}
	return r.Dir
}

// sharedByAll returns the shared folders that a job's tasks will see in whichever pool they are.
func sharedByAll(r *api.JobRequest, spec *job.Spec, s *site.Site) (folders []string) {
	pools := poolsOf(spec, s)
	for _, pool := range pools {
		folders = append(folders, pool.SSH.Shared...)
	}
	contained := slices.ContainsFunc(spec.Steps, func(step job.Step) bool { return step.Container != "" })
	return slices.DeleteFunc(folders, func(folder string) bool {
		return r.Away || slices.ContainsFunc(pools, func(p *site.Pool) bool {
			// A container has only what its own pool lists.
			return (p.Driver == site.SSHDriver || contained) && !driver.Shares(p, folder)
		})
	})
}

func needsCargo(message string) *api.Error {
	return &api.Error{Status: http.StatusPreconditionRequired, Code: api.NeedsCargo, Field: "cargo", Message: message}
}

// load gives a valid spec the folder that is to go with it, and books the time to stage it.
func (s *server) load(ctx context.Context, spec *job.Spec, r *api.JobRequest, quote bool) error {
	if _, needsFolder := travel(r, spec, s.site); needsFolder {
		if err := s.setFolder(spec.Cargo, r.Cargo, quote); err != nil {
			if problem, ok := errors.AsType[*api.Error](err); ok && problem.Code == api.NeedsCargo {
				problem.Shared = sharedByAll(r, spec, s.site)
			}
			return err
		}
	}
	driver.DefaultOutputs(s.site, spec)
	due, err := s.inheritance(ctx, spec)
	s.loop.traffic.Reckon(spec, due)
	return err
}

func (s *server) setFolder(c *job.Cargo, given *api.Cargo, quote bool) error {
	const mostFiles = 1 << 30
	switch {
	case given == nil:
		return needsCargo("the job may run where its folder is not; send that to /v1/cargo and name it here, or name a pool that sees it")
	case given.SizeBytes < 0 || given.SizeBytes > int64(unit.MaxMemory) || given.Files < 0 || given.Files > mostFiles:
		return invalid("cargo", "its size or its number of files is out of range")
	case quote:
		c.Files, c.Size = given.Files, unit.Bytes(given.SizeBytes)
		return nil
	}
	id, err := cargo.ParseID(given.Manifest)
	if err != nil {
		return invalid("cargo", "%v", err)
	}
	m, err := s.cargo.Whole(id)
	if errors.Is(err, fs.ErrNotExist) {
		return needsCargo("the server lacks some of it; send it to /v1/cargo")
	} else if err != nil {
		return invalid("cargo", "%v", err)
	}
	files, size := m.Total()
	c.Manifest, c.Files, c.Size, c.Taken = id.String(), files, unit.Bytes(size), moment(given.Taken)
	return nil
}

type cargoInput struct {
	Upgrade string `header:"Upgrade" required:"true" enum:"charter-cargo"`
}

// carry hands a connection over to the cargo store.
func (s *server) carry(context.Context, *cargoInput) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		_, w := humago.Unwrap(reply)
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			writeError(w, s.publicError(err))
			return
		}
		defer conn.Close()
		defer context.AfterFunc(s.gate.open, func() { conn.Close() })()
		lines := []string{"HTTP/1.1 101 Switching Protocols", "Connection: Upgrade", "Upgrade: " + api.CargoProtocol, "", ""}
		if _, err := io.WriteString(conn, strings.Join(lines, "\r\n")); err == nil {
			_ = s.cargo.Serve(struct { // it has told the client what went wrong
				io.Reader
				io.Writer
			}{buffered, conn})
		}
	}}, nil
}

func renderCargo(c *job.Cargo) *api.Cargo {
	if c == nil || c.Manifest == "" && c.Files == 0 {
		return nil
	}
	return &api.Cargo{Manifest: c.Manifest, SizeBytes: int64(c.Size), Files: c.Files, Taken: renderTime(c.Taken)}
}

func renderTransfer(t driver.Transfer) api.Transfer {
	return api.Transfer{Host: t.Host, What: t.What, DoneBytes: int64(t.Done), TotalBytes: int64(t.Total)}
}

// exportedNames returns each name once.
func exportedNames(r *api.JobRequest) []string {
	return slices.Compact(slices.Sorted(slices.Values(r.Export)))
}
