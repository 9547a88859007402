package runner

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"charter/internal/job"
	"charter/internal/runner/proc"
	"charter/internal/unit"
)

const reasonReboot = "the machine restarted"

// recover takes over the keepers and parts of earlier runners.
func (r *runner) recover() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	records, err := os.ReadDir(r.files.keepers())
	if err != nil {
		return err
	}
	for _, record := range records {
		if filepath.Ext(record.Name()) == "" {
			if err := r.adopt(record.Name()); err != nil {
				return err
			}
		}
	}
	journals, err := os.ReadDir(r.files.journals())
	if err != nil {
		return err
	}
	for _, journal := range journals {
		if err := r.reopen(filepath.Join(r.files.journals(), journal.Name())); err != nil {
			return err
		}
	}
	for _, k := range r.keepers {
		if k.link == nil {
			go r.bury(k, 0)
			continue
		}
		if k.part == nil {
			r.rest(k)
		}
		go r.attend(k, k.link)
	}
	return nil
}

func (r *runner) adopt(name string) error {
	k := &keeperHandle{name: name}
	r.keepers[name] = k
	if record, err := readKeeperRecord(r.files, name); err == nil && record.Boot == r.boot {
		k.cgroup = record.Cgroup
	}
	conn, err := dial(r.files.keeperSocket(name))
	switch {
	case err == nil:
		k.link = newLink[nudge, assignment](conn)
	case !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("cannot tell whether keeper %s lives: %w", name, err)
	}
	return nil
}

func (r *runner) reopen(path string) error {
	journal, err := openJournal(path, 0)
	if err != nil {
		return err
	}
	entries, err := journal.read()
	if err != nil {
		return err
	}
	if len(entries) == 0 || entries[0].Header == nil {
		// No keeper heard of the part, or a reboot took the file's contents. It is as good as unknown.
		journal.close()
		return os.Remove(path)
	}
	p := &part{header: *entries[0].Header, journal: journal}
	r.parts[p.Key] = p
	r.absorb(p, entries)
	if p.Outputs && p.Boot != r.boot && !p.secured {
		p.distrustOutputs()
	}
	switch {
	case p.released():
	case p.Keeper == "":
		// The last runner was killed between the header and its verdict, which admit will reach again.
		journal.close()
		r.erase(p)
	default:
		k := r.keepers[p.Keeper]
		if k == nil {
			k = &keeperHandle{name: p.Keeper}
			r.keepers[k.name] = k
		}
		if k.part != nil { // a reboot took the end of one journal, and left the keeper's next
			r.conclude(p, p.loseUnended(0, reasonReboot))
			break
		}
		p.keeper, k.part = k, p
	}
	return nil
}

// bury clears up after a keeper that is gone. If it had a part, what is left of the task is killed,
// and only then reported lost. LastSeen is when the keeper's process id was last known to be its own,
// if that is later than its journal says.
func (r *runner) bury(k *keeperHandle, lastSeen proc.Instant) {
	r.mu.Lock()
	k.link = nil
	r.idle = slices.DeleteFunc(r.idle, func(idle *keeperHandle) bool { return idle == k })
	if k.part != nil {
		r.catchUp(k.part) // which releases it if the keeper had finished
	}
	p := k.part
	r.mu.Unlock()

	if p != nil && p.Boot == r.boot {
		killAll(&proc.Tree{
			Session: p.sighting.Session,
			Seen:    max(p.sighting.At, lastSeen),
			Marker:  marker(p.Token),
			Known:   k.cgroup.Processes,
		}, r.log)
		p.Engine.removeAll(p.Token, r.log)
	}
	var exit error
	if k.child != nil {
		exit = k.child.Wait()
	}
	r.removeCgroup(k)
	if p != nil {
		r.salvageLogs(p)
	}
	removeKeeperFiles(r.files, k.name)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.keepers, k.name)
	poke(r.changed)
	if p != nil {
		r.conclude(p, r.verdict(p, exit))
	}
}

// killAll returns when a tree is gone, however long that takes: until then its place is not free.
func killAll(tree *proc.Tree, log *slog.Logger) {
	// One empty scan is no proof, as a process may have forked and ended while it ran.
	for empty, pause := 0, time.Millisecond; empty < 2; pause = min(2*pause, time.Second) {
		found, err := tree.Kill()
		if err != nil {
			log.Error("cannot kill what a task left", "error", err)
		}
		if empty++; found > 0 || err != nil {
			empty = 0
		}
		time.Sleep(pause)
	}
}

func (r *runner) removeCgroup(k *keeperHandle) {
	// A process that is dying stays in its group for a moment.
	err := k.cgroup.Remove()
	for pause := time.Millisecond; errors.Is(err, syscall.EBUSY) && pause < time.Second; pause *= 2 {
		time.Sleep(pause)
		err = k.cgroup.Remove()
	}
	if err != nil {
		r.log.Warn("cannot remove a keeper's cgroup", "error", err)
	}
}

// salvageLogs puts in place the output of a task whose keeper died before it did so.
func (r *runner) salvageLogs(p *part) {
	running, found := p.running()
	position := slices.IndexFunc(p.Tasks, func(t job.Task) bool { return t.Index == running.Task })
	if !found || position < 0 {
		return
	}
	for _, stream := range streams {
		spare := r.files.spareLog(p.Keeper, stream)
		if info, err := os.Stat(spare); err == nil && info.Size() > 0 {
			path := LogPath(string(r.files), p.Job, p.Step, running.Task, p.Tasks[position].Attempt, p.Key.Rank, stream)
			if err := moveLog(spare, path); err != nil {
				r.log.Error("cannot keep a lost task's output", "error", err)
			}
		}
	}
}

// verdict returns the reports that close a part whose keeper is gone. Exit is from waiting for the keeper.
func (r *runner) verdict(p *part, exit error) []Report {
	if p.Boot != r.boot {
		return p.loseUnended(0, reasonReboot)
	}
	reason := "the task's keeper process died"
	if exit != nil {
		reason += fmt.Sprintf(" (%v)", exit)
	}
	if began, found := p.running(); found {
		return []Report{lost(began, reason)}
	}
	if len(p.reports) == 0 && gaveUp(exit) {
		return p.refuse(fmt.Errorf("its keeper failed (see %s): %w", r.files.ownLog(), exit))
	}
	return nil
}

// running returns the Began of the task that has no Ended.
func (p *part) running() (began Report, found bool) {
	for _, report := range slices.Backward(p.reports) {
		if report.Kind == Began || report.Kind == Ended || report.Kind == Released {
			return report, report.Kind == Began
		}
	}
	return Report{}, false
}

// loseUnended returns reports that lose every task which may have started and has no recorded end.
// It is for when the journal cannot be trusted to be whole. First is when Tasks[0] began, if known.
func (p *part) loseUnended(first unit.Time, reason string) []Report {
	var reports []Report
	tasks := p.Tasks
	for _, report := range p.reports {
		switch {
		case len(tasks) == 0:
		case report.Kind == Ended:
			tasks = tasks[1:]
		case report.Kind == Closed:
			tasks = tasks[:1]
		}
	}
	if began, found := p.running(); found && len(tasks) > 0 {
		reports, tasks = append(reports, lost(began, reason)), tasks[1:]
	}
	for _, task := range tasks {
		began := Report{Kind: Began, Task: task.Index, At: cmp.Or(first, now())}
		reports, first = append(reports, began, lost(began, reason)), 0
	}
	return reports
}

func lost(began Report, reason string) Report {
	span := unit.Span{Start: began.At, End: max(began.At, now())}
	return Report{Kind: Ended, Task: began.Task, Result: job.Result{Outcome: job.Lost, ExitCode: -1, Detail: reason, Span: span}}
}
