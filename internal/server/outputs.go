package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"charter/api"
	"charter/internal/cargo"
	"charter/internal/driver"
	"charter/internal/job"
	"charter/internal/store"
)

// spare is what the store keeps that no job needs, so that a folder that is submitted again need not be sent.
// The grace covers an upload, which nothing holds until its job is accepted.
var spare = cargo.Cache{Size: 10 << 30, Age: 14 * 24 * time.Hour, Grace: 6 * time.Hour}

func fetchedHold(id job.ID) string { return id.Hold("fetched") }

func (s *server) outputs(ctx context.Context, in *jobInput) (*api.Outputs, error) {
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	m, outputs, err := s.outputsOf(history.Job)
	if err != nil || len(m) == 0 {
		return outputs, err
	}
	if _, err = s.cargo.Save(m); err != nil {
		return nil, err
	}
	// With one task on one node, a second version is that of a later attempt.
	if steps := history.Job.Spec.Steps; len(steps) > 1 || steps[0].Tasks() > 1 || steps[0].Nodes > 1 {
		err = s.addRivals(ctx, in.ID, m, outputs)
	}
	return outputs, err
}

func (s *server) addRivals(ctx context.Context, id job.ID, m cargo.Manifest, outputs *api.Outputs) error {
	rivals, err := s.cargo.Rivals(ctx, id.OutputsHold())
	if rivals = slices.DeleteFunc(rivals, func(r cargo.Rival) bool { return !m.Has(r.Of) }); len(rivals) == 0 {
		return err
	}
	all, err := s.cargo.Save(m.With(rivals))
	outputs.AllVersions = all.String()
	outputs.Contested = slices.Compact(each(rivals, func(r cargo.Rival) string { return escapeBytes(r.Of) }))
	return err
}

func (s *server) outputsOf(j *job.Job) (cargo.Manifest, *api.Outputs, error) {
	outputs := &api.Outputs{Dir: []byte(j.Spec.Dir), Since: renderTime(j.Submitted)}
	if j.Spec.Cargo != nil {
		outputs.Since = renderTime(cmp.Or(j.Spec.Cargo.Taken, j.Submitted))
		if id, err := cargo.ParseID(j.Spec.Cargo.Manifest); err == nil {
			if _, err := s.cargo.Manifest(id); err == nil {
				outputs.Sent = id.String()
			}
		}
	}
	if held, _ := s.cargo.Held(inheritedHold(j.ID)); len(held) > 0 { // without it, a fetch only sees more conflicts
		outputs.Inherited = held[0].String()
	}
	m, err := s.cargo.Merged(j.ID.OutputsHold())
	// A host has no say over the rest of the user's folder.
	if m = slices.DeleteFunc(m, func(e cargo.Entry) bool { return e.Kind == cargo.Gone }).Under(namedOutputs(j.Spec)); len(m) == 0 {
		return nil, outputs, err
	}
	outputs.Manifest = m.ID().String()
	outputs.Files, outputs.SizeBytes = m.Total()

	fetched, err := s.cargo.Held(fetchedHold(j.ID))
	outputs.Fetched = each(slices.Compact(fetched), cargo.ID.String)
	if err == nil && j.State.Final() && slices.Contains(outputs.Fetched, outputs.Manifest) {
		var last time.Time
		last, err = s.cargo.HoldChanged(fetchedHold(j.ID))
		outputs.KeptUntil = last.UTC().Truncate(time.Second).Add(api.KeptAfterFetch)
	}
	return m, outputs, err
}

func namedOutputs(spec *job.Spec) (paths []string) {
	for i := range spec.Steps {
		paths = append(paths, spec.Steps[i].Outputs...)
	}
	return paths
}

func (s *server) saves() driver.Saves { return driver.SavesOf(string(s.config.Home), s.site) }

func (s *server) checkpoints(ctx context.Context, in *jobInput) (*api.Outputs, error) {
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	saved := &api.Outputs{Dir: []byte(history.Job.Spec.Dir), Since: renderTime(history.Job.Submitted)}
	m, err := s.saves().Gather(ctx, in.ID)
	if err != nil || len(m) == 0 {
		return saved, err
	}
	id, err := s.cargo.Save(m.Within(fmt.Sprint("checkpoints.job", int64(in.ID))))
	saved.Manifest = id.String()
	saved.Files, saved.SizeBytes = m.Total()
	return saved, err
}

type fetchedInput struct {
	ID   job.ID `path:"id"`
	Body strict[api.FetchedRequest]
}

func (s *server) fetched(ctx context.Context, in *fetchedInput) (*api.Outputs, error) {
	id, err := cargo.ParseID(in.Body.value.Manifest)
	if err == nil {
		_, err = s.cargo.Manifest(id)
	}
	if err != nil {
		return nil, invalid("manifest", "the server has no such manifest; give the one that it named")
	}
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	if err := s.cargo.Hold(fetchedHold(in.ID), id); err != nil {
		return nil, err
	}
	_, outputs, err := s.outputsOf(history.Job)
	return outputs, err
}

// discard returns the outputs that it has dropped.
func (s *server) discard(ctx context.Context, in *jobInput) (*api.Outputs, error) {
	history, err := s.history(ctx, in.ID, store.AttemptFilter{})
	if err != nil {
		return nil, err
	}
	if !history.Job.State.Final() {
		return nil, conflict("", "job %d has not finished; wait for it, or cancel it", in.ID)
	}
	if awaited, err := s.awaited(ctx, in.ID); awaited || err != nil {
		return nil, cmp.Or(err, error(conflict("", "a job that comes after job %d may need its outputs; wait for that, or cancel it", in.ID)))
	}
	_, outputs, err := s.outputsOf(history.Job)
	if err != nil {
		return nil, err
	}
	if saved, err := s.saves().Gather(ctx, in.ID); err == nil { // what cannot be read may still be dropped
		files, size := saved.Total()
		outputs.Files, outputs.SizeBytes = outputs.Files+files, outputs.SizeBytes+size
	}
	return outputs, errors.Join(s.dropOutputs(in.ID), s.saves().Release(in.ID))
}

func (s *server) dropOutputs(id job.ID) error {
	return errors.Join(s.cargo.Release(id.OutputsHold()), s.cargo.Release(fetchedHold(id)))
}

// sweepCargo removes what no job needs.
func (s *server) sweepCargo(ctx context.Context) error {
	if empty, err := s.cargo.Empty(); empty || err != nil {
		return err
	}
	holds, err := s.cargo.Holds()
	for _, hold := range holds {
		err = errors.Join(err, s.releaseIfSpent(ctx, hold))
	}
	live, listErr := s.store.LiveCargo(ctx)
	if listErr != nil {
		return listErr
	}
	cache := spare
	for _, manifest := range live {
		id, err := cargo.ParseID(manifest)
		if err != nil {
			return err
		}
		cache.Keep = append(cache.Keep, id)
	}
	return errors.Join(err, s.cargo.Sweep(cache))
}

// releaseIfSpent ends a finished job's hold. Its outputs go only with the record that they have all been fetched,
// and the checkpoints of one that is not done only when they are discarded.
func (s *server) releaseIfSpent(ctx context.Context, hold cargo.Hold) error {
	id, ok := job.HolderOf(hold.Name)
	fetched := hold.Name == fetchedHold(id)
	if !ok || hold.Name == id.OutputsHold() || fetched && time.Since(hold.Changed) < api.KeptAfterFetch {
		return nil
	}
	history, err := s.history(ctx, id, store.AttemptFilter{})
	if err != nil || !history.Job.State.Final() {
		return err
	}
	_, outputs, err := s.outputsOf(history.Job)
	switch {
	case err != nil, driver.IsSave(id, hold.Name) && history.Job.State != job.Done, hold.Name == inheritedHold(id) && outputs.Files > 0:
		return err
	case !fetched:
		return s.cargo.Release(hold.Name)
	case outputs.KeptUntil.IsZero():
		return nil
	}
	if awaited, err := s.awaited(ctx, id); awaited || err != nil {
		return err
	}
	s.config.Log.Info("dropping outputs that have been fetched", "job", id)
	return s.dropOutputs(id)
}
