package driver

import (
	"path/filepath"
	"slices"

	"charter/internal/job"
	"charter/internal/site"
)

// route says what travels between the server and a host of one pool, for one step.
type route struct {
	remote bool // logs
	folder bool // the job's folder and its outputs: tasks run in a copy
	saves  bool // $CHARTER_CHECKPOINT

	inherits bool // the outputs of the jobs that it waits for
}

// routeOf decides where a step's tasks run. A host that sees the submitter's folder runs them there,
// unless they pass files on to tasks which may be on a host that does not.
func routeOf(s *site.Site, spec *job.Spec, step *job.Step, pool *site.Pool) route {
	r := route{remote: isRemote(pool), folder: !sees(pool, spec)}
	if spec.Cargo == nil {
		return r
	}
	r.inherits = len(spec.After) > 0
	if !r.folder && passesFilesOn(spec) {
		r.folder = slices.ContainsFunc(spec.Steps, func(other job.Step) bool {
			return slices.ContainsFunc(PoolsOf(s, &other), func(p *site.Pool) bool { return !sees(p, spec) })
		})
	}
	r.saves = step.Interrupt == job.Checkpoint && (r.folder || slices.ContainsFunc(PoolsOf(s, step), isRemote))
	return r
}

// DefaultOutputs makes all that changes in its folder the output of a job that names none, if it may run in a
// copy on a host that sees the folder itself. Its user has no reason to expect that files would be left behind.
func DefaultOutputs(s *site.Site, spec *job.Spec) {
	named := func(step job.Step) bool { return len(step.Outputs) > 0 }
	copied := func(step job.Step) bool {
		return slices.ContainsFunc(PoolsOf(s, &step), func(p *site.Pool) bool { return sees(p, spec) && routeOf(s, spec, &step, p).folder })
	}
	if !slices.ContainsFunc(spec.Steps, named) && slices.ContainsFunc(spec.Steps, copied) {
		for i := range spec.Steps {
			spec.Steps[i].Outputs = []string{"."}
		}
	}
}

func isRemote(pool *site.Pool) bool { return pool.Driver == site.SSHDriver }

// sees reports whether a pool's hosts have a job's folder under its own path.
func sees(pool *site.Pool, spec *job.Spec) bool {
	if !isRemote(pool) {
		return spec.Cargo == nil || !spec.Cargo.Away
	}
	return Shares(pool, spec.Dir)
}

// Shares reports whether an SSH pool lists a folder, or one above it, as shared with its hosts.
func Shares(pool *site.Pool, dir string) bool {
	return slices.ContainsFunc(pool.SSH.Shared, func(shared string) bool { return within(shared, dir) })
}

func passesFilesOn(spec *job.Spec) bool {
	return slices.ContainsFunc(spec.Steps, func(step job.Step) bool { return len(step.After) > 0 || step.Interrupt == job.Checkpoint })
}

// ownsCheckpointDir reports whether the files under a step's CheckpointDir are all of one task. Only then do they
// tell when it has saved, and may they be put back as they were.
func ownsCheckpointDir(spec *job.Spec, step int) bool {
	dir := spec.Steps[step].CheckpointDir
	for i, other := range spec.Steps {
		overlaps := func(path string) bool { return path != "" && (within(dir, path) || within(path, dir) && path != ".") }
		if i != step && (within(dir, ".") || overlaps(other.CheckpointDir) || slices.ContainsFunc(other.Outputs, overlaps)) {
			return false
		}
	}
	return spec.Steps[step].Tasks() == 1
}

// within reports whether a path is a folder, or beneath it.
func within(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// PoolsOf returns the pools that a step may be put in, whether or not it fits there.
func PoolsOf(s *site.Site, step *job.Step) []*site.Pool {
	var pools []*site.Pool
	for i := range s.Pools {
		pools = append(pools, &s.Pools[i])
	}
	return slices.DeleteFunc(append(pools, rehearsalPools(s)...), func(p *site.Pool) bool { return step.Pool != "" && step.Pool != p.Name })
}

// stages reports whether a host must be made ready for the step.
func (r route) stages(step *job.Step) bool {
	return r.folder || r.inherits || step.Setup != "" || step.Container != ""
}

// collects reports whether the step's tasks may leave something to bring back.
func (r route) collects() bool { return r.remote || r.folder || r.saves }

// inherited returns the outputs of the steps that a step waits for, directly or not.
func inherited(spec *job.Spec, step int) (paths []string) {
	awaited := map[int]bool{step: true}
	for i := step; i >= 0; i-- { // a step waits only for earlier ones
		if !awaited[i] {
			continue
		}
		for _, parent := range spec.Steps[i].After {
			awaited[parent] = true
		}
		if i != step {
			paths = append(paths, spec.Steps[i].Outputs...)
		}
	}
	return paths
}
