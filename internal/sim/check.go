package sim

import (
	"fmt"

	"charter/internal/admit"
	"charter/internal/site"
	"charter/internal/workload"
)

// CheckPools returns an error if a job in the workload, which is called name, asks for a pool that the
// site lacks.
func CheckPools(name string, w *workload.Workload, s *site.Site) error {
	for i := range w.Jobs {
		if err := admit.CheckPools(s, &w.Jobs[i].Spec); err != nil {
			return fmt.Errorf("%s:%d: %w", name, w.Jobs[i].Line, err)
		}
	}
	return nil
}

// Notes points out the jobs that were refused because the site could never hold them, since that is
// more often a slip in the input than a finding.
func (r *Result) Notes() []string {
	var tally workload.Tally
	first := ""
	for i := range r.Jobs {
		if j := &r.Workload.Jobs[i]; r.Jobs[i].Refused() && admit.TooLarge(r.Site, &j.Spec) != "" {
			if tally.Add(j.Line); first == "" {
				first = r.Jobs[i].Reason
			}
		}
	}
	var notes workload.Workload
	notes.Note(tally, "refused: "+first)
	return notes.Notes
}
