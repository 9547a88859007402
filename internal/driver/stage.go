package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"charter/internal/cargo"
	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/unit"
)

// stagingKey names what is done once on a line, however many parts wait for it: to make the host ready
// for a step or, with an attempt, for one task to resume.
type stagingKey struct{ step, index, attempt int }

// staging outlasts the grant that began it, so that one which overruns is of use to the next.
type staging struct {
	done    chan struct{}
	retried int // the retries that the task which began it had used

	depot.Readiness
	err error
}

func (s *staging) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// serves reports whether a staging's outcome holds for a task. A set-up that failed is not run again for
// each task of an array, but it is for a retry.
func (s *staging) serves(task job.Task) bool {
	return s != nil && (!s.ended() || s.err == nil && (s.Veto == nil || task.Retried <= s.retried))
}

// readyIfStaged spares a new part the round trip of a hold, if its host is known to be ready.
func (l *line) readyIfStaged(p *part) {
	if v := l.jobs[p.terms.Job]; v != nil && !p.ready && !p.resumes() {
		if s := v.stagings[stagingKey{step: p.grant.step}]; s != nil && s.ended() && s.err == nil && s.Veto == nil {
			p.ready, p.engine = true, s.Engine
		}
	}
}

// stage makes a part's host ready, and then has the part ordered, vetoed or misfired.
func (l *line) stage(p *part) {
	v, terms, skew := l.visit(p.terms.Job), l.termsOf(p), l.skew.ofFiles()
	l.errands.Go(func() {
		s := v.once(stagingKey{step: terms.Step}, terms.Tasks[0], func(c *depot.Client) (depot.Readiness, error) {
			return v.prepare(c, p, terms, skew)
		})
		readiness, err := s.Readiness, s.err
		for _, task := range terms.Tasks {
			if err == nil && readiness.Veto == nil && p.saves && task.Resumed {
				err = v.once(stagingKey{terms.Step, task.Index, task.Attempt}, task, func(c *depot.Client) (depot.Readiness, error) {
					return depot.Readiness{}, v.restore(c, p, task, skew)
				}).err
			}
		}
		// A look shows whether the link is to blame, and has a full disk reported before the misfire.
		if err != nil && v.remote && v.look() != nil {
			return // the next line stages the part again
		}
		l.locked(func() { v.conclude(p, readiness, err) })
	})
}

// once does some staging, or waits for the part that does it.
func (v *visit) once(key stagingKey, task job.Task, do func(*depot.Client) (depot.Readiness, error)) *staging {
	v.mu.Lock()
	s := v.stagings[key]
	if s.serves(task) {
		v.mu.Unlock()
		<-s.done
		return s
	}
	s = &staging{done: make(chan struct{}), retried: task.Retried}
	v.stagings[key] = s
	v.mu.Unlock()

	defer close(s.done)
	var client *depot.Client
	if client, s.err = v.depot(); s.err == nil {
		s.Readiness, s.err = do(client)
	}
	return s
}

func (v *visit) conclude(p *part, readiness depot.Readiness, err error) {
	defer v.judgeSetbacks()
	if err == nil && v.ctx.Err() == nil {
		v.noteTrial(p, readiness.Veto == nil)
	}
	switch {
	case !v.awaits(p):
	case errors.Is(err, errReverted): // the engine plans it again
		p.grant.wish.Stop = true
		v.order(p.grant)
	case err != nil && depot.Refused(err) && v.remote:
		v.misfire(p, err)
	case err != nil: // no other host would fare better
		v.fail(p, &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: err.Error()})
	case readiness.SetupFailed:
		v.setbacks = append(v.setbacks, setback{v, p, readiness})
	case readiness.Veto != nil:
		v.fail(p, readiness.Veto)
	default:
		p.engine = readiness.Engine
		v.makeReady(p)
	}
}

// awaits reports whether the outcome of a part's staging on this line still matters.
func (v *visit) awaits(p *part) bool {
	return v.ctx.Err() == nil && v.station.line == v.line && v.parts[p.terms.Key] == p && !p.known && !p.grant.ending()
}

// fail has a part's tasks fail without being started.
func (v *visit) fail(p *part, veto *runner.Veto) {
	p.veto = &runner.Veto{ExitCode: veto.ExitCode, Detail: fmt.Sprintf("on %s, %s", v.name, veto.Detail), Log: veto.Log}
	p.grant.wish.Stop = true // for the other ranks
	v.order(p.grant)
}

// prepare brings a step's cargo and what earlier steps made, and does its set-up.
func (v *visit) prepare(c *depot.Client, p *part, terms runner.Order, skew time.Duration) (r depot.Readiness, err error) {
	spec, step := p.grant.spec, p.step()
	var inheritance cargo.ID
	if p.inherits && v.config.Inherit != nil {
		if inheritance, err = v.config.Inherit(v.ctx, v.job, !p.folder); err != nil {
			return r, fmt.Errorf("the outputs of earlier jobs could not be put in place: %w", err)
		}
	}
	if p.folder {
		if err := v.bringCargo(c, spec, inheritance); err != nil {
			if r.Veto = v.vetoIfTooLarge(c, spec.Cargo, err); r.Veto != nil {
				return r, nil
			}
			return r, fmt.Errorf("the job's folder could not be put in place: %w", err)
		}
		if err := v.bringOutputs(c, inherited(spec, terms.Step), skew); err != nil {
			return r, fmt.Errorf("the outputs of earlier steps could not be put in place: %w", err)
		}
	}
	if step.Setup == "" && step.Container == "" {
		return r, nil
	}
	// It serves all the tasks on the host, so it is like none of them.
	terms.Hosts, terms.Size, terms.Tasks = nil, unit.Resources{}, nil
	transfer := v.config.Traffic.begin(v.job, v.name, "setup")
	defer transfer.end()
	if r, err = c.SetUp(v.ctx, depot.Setup{Order: terms, Script: step.Setup}); err != nil {
		return r, fmt.Errorf("the set-up could not be run: %w", err)
	}
	if r.Veto == nil && r.Took > 0 {
		v.config.Traffic.noteSetup(v.name, step, r.Took)
	}
	if r.Veto == nil && r.Engine.Detaches() && step.Interrupt == job.Pause {
		r.Veto = &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: "a task in a Docker or Podman container cannot be paused; choose another --interrupt"}
	}
	return r, nil
}

// bringCargo sends the folder as it was submitted, unless it is given a later one.
func (v *visit) bringCargo(c *depot.Client, spec *job.Spec, later cargo.ID) error {
	if spec.Cargo == nil || spec.Cargo.Manifest == "" {
		return errors.New("it was not sent with the job, and the pool does not list it under shared")
	}
	id, badID := cargo.ParseID(spec.Cargo.Manifest)
	store, noStore := v.stores.own()
	if err := cmp.Or(badID, noStore); err != nil {
		return err
	}
	id = cmp.Or(later, id)
	v.bringing.Lock() // for steps that begin at the same time
	defer v.bringing.Unlock()
	if has, err := c.Expect(v.ctx, v.job, id); has || err != nil {
		return err
	}
	err := v.push(c, store, id, "cargo")
	if err == nil {
		err = c.Checkout(v.ctx, v.job, id)
	}
	if err != nil && depot.LacksRoom(err) {
		_ = c.Abandon(v.ctx, v.job) // or it goes when the job is cleared
	}
	return err
}

func (v *visit) bringOutputs(c *depot.Client, paths []string, skew time.Duration) error {
	if len(paths) == 0 {
		return nil
	}
	store, err := v.stores.own()
	if err != nil {
		return err
	}
	outputs, err := store.Merged(v.job.OutputsHold())
	if outputs = outputs.Under(paths); err != nil || len(outputs) == 0 {
		return err
	}
	id, err := store.Save(outputs)
	if err != nil {
		return err
	}
	if err := v.push(c, store, id, "cargo"); err != nil {
		return err
	}
	// A step that runs beside this one may be writing under the same paths.
	return c.Overlay(v.ctx, depot.Layer{Load: depot.Load{Place: depot.WorkFolder(v.job), Manifest: id, Skew: skew}, KeepNewer: true})
}

func (v *visit) push(c *depot.Client, from *cargo.Store, id cargo.ID, what string) error {
	transfer := v.config.Traffic.begin(v.job, v.name, what)
	defer transfer.end()
	err := c.Push(v.ctx, from, id, transfer.progress)
	if err == nil {
		transfer.measure(up)
	}
	return err
}

// pull brings a manifest and its content, and returns it with its times by the server's clock.
func (v *visit) pull(ctx context.Context, c *depot.Client, into *cargo.Store, id cargo.ID, what string, skew time.Duration) (cargo.ID, error) {
	transfer := v.config.Traffic.begin(v.job, v.name, what)
	defer transfer.end()
	if err := c.Pull(ctx, into, id, transfer.progress); err != nil {
		return id, err
	}
	transfer.measure(down)
	return depot.Revise(into, id, -skew, nil)
}
