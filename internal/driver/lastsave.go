package driver

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/runner/settle"
	"charter/internal/unit"
)

// close deals with what a task has left of its checkpoint, once all its ranks have ended. The last of their
// couriers waits for it, and with that the task's Ended.
func (s *saver) close(ctx context.Context) error {
	s.closing.Lock()
	defer s.closing.Unlock()
	var ends []runner.Report
	s.locked(func() {
		for i := 0; s.over() && i < len(s.trails); i++ {
			ends = append(ends, s.trails[i].end)
		}
	})
	if s.closed || ends == nil {
		return nil
	}
	suspect := slices.ContainsFunc(ends, func(end runner.Report) bool { return end.Save.Suspect })
	abrupt := slices.ContainsFunc(ends, endedAbruptly)
	if !suspect && !abrupt { // a copy that is under way is of an older save than the one that is left
		s.cancel()
	}
	s.copies.Wait()

	var full bool
	var err error
	if suspect {
		full, err = s.blameCheckpoint()
	}
	if err == nil && !full && slices.ContainsFunc(ends, mayHaveSaved) {
		err = s.copyLast(ctx, ends, abrupt)
	}
	s.closed = err == nil
	return err
}

// mayHaveSaved is false for a task that never ran, whose host may lack its checkpoint or have an old one.
func mayHaveSaved(end runner.Report) bool {
	r := end.Result
	return r.Outcome == job.Interrupted || r.Outcome == job.Lost || r.Outcome != job.Succeeded && r.Span.Length() > 0
}

// excuse spares a task its failure, and a retry, if it is to try an older save.
func (s *saver) excuse(r job.Result) job.Result {
	if s != nil && s.fallsBack {
		r.Outcome, r.Detail = job.Lost, fmt.Sprintf("it failed with code %d soon after resuming, so it goes back to the save before", r.ExitCode)
	}
	return r
}

// endedAbruptly reports whether a task may have been halfway through writing a save.
func endedAbruptly(end runner.Report) bool {
	r := end.Result
	return r.Killed || r.Outcome == job.Lost || r.Outcome == job.OutOfMemory ||
		r.ExitCode == runner.ExitSignalled+int(syscall.SIGKILL) || r.Outcome == job.Errored && r.ExitCode > runner.ExitSignalled
}

// blameCheckpoint has a task that could not restore go back to its older save, if it has yet to try that. It reports
// whether there are two saves, neither of which is to make room for what the failure has left.
func (s *saver) blameCheckpoint() (bool, error) {
	shelf, err := s.stores.shelfOf(s.grant.parts[0], s.task)
	if err != nil {
		return false, err
	}
	var restored, fallsBack bool
	if s.locked(func() { restored = s.grant.ranks.restored() > 0 }); restored {
		return false, nil
	}
	h, err := shelf.revise(func(h history) history {
		fallsBack = h.blame(s.task.Attempt)
		return h
	})
	if err == nil && fallsBack {
		s.locked(func() {
			s.fallsBack = true
			s.reportFallBack(s.grant, s.task, h)
		})
	}
	return len(h) == keptSaves, err
}

// copyLast copies what a task has left.
func (s *saver) copyLast(ctx context.Context, ends []runner.Report, abrupt bool) (err error) {
	var c *copying
	s.locked(func() {
		if versions, ran, sound := s.left(ends, abrupt); sound {
			c, err = s.newCopying(s.grant, s.task, versions, ran, abrupt)
		}
	})
	if c != nil {
		err = c.run(ctx, func() {})
	}
	if err != nil && depot.Moved(err) {
		return nil
	}
	return err
}

// left returns the save that a task has left, and at least how long it had run by then. After an abrupt end,
// that is the last to settle, if every rank had made it. Or else there must be no files where saves are watched
// for: the program then keeps its state in some way of its own.
func (s *saver) left(ends []runner.Report, abrupt bool) (_ []settle.Version, ran unit.Duration, sound bool) {
	versions, earliest, news := s.latest()
	if abrupt {
		return versions, earliest.Save.Ran, news == len(ends) || unwatched(versions)
	}
	for rank, end := range ends {
		versions[rank] = end.Save.Version
		own := s.trails[rank].save.Save.Ran
		if end.Result.Saved {
			own = end.Result.Ran
		}
		if own > 0 && (ran == 0 || own < ran) {
			ran = own
		}
	}
	return versions, ran, true
}
