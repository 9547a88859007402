package runner

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/runner/proc"
	"charter/internal/unit"
)

// part is what the runner knows of one rank of one grant.
type part struct {
	header
	journal  *journal      // nil once released, or if it could not be made
	keeper   *keeperHandle // nil once released
	reports  []Report
	sighting sighting // the latest
	unpaused bool     // its keeper has been told that it may run

	releasedAt time.Time
	secured    bool

	ordered bool // the server has named it, so its reports are wanted and the earlier ones were sent
	dropped bool // it is to be deleted once released
}

func (p *part) released() bool {
	return len(p.reports) > 0 && p.reports[len(p.reports)-1].Kind == Released
}

func (r *runner) carryOut(order Order) {
	p := r.parts[order.Key]
	switch {
	case p != nil && !p.dropped:
		p.ordered = true
		if p.keeper != nil {
			p.keeper.assign(p, order)
		}
		r.tell(p, p.reports)
	case r.succeedsDropped(order):
		r.successors[order.Key] = order
	case order.Hold && order.mayStart():
		if r.server != nil {
			r.server.Send(Update{Key: order.Key, Reports: []Report{{Kind: Held}}})
		}
	default:
		r.admit(order)
	}
}

// succeedsDropped reports whether a new part must wait for one that is still being stopped. That has the
// same number if the server's database was replaced, and the same task if it was given up for lost.
func (r *runner) succeedsDropped(order Order) bool {
	ordered := func(old job.Task) bool {
		return slices.ContainsFunc(order.Tasks, func(t job.Task) bool { return t.Index == old.Index })
	}
	for _, p := range r.parts {
		if p.dropped && (p.Key == order.Key || p.Job == order.Job && p.Step == order.Step && slices.ContainsFunc(p.Tasks, ordered)) {
			return true
		}
	}
	return false
}

// mayStart reports whether a part of which there is no record is one to start.
func (o *Order) mayStart() bool { return o.Began == 0 && !o.ending() && now() <= o.StartBy }

// admit starts a part of which there is no record, if it may still start.
func (r *runner) admit(order Order) {
	p := &part{
		header: header{
			Key: order.Key, Token: rand.Text(), Boot: r.boot, Job: order.Job, Step: order.Step, Tasks: order.Tasks,
			Ranks: max(1, len(order.Hosts)), Checkpoint: order.Checkpoint, Outputs: order.Outputs, Remote: order.Remote, Engine: order.Container.engine(),
		},
		ordered: true,
	}
	r.parts[p.Key] = p

	var keeper *keeperHandle
	var verdict []Report
	var err error
	switch booted := unit.FromTime(proc.BootTime()); {
	case order.StartBy < booted || order.Began != 0 && order.Began < booted:
		verdict = p.loseUnended(order.Began, reasonReboot)
	case order.Began != 0:
		verdict = p.loseUnended(order.Began, "the runner's record of the task is gone")
	case order.Veto != nil:
		verdict = r.enforceVeto(p, order.Veto)
	case !order.Hold && order.mayStart():
		if keeper, err = r.takeKeeper(); err == nil {
			p.Keeper = keeper.name
		}
	}
	if recordErr := r.record(p); keeper != nil && recordErr != nil {
		r.rest(keeper)
		err = recordErr
	}
	switch {
	case err != nil:
		r.conclude(p, p.refuse(err))
	case keeper == nil:
		r.conclude(p, verdict)
	default:
		p.keeper, keeper.part = keeper, p
		keeper.assign(p, order)
	}
}

// record makes a part's journal.
func (r *runner) record(p *part) (err error) {
	if p.journal, err = openJournal(r.files.journal(p.Key), os.O_CREATE|os.O_EXCL); err != nil {
		return err
	}
	p.journal.add(entry{Header: &p.header})
	return p.journal.save()
}

// refuse closes a part that has started no task, by the runner's fault. On the server's own machine that
// fails the first task: there may be no other host, and the user would wait for ever without a word.
func (p *part) refuse(cause error) []Report {
	detail := fmt.Sprintf("the runner cannot start tasks: %v", cause)
	if p.Remote {
		return []Report{{Kind: Misfired, Result: job.Result{Detail: detail}}}
	}
	return p.failFirst(ExitCannotRun, detail)
}

func (r *runner) enforceVeto(p *part, veto *Veto) []Report {
	if len(veto.Log) > 0 && len(p.Tasks) > 0 {
		path := LogPath(string(r.files), p.Job, p.Step, p.Tasks[0].Index, p.Tasks[0].Attempt, p.Key.Rank, Stderr)
		if err := inFolder(path, func() error { return os.WriteFile(path, veto.Log, privateFile) }); err != nil {
			r.log.Error("cannot keep a task's output", "job", p.Job, "error", err)
		}
	}
	return p.failFirst(veto.ExitCode, veto.Detail)
}

func (p *part) failFirst(code int, detail string) []Report {
	if len(p.Tasks) == 0 {
		return nil
	}
	index, at := p.Tasks[0].Index, now()
	result := job.Result{Outcome: job.Errored, ExitCode: code, Detail: detail, Span: at.For(0)}
	return []Report{{Kind: Began, Task: index, At: at}, {Kind: Ended, Task: index, Result: result}}
}

// catchUp reads what is new in a part's journal.
func (r *runner) catchUp(p *part) {
	entries, err := p.journal.read()
	if err != nil {
		r.log.Error("cannot read a journal", "error", err)
	}
	r.absorb(p, entries)
}

// conclude adds the last reports of a part that has no live keeper, and releases it.
func (r *runner) conclude(p *part, reports []Report) {
	var entries []entry
	for _, report := range append(reports, Report{Kind: Released}) {
		entries = append(entries, entry{Report: report})
	}
	if p.journal != nil {
		p.journal.seal()
		for _, e := range entries {
			p.journal.add(e)
		}
		if err := p.journal.save(); err != nil {
			r.log.Error("cannot write a journal", "error", err)
		}
	}
	r.absorb(p, entries)
}

func (r *runner) absorb(p *part, entries []entry) {
	var news []Report
	for _, e := range entries {
		if e.Kind != "" {
			news = append(news, e.Report)
		}
		if last := len(p.reports) - 1; e.Kind == Settled && last >= 0 && p.reports[last].Kind == Settled {
			p.reports = slices.Clone(p.reports[:last]) // only the latest matters, and a link may be sending these
		}
		// Frozen may have ceased to be true by the time of a replay, so the keeper answers each order anew.
		if e.Kind != "" && e.Kind != Frozen {
			p.reports = append(p.reports, e.Report)
		}
		if e.Sighting.Session != 0 {
			p.sighting = e.Sighting
		}
		p.secured = p.secured || e.Secured
	}
	r.tell(p, news)
	if !p.released() {
		return
	}
	p.releasedAt = time.Now()
	if p.journal != nil {
		p.journal.close()
		p.journal = nil
	}
	if keeper := p.keeper; keeper != nil {
		p.keeper, keeper.part = nil, nil
		r.rest(keeper)
	}
	if p.dropped {
		r.erase(p)
	}
}

func (r *runner) tell(p *part, reports []Report) {
	if r.server != nil && p.ordered && len(reports) > 0 {
		r.server.Send(Update{Key: p.Key, Reports: reports})
	}
}

// unwanted returns the parts that a server has done with.
func (r *runner) unwanted(request Request) []*part {
	var parts []*part
	for _, key := range request.Forget {
		if p := r.parts[key]; p != nil {
			parts = append(parts, p)
		}
	}
	if !request.Complete {
		return parts
	}
	named := make(map[Key]bool, len(request.Orders))
	for _, order := range request.Orders {
		named[order.Key] = true
	}
	for key, p := range r.parts {
		if !named[key] && !slices.Contains(request.Forget, key) {
			parts = append(parts, p)
		}
	}
	return parts
}

// drop deletes a part, after stopping it if it runs.
func (r *runner) drop(p *part) {
	p.dropped, p.ordered = true, false
	if p.keeper != nil {
		// A remote task gets no grace, since it may be running elsewhere by now.
		p.keeper.assign(p, Order{Key: p.Key, Wish: Wish{Stop: true, Interrupt: p.Remote, Kill: p.Remote}})
	} else {
		r.erase(p)
	}
}

func (r *runner) erase(p *part) {
	delete(r.parts, p.Key)
	if err := os.Remove(r.files.journal(p.Key)); err != nil {
		r.log.Warn("cannot delete a journal", "error", err)
	}
	for key, order := range r.successors {
		if !r.succeedsDropped(order) {
			delete(r.successors, key)
			r.carryOut(order)
		}
	}
}

func now() unit.Time { return unit.FromTime(time.Now()) }
