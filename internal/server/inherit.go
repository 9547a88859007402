package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"charter/client"
	"charter/internal/cargo"
	"charter/internal/driver"
	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/store"
	"charter/internal/unit"
)

// A job finds the outputs of those that it has waited for, as it would if all had run in the submitter's folder.
// There as here, a file that was written after an earlier job's end goes before that job's version.

// inheritedHold has what a job's copies get besides its cargo.
func inheritedHold(id job.ID) string { return id.Hold("inherited") }

// deliveredHold is empty, and says that the submitter's folder has what a job needs.
func deliveredHold(id job.ID) string { return id.Hold("delivered") }

// ancestors returns some jobs and all that those wait for, directly or not, oldest first.
func (s *server) ancestors(ctx context.Context, ids []job.ID) (jobs []*job.Job, _ error) {
	seen := map[job.ID]bool{}
	for ids = slices.Clone(ids); len(ids) > 0; ids = ids[1:] {
		if seen[ids[0]] {
			continue
		}
		history, err := s.history(ctx, ids[0], store.AttemptFilter{})
		if err != nil {
			return nil, err
		}
		seen[ids[0]], jobs, ids = true, append(jobs, history.Job), append(ids, history.Job.Spec.After...)
	}
	slices.SortFunc(jobs, func(a, b *job.Job) int { return cmp.Compare(a.ID, b.ID) })
	return jobs, nil
}

// awaited reports whether an unfinished job may yet need a job's outputs.
func (s *server) awaited(ctx context.Context, id job.ID) (bool, error) {
	live, err := s.store.List(ctx, store.Filter{States: []job.State{job.Waiting, job.Running}, Limit: math.MaxInt32})
	if err != nil {
		return false, err
	}
	var parents []job.ID
	for _, j := range live {
		parents = append(parents, j.Spec.After...)
	}
	earlier, err := s.ancestors(ctx, parents)
	return slices.ContainsFunc(earlier, func(j *job.Job) bool { return j.ID == id }), err
}

// inheritance says what a job that is being submitted will have to stage besides its cargo.
func (s *server) inheritance(ctx context.Context, spec *job.Spec) (due driver.Inheritance, _ error) {
	if spec.Cargo == nil {
		return due, nil
	}
	if _, err := s.settled(ctx, spec.After); err != nil { // for its error of a job that there is not
		return due, err
	}
	earlier, err := s.ancestors(ctx, spec.After)
	if err != nil {
		return due, err
	}
	for _, j := range earlier {
		_, outputs, err := s.outputsOf(j)
		if err != nil {
			return due, err
		}
		due.Size += unit.Bytes(outputs.SizeBytes)
		for i := 0; i < len(j.Spec.Steps) && (!j.State.Final() || outputs.Files == 0); i++ {
			due.Steps = append(due.Steps, &j.Spec.Steps[i])
		}
	}
	return due, nil
}

// inherit is a driver's Config.Inherit.
func (s *server) inherit(ctx context.Context, id job.ID, inPlace bool) (cargo.ID, error) {
	defer s.heirs.lock(fmt.Sprint(id))()
	family, err := s.ancestors(ctx, []job.ID{id})
	if err != nil {
		return cargo.ID{}, err
	}
	heir, earlier := family[len(family)-1], family[:len(family)-1]
	if inPlace {
		_, err := s.once(deliveredHold(id), func() (cargo.Manifest, error) { return nil, s.deliver(ctx, heir, earlier) })
		return cargo.ID{}, err
	}
	sentID, err := cargo.ParseID(heir.Spec.Cargo.Manifest)
	if err != nil {
		return cargo.ID{}, err
	}
	sent, err := s.cargo.Manifest(sentID)
	if err != nil {
		return cargo.ID{}, err
	}
	layer, err := s.once(inheritedHold(id), func() (cargo.Manifest, error) { return s.gather(ctx, heir, sent, earlier) })
	if err != nil {
		return cargo.ID{}, err
	}
	return s.cargo.Save(sent.Beneath(layer))
}

// once returns the manifest in a hold, which it makes unless this server or an earlier one has.
func (s *server) once(hold string, create func() (cargo.Manifest, error)) (cargo.Manifest, error) {
	if held, err := s.cargo.Held(hold); err != nil || len(held) > 0 {
		m, readErr := s.cargo.Merged(hold)
		return m, cmp.Or(err, readErr)
	}
	m, err := create()
	if err != nil {
		return nil, err
	}
	id, err := s.cargo.Save(m)
	if err != nil {
		return nil, err
	}
	return m, s.cargo.HoldOnly(hold, id)
}

func isAway(j *job.Job) bool { return j.Spec.Cargo != nil && j.Spec.Cargo.Away }

// gather returns the outputs of those earlier jobs that have the same folder: what their tasks wrote in it, and
// what has come back from copies.
func (s *server) gather(ctx context.Context, heir *job.Job, sent cargo.Manifest, earlier []*job.Job) (layer cargo.Manifest, _ error) {
	earlier = slices.DeleteFunc(earlier, func(j *job.Job) bool { return j.Spec.Dir != heir.Spec.Dir })
	private, shared := s.config.Home.Private(heir.Spec.Dir), s.sharedLinks(sent)
	for _, j := range earlier {
		if !isAway(j) || slices.ContainsFunc(j.Spec.Steps, func(step job.Step) bool { return step.Tied }) {
			choice := cargo.Choice{Outputs: namedOutputs(j.Spec), Skip: func(name string) bool { return private(name) || shared[name] }}
			written, err := s.cargo.TakeChanges(ctx, j.Spec.Dir, choice, j.Submitted.Std())
			if err != nil {
				return nil, err
			}
			layer = layer.Beneath(written)
		}
	}
	for _, j := range earlier {
		outputs, _, err := s.outputsOf(j)
		if err != nil {
			return nil, err
		}
		later := layer
		if heir.Submitted > j.Finished { // or nothing that was sent is, whatever its clock said
			later = sent.Beneath(layer)
		}
		layer = layer.Beneath(outputs.Without(later, j.Finished.Std()))
	}
	return layer, nil
}

// sharedLinks returns the links in a cargo through which hosts see for themselves what has been written.
func (s *server) sharedLinks(sent cargo.Manifest) map[string]bool {
	links := map[string]bool{}
	for _, e := range sent {
		if e.Kind == cargo.Link && filepath.IsAbs(e.Target) {
			links[e.Path] = slices.ContainsFunc(s.site.Pools, func(p site.Pool) bool { return driver.Shares(&p, e.Target) })
		}
	}
	return links
}

// deliver fetches the outputs of earlier jobs, as their user would.
func (s *server) deliver(ctx context.Context, heir *job.Job, earlier []*job.Job) error {
	self := client.New(s.config.Home.Dial)
	defer self.Close()
	for _, j := range earlier {
		_, outputs, err := s.outputsOf(j)
		if err != nil {
			return err
		}
		// The jobs in between may have had their way with what was fetched for them.
		passed := len(outputs.Fetched) > 0 && !slices.Contains(heir.Spec.After, j.ID)
		if passed || outputs.Files == 0 || isAway(j) && j.Spec.Dir != heir.Spec.Dir {
			continue
		}
		fetched, err := self.Fetch(ctx, int64(j.ID), client.FetchOptions{})
		if err != nil {
			return fmt.Errorf("cannot fetch job %d: %w", j.ID, err)
		}
		for _, conflict := range cmp.Or(fetched, new(client.Fetched)).Conflicts {
			if info, err := os.Lstat(filepath.Join(j.Spec.Dir, conflict.Path)); err != nil || !info.ModTime().After(j.Finished.Std()) {
				return fmt.Errorf("your %q is in the way of job %d's; 'charter fetch --force %[2]d' replaces it", conflict.Path, j.ID)
			}
		}
	}
	return nil
}
