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

	ordered   bool   // the server has named it, so its reports are wanted and the earlier ones were sent
	dropped   bool   // it is to be deleted once released
	successor *Order // for a new grant with the same number, which waits for that
}

func (p *part) released() bool {
	return len(p.reports) > 0 && p.reports[len(p.reports)-1].Kind == Released
}

func (r *runner) carryOut(order Order) {
	p := r.parts[order.Key]
	switch {
	case p == nil:
		r.admit(order)
	case p.dropped: // the server's database was replaced, and numbers grants from 1 again
		p.successor = &order
	default:
		p.ordered = true
		if p.keeper != nil {
			p.keeper.assign(p, order)
		}
		r.tell(p, p.reports)
	}
}

// admit starts a part of which there is no record, if it may still start.
func (r *runner) admit(order Order) {
	p := &part{
		header: header{
			Key: order.Key, Token: rand.Text(), Boot: r.boot, Job: order.Job, Step: order.Step, Tasks: order.Tasks,
			Ranks: max(1, len(order.Hosts)), Checkpoint: order.Checkpoint,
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
	case !order.ending() && now() <= order.StartBy:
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

// refuse fails the first task of a part that has started none. Merely releasing the part would have
// the engine grant it again for ever, and tell the user nothing.
func (p *part) refuse(cause error) []Report {
	if len(p.Tasks) == 0 {
		return nil
	}
	index, at := p.Tasks[0].Index, now()
	result := job.Result{
		Outcome:  job.Errored,
		ExitCode: exitCannotRun,
		Detail:   fmt.Sprintf("the runner cannot start tasks: %v", cause),
		Span:     at.For(0),
	}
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
		// Frozen may have ceased to be true by the time of a replay, so the keeper answers each order anew.
		if e.Kind != "" && e.Kind != Frozen {
			p.reports = append(p.reports, e.Report)
		}
		if e.Sighting.Session != 0 {
			p.sighting = e.Sighting
		}
	}
	r.tell(p, news)
	if !p.released() {
		return
	}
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
	p.dropped, p.ordered, p.successor = true, false, nil
	if p.keeper != nil {
		p.keeper.assign(p, Order{Key: p.Key, Wish: Wish{Stop: true}})
	} else {
		r.erase(p)
	}
}

func (r *runner) erase(p *part) {
	delete(r.parts, p.Key)
	if err := os.Remove(r.files.journal(p.Key)); err != nil {
		r.log.Warn("cannot delete a journal", "error", err)
	}
	if p.successor != nil {
		r.admit(*p.successor)
	}
}

func now() unit.Time { return unit.FromTime(time.Now()) }
