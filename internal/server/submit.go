package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"charter/api"
	"charter/internal/job"
	"charter/internal/store"
	"charter/internal/world"
)

type submitInput struct {
	Key  string `header:"Idempotency-Key" maxLength:"200" doc:"However often a request is sent with one key, it makes one job."`
	Body strict[api.JobRequest]
}

func (s *server) submit(ctx context.Context, in *submitInput) (*api.Answer, error) {
	return s.book(ctx, in.Body.value, world.Submit{Key: in.Key})
}

func (s *server) quote(ctx context.Context, in *withBody[strict[api.JobRequest]]) (*api.Answer, error) {
	return s.book(ctx, in.Body.value, world.Submit{Quote: true})
}

func (s *server) frontier(ctx context.Context, in *withBody[strict[api.JobRequest]]) (*api.Answer, error) {
	return s.book(ctx, in.Body.value, world.Submit{Quote: true, Frontier: true})
}

// checkFrontier asks for a job that could be given a deadline.
func checkFrontier(spec *job.Spec) error {
	switch {
	case spec.Kind == job.Immediate:
		return invalid("now", "a frontier offers deadlines; leave it out")
	case spec.Kind == job.Reservation:
		return invalid("at", "a frontier offers deadlines; give a start instead")
	case slices.ContainsFunc(spec.Steps, func(step job.Step) bool { return step.Limit == 0 }):
		return invalid("time", "a frontier needs a time limit for every task, since deadlines and costs rest on it")
	}
	return nil
}

func (s *server) book(ctx context.Context, r api.JobRequest, submit world.Submit) (*api.Answer, error) {
	if err := decodeBase64(&r); err != nil {
		return nil, err
	}
	r.Dir = sharedName(&r, s.site)
	spec, err := buildSpec(r, s.site)
	if err != nil {
		return nil, err
	}
	var environment store.EnvironmentHash
	spec.Env, environment = s.store.ShareEnvironment(spec.Env)

	var digest []byte
	if submit.Key != "" {
		defer s.keys.lock(submit.Key)()
		digest = digestOf(r, environment)
		// Before Validate, since a retry may come after the deadline.
		if answer, err := s.earlierAnswer(ctx, submit.Key, digest); answer != nil || err != nil {
			return answer, err
		}
	}
	if err = validate(spec, now()); err == nil && submit.Frontier {
		err = checkFrontier(spec)
	}
	if err != nil {
		return nil, err
	}
	if err := s.load(ctx, spec, &r, submit.Quote); err != nil {
		return nil, err
	}
	if spec.Promised() || spec.Budget > 0 || submit.Frontier {
		s.loop.awaitHosts(ctx)
	}
	submit.Spec, submit.Offers = spec, true
	return s.askAfterOthers(ctx, submit, digest, r.Range)
}

// askAfterOthers asks the engine, and tells it how the jobs in Spec.After ended that it no longer has.
func (s *server) askAfterOthers(ctx context.Context, submit world.Submit, digest []byte, method api.Method) (_ *api.Answer, err error) {
	if submit.Settled, err = s.settled(ctx, submit.Spec.After); err != nil {
		return nil, err
	}
	for {
		asked := &request{spec: submit.Spec, digest: digest, event: func(ticket world.Ticket) world.Event {
			submit.Ticket = ticket
			return submit
		}}
		answer, refusal := s.loop.ask(asked)
		if refusal == nil {
			asked.outlook.addRange(&answer.Prospect, method, s.loop.policies)
			return answer, nil
		}
		known := len(submit.Settled)
		if errors.Is(refusal, world.ErrNoSuchJob) {
			// It finished between the look and the ask. An answer follows the commit, so the store has it now.
			if submit.Settled, err = s.settled(ctx, submit.Spec.After); err != nil {
				return nil, err
			}
		}
		if len(submit.Settled) == known {
			return nil, rejected(refusal)
		}
	}
}

// settled returns the states of those jobs that have finished.
func (s *server) settled(ctx context.Context, ids []job.ID) (map[job.ID]job.State, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	states, err := s.store.States(ctx, ids...)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if state, ok := states[id]; !ok {
			return nil, invalid("after", "there is no job %d; give the id of one that was accepted", id)
		} else if !state.Final() {
			delete(states, id)
		}
	}
	return states, nil
}

// earlierAnswer returns the yes that was given under key, or nil. A no made no job, so it is not kept.
func (s *server) earlierAnswer(ctx context.Context, key string, digest []byte) (*api.Answer, error) {
	var answer api.Answer
	earlier, err := s.store.Receipt(ctx, key, &answer)
	switch {
	case err != nil || earlier == nil:
		return nil, err
	case !bytes.Equal(earlier, digest):
		return nil, conflict(api.KeyHeader, "it was used for job %d, which is another request; give each request its own key", answer.ID)
	}
	return &answer, nil
}

// digestOf identifies a request, however its JSON was laid out. It is stored, so the recipe must stay.
func digestOf(r api.JobRequest, environment store.EnvironmentHash) []byte {
	hash := sha256.New()
	hash.Write(environment[:])
	r.Env, r.Cargo = nil, nil             // a retry is the same request, whatever has become of the folder
	for field, exact := range r.Exact() { // JSON could alter these
		if *exact != "" || field == "command" {
			hash.Write([]byte(*exact + "\x00"))
		}
	}
	r.Dir, r.Command, r.Range = "", nil, ""
	_ = json.NewEncoder(hash).Encode(r) // it was decoded from JSON, and a hash takes any write
	return hash.Sum(nil)
}

// keyLocks makes the submits that share a key take turns, so that the later ones find the first one's job.
type keyLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed at the unlock
}

func (k *keyLocks) lock(key string) (unlock func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.held[key] != nil {
		released := k.held[key]
		k.mu.Unlock()
		<-released
		k.mu.Lock()
	}
	if k.held == nil {
		k.held = map[string]chan struct{}{}
	}
	k.held[key] = make(chan struct{})
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		close(k.held[key])
		delete(k.held, key)
	}
}
