package bench

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"charter/internal/format"
	"charter/internal/plan"
	"charter/internal/policy/admission"
	"charter/internal/policy/queue"
	"charter/internal/sim"
	"charter/internal/site"
)

var leaseCases = flag.String("leases", "", "for BenchmarkAdmission, a folder of folders that each hold workload.csv and site.yaml")

// BenchmarkAdmission sets the admission policies side by side, adding the rules of swap-backfill in turn.
func BenchmarkAdmission(b *testing.B) {
	if *leaseCases == "" {
		b.Skip("name the cases with -leases")
	}
	dirs, err := filepath.Glob(filepath.Join(*leaseCases, "*"))
	must(b, err)
	for _, c := range []struct {
		name   string
		policy plan.Admission
	}{
		{"plain", admission.Plain{}},
		{"single-slot", admission.SingleSlot{}},
		{"multiple-slots", admission.SwapBackfill{Without: admission.Swapping | admission.Preemption | admission.Backfilling}},
		{"and-swapping", admission.SwapBackfill{Without: admission.Preemption | admission.Backfilling}},
		{"and-preemption", admission.SwapBackfill{Without: admission.Backfilling}},
		{"swap-backfill", admission.SwapBackfill{}},
		{"replan", admission.Replan{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var sum sim.Summary
			cases := 0.0
			for b.Loop() {
				for _, dir := range dirs {
					if strings.Contains(filepath.Base(dir), "-before-") {
						continue // one of the referee's cuts of another case
					}
					w, err := format.ReadWorkload(filepath.Join(dir, "workload.csv"), "")
					must(b, err)
					s, err := site.Load(filepath.Join(dir, "site.yaml"), site.Options{Simulated: true})
					must(b, err)
					one := sim.Replay(w, s, plan.Policies{Admission: c.policy, Queue: queue.ShortFirst{}}, nil).Summary()
					sum.Done, sum.Utilisation = sum.Done+one.Done, sum.Utilisation+one.Utilisation
					sum.Rescheduled, sum.Interruptions = sum.Rescheduled+one.Rescheduled, sum.Interruptions+one.Interruptions
					cases++
				}
			}
			b.ReportMetric(float64(sum.Done/b.N), "accepted")
			b.ReportMetric(100*sum.Utilisation/cases, "%-utilisation")
			b.ReportMetric(float64(sum.Rescheduled/b.N), "rescheduled")
			b.ReportMetric(float64(sum.Interruptions/b.N), "interruptions")
		})
	}
}
