package server

import (
	"context"
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/store"
	"charter/internal/world"
)

// commit is one output of the engine: its records, and all that waits for them.
type commit struct {
	batch       *store.Batch
	jobs        []job.ID
	lastGrant   plan.GrantID
	lastMachine ledger.MachineID
	effects     []world.Effect
	replies     []reply
}

type reply struct {
	to  *request
	err error
}

func (e *epoch) startCommit() {
	c := e.take()
	e.inFlight = c
	go func() { e.committed <- e.store.Commit(context.Background(), c.batch) }()
}

// take copies the engine's output, which is only good until the next call on the engine.
func (e *epoch) take() *commit {
	out := e.engine.Take()
	e.heldSince = time.Time{}
	c := &commit{effects: slices.Clone(out.Effects), lastGrant: out.Records.LastGrant, lastMachine: out.Records.LastMachine}
	for _, record := range out.Records.Jobs {
		c.jobs = append(c.jobs, record.Job.ID)
	}
	for _, search := range out.Searches {
		go e.search(search)
	}
	// Encoded records stay as they are when the engine is called, as it is to render an answer.
	receipts := make(map[job.ID]store.Receipt, len(out.Answers))
	c.batch = e.store.Encode(out.Records, receipts)
	for _, answer := range slices.Clone(out.Answers) {
		r := e.asked[answer.Ticket]
		delete(e.asked, answer.Ticket)
		r.answer, r.outlook = renderAnswer(e.engine, e.site, answer, r.spec), outlookOf(answer)
		if r.digest != nil && answer.Accepted {
			receipts[answer.Job] = store.Receipt{Request: r.digest, Answer: r.answer}
		}
		c.replies = append(c.replies, reply{r, answer.Err})
	}
	return c
}

// finishCommit does what waited for the commit in flight, and reports whether the epoch can go on.
func (e *epoch) finishCommit(err error) bool {
	c := e.inFlight
	e.inFlight = nil
	if err != nil {
		e.abandon(e.noteFault(err), c, e.take())
		return false
	}
	if !c.batch.Empty() {
		e.clearFault()
		e.storedGrant, e.storedMachine = max(e.storedGrant, c.lastGrant), max(e.storedMachine, c.lastMachine)
	}
	c.effects = slices.DeleteFunc(c.effects, func(effect world.Effect) bool {
		n, isNotify := effect.(world.Notify)
		if isNotify {
			go notify(e.config.Log, n)
		}
		return isNotify
	})
	if len(c.effects) > 0 || !e.primed {
		e.carryOut(c.effects)
	}
	for _, reply := range c.replies {
		reply.to.done <- reply.err
	}
	e.watchers.notify(c.jobs)
	return true
}

// carryOut hands effects over. A machine is funded before a task is started on it. But after a restart the
// driver goes first, so that what became of a machine's tasks is heard before the machine is said to be gone.
func (e *epoch) carryOut(effects []world.Effect) {
	if e.primed {
		e.providers.do(effects, false)
	}
	if e.driver.Do(effects); !e.primed {
		e.providers.do(effects, true)
	}
	e.primed = true
}

// abandon gives up outputs that will never be stored. Stops and returns need no record, so they still go out.
func (e *epoch) abandon(cause error, commits ...*commit) {
	var effects []world.Effect
	for _, c := range commits {
		effects = append(effects, slices.DeleteFunc(c.effects, e.needsRecord)...)
	}
	if len(effects) > 0 {
		e.driver.Do(effects)
		e.providers.do(effects, false)
	}
	for _, c := range commits {
		for _, reply := range c.replies {
			reply.to.done <- cause
		}
	}
	e.failAsked(cause)
}

// needsRecord reports whether an effect must be dropped along with its commit. The number of a grant that
// was never stored will be used again, so the driver must not hear of it at all.
func (e *epoch) needsRecord(effect world.Effect) bool {
	switch effect := effect.(type) {
	case world.Stop:
		return effect.Grant > e.storedGrant
	case world.Start: // a driver drops the live grants that its first call leaves out
		return e.primed || effect.Grant.ID > e.storedGrant
	case world.Freeze: // and thaws those that it does not freeze
		return e.primed || effect.Grant > e.storedGrant
	case world.GiveBack: // a provider's first call must name every machine
		return !e.primed || effect.Machine.ID > e.storedMachine
	}
	return true
}
