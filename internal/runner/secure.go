package runner

import (
	"time"

	"charter/internal/job"
	"charter/internal/runner/proc"
)

// A task's outputs are not synced when it ends, and its journal may reach the disk before them. So where
// a server has yet to fetch them, "done" survives a reboot only once the disk has been synced. As a rule
// the server has them and has had the part forgotten long before that is needed.

// secure syncs the disk if a part has waited for a server for some time, and notes that in its journal.
func (r *runner) secure(patience time.Duration) {
	r.securing.Lock()
	defer r.securing.Unlock()
	var waiting []*part
	r.mu.Lock()
	for _, p := range r.parts {
		if p.Outputs && !p.secured && p.Boot == r.boot && p.released() && time.Since(p.releasedAt) >= patience {
			waiting = append(waiting, p)
		}
	}
	r.mu.Unlock()
	if len(waiting) == 0 || proc.SyncDisk(r.files.state()) != nil {
		return
	}
	r.mu.Lock()
	for _, p := range waiting {
		if r.parts[p.Key] != p {
			continue
		}
		if journal, err := openJournal(r.files.journal(p.Key), 0); err == nil {
			journal.add(entry{Secured: true})
			p.secured = journal.save() == nil
			journal.close()
		}
	}
	r.mu.Unlock()
	_ = proc.SyncDisk(r.files.state()) // without the note, the results only count as lost
}

// distrustOutputs loses the tasks whose outputs a reboot may have torn.
func (p *part) distrustOutputs() {
	for i, report := range p.reports {
		if report.Kind == Ended && report.Result.Outcome == job.Succeeded {
			p.reports[i].Result = job.Result{
				Outcome: job.Lost, ExitCode: -1, Span: report.Result.Span,
				Detail: reasonReboot + " before the task's outputs had reached its disk",
			}
		}
	}
}
